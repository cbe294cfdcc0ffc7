"""Our reading of ops, types and attributes, against MLIR's own objects."""

import pickle

import pytest

from explorer.engine.builtin import mlir
from explorer.engine.builtin.generic import generic_text
from explorer.engine.builtin.mlir import ir
from explorer.intake.disguise import restored
from explorer.ir import floats
from explorer.ir.attributes import vce_in
from explorer.ir.ids import ArgumentId, BlockId, Id, LaterLineId, OpId, ResultId
from explorer.ir.lexer import fields, items, terms
from explorer.ir.lines import Line, extent, functions_in
from explorer.ir.read.generic import read_program
from explorer.ir.types import type_of
from tests.support import SAMPLES, mlir_ops, traced


@pytest.mark.parametrize("name", SAMPLES)
def test_the_tree_has_what_mlir_has(name):
    with mlir_ops(SAMPLES[name].source) as theirs:
        ours = list(read_program(generic_text(theirs[0])).walk())
        assert len(ours) == len(theirs)
        for op, real in zip(ours, theirs, strict=True):
            assert op.name.rpartition(".")[2] == real.name.rpartition(".")[2]
            assert len(op.regions) == len(real.regions)
            for types, values in ((op.operand_types, real.operands), (op.types, real.results)):
                assert [type_.text for type_ in types] == [restored(str(v.type)) for v in values]
            written = {key: restored(str(real.attributes[key])) for key in real.attributes}
            assert {key: value or "unit" for key, value in op.attributes.items()} == written


@pytest.mark.parametrize(
    "text",
    [
        "memref<4x?xf32>",
        "memref<f16, 3>",
        "memref<2x3xvector<4xi24>, #gpu.address_space<workgroup>>",
        "memref<?x8xbf16, strided<[?, 1], offset: ?>, 3>",
        "memref<4x8xui8, strided<[-16, 2]>>",
        "memref<f32, strided<[], offset: 7>>",
        "vector<2x3xf8E4M3FN>",
        "tensor<5xsi64>",
    ],
)
def test_a_shaped_type(text):
    def size(number):
        return None if number == ir.ShapedType.get_dynamic_size() else number

    with mlir.new_context():
        real, ours = ir.Type.parse(text), type_of(text)
        assert ours.sizes == tuple(map(size, real.shape))
        assert ours.element.text == str(real.element_type)
        assert (
            ours.element.bits == getattr(real.element_type, "element_type", real.element_type).width
        )
        layout = getattr(real, "layout", None)
        is_strided = isinstance(layout, ir.StridedLayoutAttr)
        assert ours.strides == (
            tuple(map(size, [*layout.strides, layout.offset])) if is_strided else None
        )
        assert ours.space == str(getattr(real, "memory_space", None) or "").removesuffix(" : i64")


def test_a_scalar_takes_a_power_of_two_of_bytes():
    sizes = {"i1": 1, "i4": 1, "bf16": 2, "i24": 4, "tf32": 4, "i48": 8, "index": 8, "i128": 16}
    assert {text: type_of(text).scalar_size for text in sizes} == sizes


@pytest.mark.parametrize("element", ["f16", "bf16", "f32", "f64", "f8E5M2"])
@pytest.mark.parametrize("number", [0.1, -2.5, 1.00390625, 3e-5, 1000.0])
def test_a_float_rounds_as_in_mlir(element, number):
    with mlir.new_context():
        real = ir.Attribute.parse(f"{number:.17e} : {element}").value
    assert floats.from_bits(floats.to_bits(number, element), element) == real


def test_brackets_strings_and_arrows_do_not_part_items():
    text = '{a = "x, = }", map = affine_map<(d0, d1) -> (d0)>, set = affine_set<(d0) : (d0 >= 0)>, unit}'
    assert fields(text) == {
        "a": '"x, = }"',
        "map": "affine_map<(d0, d1) -> (d0)>",
        "set": "affine_set<(d0) : (d0 >= 0)>",
        "unit": "",
    }
    assert (items("!t"), items("()"), items("[[0, 1], [2]]")) == ([], [], ["[0, 1]", "[2]"])
    found = [term.text for term in terms("scf.if %c -> (memref<4xf32>, i1) fastmath<a,b> {")]
    assert found == ["scf.if", "%c", "->", "(memref<4xf32>, i1)", "fastmath<a,b>", "{"]


def test_a_vce_is_written_as_mlir_writes_it():
    text = "#spirv.vce<v1.3, [Shader, Float16], [SPV_KHR_16bit_storage]>"
    with mlir.new_context():
        assert ir.Attribute.parse(str(vce_in(f"<{text}, more>"))) == ir.Attribute.parse(text)


@pytest.mark.parametrize(
    ("text", "kind", "owner"),
    [
        ("o12", OpId, "o12"),
        ("o12#1", ResultId, "o12"),
        ("o12.1", LaterLineId, "o12"),
        ("a7", ArgumentId, "a7"),
        ("b3", BlockId, "b3"),
    ],
)
def test_an_id_keeps_its_kind_on_the_way_from_a_worker(text, kind, owner):
    sent = pickle.loads(pickle.dumps(Id.parse(text)))
    assert (type(sent), sent, sent.owner) == (kind, text, owner)


@pytest.mark.parametrize(
    ("text", "literal"),
    [
        ("arith.constant 2.500000e+00 : f32", "2.5"),
        ("arith.constant 0xFF80 : bf16", "-inf"),
        ("arith.constant dense<[0x7FC00000, 1.000000e+00]> : vector<2xf32>", "[nan, 1.0]"),
        ("spirv.Constant [1 : i32, 2 : i32] : !spirv.array<2 x i32>", "[1, 2]"),
        ("llvm.mlir.constant(-3 : i64) : i64", "-3"),
        ("ub.poison : i32", "poison"),
        ("arith.addi %a, %b : i32", None),
    ],
)
def test_a_literal(text, literal):
    assert Line(OpId("o1"), f"  %c = {text}", text.replace("(", " ").split()[0]).literal == literal


def test_results_and_regions_of_a_listing():
    source = """module @m { func.func private @f(%c: i1, %x: i32) -> i32 {
      %r:2 = scf.if %c -> (i32, i32) { scf.yield %x, %x : i32, i32 } else { scf.yield %x, %x : i32, i32 }
      %lo, %hi = arith.mului_extended %r#0, %r#1 : i32
      return %hi : i32 } }"""
    lines = traced(source, "").listing()
    branch, product = (line for line in lines if line.results)
    assert [[*line.results.values()] for line in (branch, product)] == [
        ["%r#0", "%r#1"],
        ["%lo", "%hi"],
    ]
    assert product.operands == tuple(branch.results)
    assert extent(lines, lines.index(branch)) == range(lines.index(branch), lines.index(product))
    assert functions_in(lines) == {"@m::@f": range(1, len(lines) - 1)}
