"""Our forms parse, verify and print; and the way through xDSL changes nothing."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from xdsl.ir import Block
from xdsl.utils.exceptions import VerifyException

from explorer import InputError, lint, run_passes, trace_passes
from explorer.dialects.nvgpu import CreateDescriptorOp
from explorer.dialects.opaque import Text
from explorer.engine.bridge.mirror import Mirror
from explorer.engine.builtin import mlir
from explorer.engine.builtin.parse import parse
from explorer.hardware.tensor_map import DYNAMIC, INTERLEAVES, L2_PROMOTIONS, OOB_FILLS, SWIZZLES
from explorer.intake.text import split_cases
from explorer.rules.rule import Changes
from tests.support import SAMPLES, compiled, function, shared, traced


def test_the_builder_takes_a_mixed_list():
    tensor, n = Block(arg_types=[Text("memref<*xf32>"), Text("index")]).args
    op = CreateDescriptorOp(tensor, [n], [64, DYNAMIC], Text("!map"))
    op.verify()
    assert op.box == [64, n]
    with pytest.raises(VerifyException, match="2 dynamic sizes, but 1 values"):
        CreateDescriptorOp(tensor, [n], [DYNAMIC, DYNAMIC], Text("!map")).verify()


@pytest.mark.parametrize("interleave", INTERLEAVES)
@pytest.mark.parametrize("swizzle", SWIZZLES)
def test_every_descriptor_value_prints_as_written(swizzle, interleave):
    for l2promo, oob in zip(L2_PROMOTIONS, OOB_FILLS * 2, strict=True):
        type_ = f"<tensor = memref<2x4x8xf32, 3>, swizzle = {swizzle}, l2promo = {l2promo}, oob = {oob}, interleave = {interleave}>"
        op = (
            f"%d = nvgpu.tma.create.descriptor %g box[2, %n, 8] {{note}} : memref<*xf32> -> {type_}"
        )
        text = function("%g: memref<*xf32>, %n: index", f"{op}\nreturn", "")
        trace = traced(text)
        assert op in trace.ir()
        is_refused = interleave != "none" or swizzle in ("swizzle_64b", "swizzle_128b")
        assert [
            (warning.line, "upstream MLIR rejects" in warning.message) for warning in trace.warnings
        ] == [(2, True)] * is_refused
    if is_refused:
        with pytest.raises(InputError, match="upstream MLIR rejects"):
            run_passes(text, "", upstream=True)
    else:
        assert "explorer" not in run_passes(text, "", upstream=True)


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        *(
            (f"{{rounding = {mode}}}", mode)
            for mode in ("approx", "rn", "rz, ftz", "rm", "rp, ftz")
        ),
        ("<rounding = rz, ftz = true>", "rz, ftz"),
        ("<approx = true>", "approx"),
    ],
)
def test_every_rcp_mode_prints_but_does_not_lower(written, shown):
    text = SAMPLES["fast_math"].source.replace("{rounding = approx, ftz}", written)
    assert f"{{rounding = {shown}}} :" in traced(text).ir()
    assert [finding.severity for finding in lint(text)] == ["warning"]
    with pytest.raises(InputError, match="cannot be lowered"):
        compiled(text)


@pytest.mark.parametrize(
    ("old", "new", "right"),
    [
        ("!spirv.coopmatrix<8x8xsi8, Subgroup>", "!spirv.coopmatrix<Subgroup, i32, 8, 16>", "!spirv.NV.coopmatrix<8x16xi32, Subgroup>"),
        ("!spirv.coopmatrix<8x8xsi8, Subgroup>", "!spirv.NV.coopmatrix<i32, Workgroup, 16, 8>", "!spirv.NV.coopmatrix<16x8xi32, Workgroup>"),
        ("%bias : !bytes, !bytes -> !sums", "%bias, : !sums", "MulAdd %a, %b, %c : A_TYPE, B_TYPE -> C_TYPE"),
    ],
)  # fmt: skip
def test_the_old_documentations_mistakes_get_the_right_spelling(old, new, right):
    text = SAMPLES["nv_matrices"].source.replace(old, new)
    with pytest.raises(InputError) as caught:
        trace_passes(text)
    assert right in caught.value.message
    assert new in text.split("\n")[caught.value.line - 1]


def test_upstreams_cases_load_and_its_nv_errors_have_the_same_cause():
    paths = [p for p in shared("upstream").rglob("*.mlir") if re.search("NVGPU|SPIRV", str(p))]
    errors = 0
    for path in paths:
        for case in split_cases(path.read_text()):
            expected = re.search(r"expected-error.*?\{\{(.*)\}\}", case)
            if not expected:
                assert run_passes(traced(case, "").ir(0), "")
            elif "spirv.NV.Coop" in case:
                errors += 1
                with pytest.raises(InputError) as caught:
                    run_passes(case, "")
                assert expected[1] in caught.value.message
    assert errors == 14


SPECIAL = [0x7FC00001, 0xFFC12345, 0x7F800000, 0xFF800000, 0x80000000, 1]


@settings(max_examples=30)
@given(st.lists(st.sampled_from(SPECIAL) | st.integers(0, 2**32 - 1), min_size=1, max_size=4))
def test_to_xdsl_and_back_changes_nothing(patterns):
    body = "".join(
        f"%s{i} = arith.constant 0x{bits:08X} : f32\n"
        f"%v{i} = arith.constant dense<[0x{bits:08X}, 0x{patterns[0]:08X}]> : vector<2xf32>\n"
        f"%m{i} = spirv.Constant dense<0x{bits:08X}> : !spirv.coopmatrix<2x2xf32, Subgroup, MatrixA>\n"
        f'%a{i} = arith.addf %s{i}, %x fastmath<nsz> : f32\n"test.use"(%a{i}, %v{i}, %m{i}) : (f32, vector<2xf32>, !spirv.coopmatrix<2x2xf32, Subgroup, MatrixA>) -> ()\n'
        for i, bits in enumerate(patterns)
    )
    for text in (
        function("%x: f32", body + "return", ""),
        SAMPLES["nv_matrices"].source,
        SAMPLES["tma_static_box"].source,
    ):
        with mlir.new_context(), mlir.ir.Location.unknown():
            top = parse(text).top
            before = mlir.printed(top, print_generic_op_form=True)
            mirror, changes = Mirror(top), Changes()
            for op in [
                op for op in mirror.root.walk() if not op.regions
            ]:  # rebuild each from xDSL alone
                copy = changes.insert(op.clone(), op)
                for old, new in zip(op.results, copy.results, strict=True):
                    old.replace_all_uses_with(new)
                op.detach()
                op.erase()
            mirror.sync(top.location)
            assert mlir.printed(top, print_generic_op_form=True) == before


def test_nv_in_generic_form():
    nv = SAMPLES["nv_matrices"].source
    with mlir.new_context(), mlir.ir.Location.unknown():
        generic = mlir.printed(parse(nv).top, print_generic_op_form=True)
    generic = generic.replace("explorer_nv.", "spirv.NV.").replace(
        "FragmentShaderShadingRateInterlockEXT", "CooperativeMatrixNV"
    )
    generic = re.sub(
        r"coopmatrix<(\w+), Invocation, MatrixAcc>", r"NV.coopmatrix<\1, Subgroup>", generic
    )
    generic = re.sub(r'"gpu.module"\(\) <\{.*?\}>', '"spirv.module"()', generic)
    assert run_passes(generic, "") == run_passes(nv, "")


def test_no_disguise_shows_in_a_message_or_touches_a_string():
    source = (
        SAMPLES["tma_static_box"]
        .source.replace("swizzle_128b", "swizzle_64b")
        .replace("tensor = !tile", "tensor = memref<8x32xf32, 3>")
    )
    with pytest.raises(InputError, match="memref<8x32xf32, 3>"):
        run_passes(source)
    note = '"!spirv.coopmatrix<8x8xf32, Invocation, MatrixAcc>"'
    assert note in run_passes(f'"a.b"() {{s = {note}}} : () -> ()')


def test_the_upgrade_of_nv_matrices_shows_what_it_respelled():
    trace = trace_passes(SAMPLES["nv_matrices"].source, "")
    assert ["!spirv.coopmatrix<8x8xsi8" in trace.ir(step) for step in (0, 1)] == [True, False]
