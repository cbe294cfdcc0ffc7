"""Ops on values whose results are worked out by hand, or by NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer.analysis.check.compare import shown
from explorer.analysis.check.execution import Buffers, Execution
from explorer.analysis.check.inputs import Inputs
from explorer.engine.builtin import mlir
from explorer.engine.builtin.generic import generic_form
from explorer.ir import floats
from explorer.ir.read.generic import read_program

CONSTANTS = "\n".join(f"%c{n} = arith.constant {n} : index" for n in range(6))
V = "%v = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : vector<2x3xi32>\n%w = arith.constant dense<[7, 8, 9]> : vector<3xi32>\n"
M = (
    V
    + "%m = memref.alloca() : memref<2x3xi32>\nvector.transfer_write %v, %m[%c0, %c0] {in_bounds = [true, true]} : vector<2x3xi32>, memref<2x3xi32>\n%z = arith.constant -1 : i32\n"
)


def value_of(body, type_):
    text = f"func.func @f() -> {type_} {{\n{CONSTANTS}\n{body}\nreturn %r : {type_}\n}}"
    with mlir.new_context(), mlir.ir.Location.unknown():
        function = read_program(generic_form(text)).body.ops[0]
    execution = Execution(Inputs(1, (), False), Buffers())
    results = execution.call(function, [])
    return (
        shown(results[0], function.regions[0][-1].ops[-1].operand_types[0], 0)
        if execution.alive[0]
        else "undefined"
    )


SCALARS = """
arith.divsi -7 2 i8 -3 | arith.floordivsi -7 2 i8 -4 | arith.ceildivsi -7 2 i8 -3 | arith.ceildivsi -128 -3 i8 43
arith.ceildivui 255 2 i8 -128 | arith.remsi -7 2 i8 -1 | arith.divsi -128 -1 i8 undefined | arith.remui 1 0 i8 undefined
arith.shli 1 8 i8 poison | arith.shrsi -8 2 i8 -2 | arith.shrui -8 2 i8 62 | arith.maxui -1 1 i3 -1
arith.muli 18446744073709551616 -3 i100 -55340232221128654848 | arith.divsi -9223372036854775807 2 i64 -4611686018427387903
math.ipowi -1 -3 i8 -1 | math.ipowi 3 5 i8 -13 | spirv.SMod -7 2 i32 1 | spirv.SMod 7 -2 i32 -1 | spirv.SRem 7 -2 i32 1
arith.maximumf -0.0 0.0 f32 0.0 | arith.minimumf 0.0 -0.0 f32 -0.0 | arith.maxnumf 0x7FC00000 1.0 f32 1.0
arith.maximumf 0x7FC00000 1.0 f32 nan | arith.remf -7.0 2.0 f32 -1.0 | spirv.FMod -7.0 2.0 f32 1.0
arith.addf 2048.0 1.0 f16 2.048e+03 | arith.addf 256.0 3.0 bf16 260.0 | arith.mulf 448.0 2.0 f8E4M3FN nan | math.copysign 2.0 -0.0 f32 -2.0
"""


@pytest.mark.parametrize(
    "row", [row.strip() for row in SCALARS.strip().replace("\n", "|").split("|")]
)
def test_scalars(row):
    name, a, b, type_, wanted = row.split()
    body = f"%a = arith.constant {a} : {type_}\n%b = arith.constant {b} : {type_}\n%r = {name} %a, %b : {type_}"
    assert value_of(body, type_) in (wanted, str(float(wanted)) if "e+" in wanted else wanted)


@pytest.mark.parametrize(
    ("body", "type_", "wanted"),
    [
        ("%a = arith.constant 300.0 : f32\n%r = arith.fptosi %a : f32 to i8", "i8", "poison"),
        ("%a = arith.constant -0.9 : f32\n%r = arith.fptoui %a : f32 to i8", "i8", "0"),
        ("%a = arith.constant 1152921573326323713 : i64\n%f = arith.sitofp %a : i64 to f32\n%r = arith.fptosi %f : f32 to i64", "i64", "1152921642045800448"),
        ("%a = arith.constant 1.0e10 : f32\n%h = arith.truncf %a toward_zero : f32 to f16\n%r = arith.extf %h : f16 to f32", "f32", "65504.0"),
        ("%a = arith.constant 258 : i32\n%r = spirv.Bitcast %a : i32 to vector<4xi8>", "vector<4xi8>", "[2, 1, 0, 0]"),
        (V + "%r = vector.multi_reduction <add>, %v, %w [0] : vector<2x3xi32> to vector<3xi32>", "vector<3xi32>", "[12, 15, 18]"),
        (V + "%r = vector.insert %w, %v[%c1] : vector<3xi32> into vector<2x3xi32>", "vector<2x3xi32>", "[1, 2, 3, 7, 8, 9]"),
        (V + "%r = vector.extract %w[%c3] : i32 from vector<3xi32>", "i32", "poison"),
        (V + "%r = vector.shuffle %w, %w [5, -1, 0] : vector<3xi32>, vector<3xi32>", "vector<3xi32>", "[9, poison, 7]"),
        (V + "%r = vector.extract_strided_slice %v {offsets = [0, 1], sizes = [2, 2], strides = [1, 1]} : vector<2x3xi32> to vector<2x2xi32>", "vector<2x2xi32>", "[2, 3, 5, 6]"),
        (V + '%k = arith.constant dense<1> : vector<2xi32>\n%r = vector.contract {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]} %v, %w, %k : vector<2x3xi32>, vector<3xi32> into vector<2xi32>', "vector<2xi32>", "[51, 123]"),
        (M + "%r = vector.transfer_read %m[%c0, %c1], %z {permutation_map = affine_map<(i, j) -> (j, i)>} : memref<2x3xi32>, vector<3x2xi32>", "vector<3x2xi32>", "[2, 5, 3, 6, -1, -1]"),
        (M + "%s = memref.subview %m[0, 1] [2, 1] [1, 1] : memref<2x3xi32> to memref<2xi32, strided<[3], offset: 1>>\n%r = memref.load %s[%c1] : memref<2xi32, strided<[3], offset: 1>>", "i32", "5"),
        (M + "%s = memref.collapse_shape %m [[0, 1]] : memref<2x3xi32> into memref<6xi32>\n%r = affine.load %s[%c5 floordiv 2 + 1] : memref<6xi32>", "i32", "4"),
        (M + "%r = memref.load %m[%c0, %c3] : memref<2x3xi32>", "i32", "undefined"),
        ("%m = memref.alloca() : memref<i32>\n%r = memref.load %m[] : memref<i32>", "i32", "poison"),
        ("%r = scf.parallel (%i, %j) = (%c1, %c0) to (%c5, %c3) step (%c2, %c1) init (%c1) -> index {\nscf.reduce(%i : index) {\n^b(%x: index, %y: index):\n%s = arith.addi %x, %y : index\nscf.reduce.return %s : index\n}\n}", "index", "13"),
        ("%r = scf.index_switch %c2 -> index\ncase 1 { scf.yield %c3 : index }\ncase 2 { scf.yield %c4 : index }\ndefault { scf.yield %c5 : index }", "index", "4"),
        ("%k = arith.constant -2 : i8\ncf.switch %k : i8, [default: ^b(%c1 : index), 3: ^b(%c2 : index), -2: ^b(%c3 : index)]\n^b(%r: index):", "index", "3"),
    ],
)  # fmt: skip
def test_others(body, type_, wanted):
    assert value_of(body, type_) == wanted


@given(st.floats(allow_nan=False))
def test_rounding_down_and_up_encloses_the_nearest(number):
    with np.errstate(all="ignore"):
        for name in ("f16", "bf16", "f32", "f8E5M2"):
            near, low, high, inward, _ = (
                floats.decode(floats.encode(np.array([number]), name, mode), name)[0]
                for mode in range(5)
            )
            assert low <= number <= high
            assert near in (low, high)
            assert inward == min(low, high, key=abs)


def test_every_f16_decodes_as_numpy_has_it():
    bits = np.arange(2**16, dtype="u8")
    np.testing.assert_array_equal(floats.decode(bits, "f16"), bits.astype("u2").view("f2"))
