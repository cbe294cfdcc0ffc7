"""One input for each kind of fault that a reader once had."""

import pytest

from explorer import InputError, read_launch, run_passes
from explorer.intake.logs.steps import log_in, states
from explorer.intake.text import MOST_CASES, split_cases
from explorer.kernels.launch_comments import launch_comments
from tests.fuzz.rounds import attempt
from tests.fuzz.targets import intake, launch, parser, server
from tests.intake.spellings import wrapped
from tests.support import function, traced

DUMP = "// -----// IR Dump After CSE (cse) //----- //\n"
# Each took the square of its length, or more: the reader, a head, a unit that repeats, and a tail.
LONG = {
    "unclosed string": (server, '"', '\\"', ""),
    "fence": (server, "", "~", "`"),
    "run line": (server, "// RUN: mlir-opt ", "ab", ""),
    "spaces in a launch": (server, "// launch: grid", " ", "x"),
    "spaces in a size": (launch, "// launch: grid={n}\n// size n: 1", " ", "x"),
    "expectations": (launch, "// launch:\n", "// expect: a = b\n", ""),
    "blank lines": (intake, "a", "\n", "a"),
    "prototypes": (intake, "", "int f() ", ""),
    "scripts": (intake, "", "transform.sequence {}\n", ""),
    "scripts with no body": (intake, "", "transform.sequence ", ""),
    "spaces before a keyword": (intake, "memref.load %m", " ", "?"),
    "ops cut short": (intake, "", "memref.load %m ", ""),
    "ballots cut short": (intake, "", "nvvm.vote.ballot.sync %a ", ""),
    "lists that do not close": (intake, "", "vector.extract %v[) ", ""),
    "barriers with no index": (intake, "", "nvgpu.mbarrier.init %b\n", ""),
    "phases": (intake, "", "nvgpu.mbarrier.try_wait.parity %b[%i], %p\n", ""),
    "yields": (intake, "scf.parallel {}", "scf.yield }\n", ""),
    "spaces in an rcp": (intake, "nvgpu.rcp %v", " ", "?"),
    "NV ops cut short": (intake, "", "spirv.NV.CooperativeMatrixLoad %p ", ""),
    "spaces in an NV op": (intake, "spirv.NV.CooperativeMatrixLoad %p", " ", ""),
    "generic modules": (intake, '"spirv.NV.CooperativeMatrixLength"() ', '"spirv.module"() ({})\n', ""),
    "a box in a string": (intake, '"explorer.box ', "box[] {", '"'),
}  # fmt: skip


@pytest.mark.parametrize("name", LONG)
def test_a_long_input_does_not_hang(name):
    read, head, unit, tail = LONG[name]
    size = 1_000_000 if name in ("run line", "expectations", "barriers with no index") else 150_000
    assert attempt(read, head + unit * (size // len(unit)) + tail)[0] is None


def test_cases_are_limited_and_padded_one_at_a_time():
    cases = split_cases(
        "\n" * 2_000_000 + "// -----\n" * (MOST_CASES - 1) + "last"
    )  # 20 GB at once
    assert (len(cases), cases[-1].count("\n")) == (MOST_CASES, 2_000_000 + MOST_CASES - 1)
    with pytest.raises(InputError, match="may have 10,000 cases") as caught:
        split_cases("// -----\n" * (MOST_CASES + 5))
    assert caught.value.line == MOST_CASES


def test_a_logs_states_are_limited():
    module = "module {\n  func.func private @f()\n" + "  // wide\n" * 100_000 + "}\n"
    with pytest.raises(InputError, match="add up to over 100 MB"):
        states(
            log_in(
                DUMP + module + "".join(f"{DUMP}func.func private @f(i{n})\n" for n in range(200))
            )
        )


@pytest.mark.parametrize("start", ["\ufeff", "// prose\x0c", "// prose\u2028"])
def test_the_launch_that_is_saved_is_the_launch_that_is_read(start):
    source = f"{start}// launch: grid=3\n"
    assert read_launch(launch_comments(source)) == read_launch(source)


MATRIX = "!spirv.NV.coopmatrix<8x8xi32, Subgroup>"
OF_VECTORS = MATRIX.replace("i32", "vector<2xf16>")
LENGTH = f"%0 = spirv.NV.CooperativeMatrixLength : {MATRIX}"
LOAD = (
    "%0 = spirv.NV.CooperativeMatrixLoad %p, %n, %b {} : !spirv.ptr<i32, StorageBuffer> as "
    + MATRIX
)
MAP = "<tensor = memref<8xf32, 3>, swizzle = none, l2promo = none, oob = zero, interleave = none>"


def shader(head):
    return f'spirv.module {head} {{\nspirv.func @f() "None" {{\n{LENGTH}\nspirv.Return\n}}\n}}'


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (LENGTH.replace(" :", " {d = {e}} :"), "Length {d = {e}} :"),
        (f"%d = nvgpu.tma.create.descriptor %g box[8] {{a = 1, d = {{e}}, z}} : memref<*xf32> -> {MAP}", "box[8] {a = 1 : i64, d = {e}, z} :"),
        (f'%d = nvgpu.tma.create.descriptor %g box[8] {{z = "}} :"}} : memref<*xf32> -> {MAP}', 'box[8] {z = "} :"} :'),
        ('"a.b"() {s = "box[] {explorer.box = array<i64: 1>} :"} : () -> ()', "box[] {explorer.box"),
        ('"a.b"() {s = ", strided<[?], offset: 770700>"} : () -> ()', "770700"),
        ("gpu.module @m attributes {a = #spirv.addressing_model<Logical>} {}", "gpu.module @m"),
        (shader('@"a b" Logical GLSL450'), 'spirv.module @"a b" Logical'),
        (shader("Logical GLSL450 attributes {}"), "spirv.module Logical GLSL450 {"),
        ('// "spirv.module"() (\n' + shader("Logical GLSL450"), "CooperativeMatrixLength"),
        (LOAD.format("{memory_access = #spirv.memory_access<Aligned>}"), "memory_access<Aligned>"),
        (LOAD.format("{alignment = 4 : i32}"), "{alignment = 4 : i32}"),
        (f"func.func private @f({OF_VECTORS})", OF_VECTORS),
        ("func.func private @FragmentShaderShadingRateInterlockEXT()", "@Fragment"),
        ("%return = arith.addi %a, %b : i32", "arith.addi"),
    ],
)  # fmt: skip
def test_what_is_valid_is_printed_and_reads_back(text, kept):
    assert kept in run_passes(text, "")
    parser(text)


def test_an_op_on_a_matrix_of_vectors_is_refused_in_the_users_spelling():
    with pytest.raises(InputError, match=f"scalar integers or floats, found '{OF_VECTORS}'"):
        run_passes(LENGTH.replace(MATRIX, OF_VECTORS), "")


def test_a_generic_module_with_nv_ops_moves_no_line():
    models = "addressing_model = #spirv.addressing_model<Logical>,\nmemory_model = #spirv.memory_model<GLSL450>"
    body = f'spirv.func @f() "None" {{\n{LENGTH}\nspirv.Return\n}}'
    trace = traced(f'"spirv.module"() <{{{models}}}>\n({{\n{body}\n}}) : () -> ()', "")
    assert [line.origin for line in trace.listing() if "Length" in line.op] == [5]


@pytest.mark.parametrize(
    "text",
    [
        "!spirv.coopmatrix<",
        LENGTH.replace("Length", "Width"),
        LENGTH.replace(" :", " <{a = 1}> :"),
        LOAD.format("[Volatile]"),
        "func.func private @f(memref<4xf32, strided<[?], offset: 770701>>)",
        wrapped("%0 = spirv.AccessChain %arr[%n] : !spirv.ptr<f32>, i32"),
        wrapped("%0 = spirv.AccessChain %arr[%n] : !spirv.ptr<!spirv.struct<a>, Function>, i32"),
        function(f"%d: !nvgpu.tensormap.descriptor{MAP.replace('8', '9' * 5_000)}", "return", ""),
    ],
    ids=[
        "matrix",
        "no such op",
        "properties",
        "access",
        "offset",
        "pointer",
        "struct",
        "long number",
    ],
)
def test_what_is_not_gets_a_message_and_a_line(text):
    with pytest.raises(InputError) as caught:
        run_passes(text, "")
    assert caught.value.line


def test_an_alias_of_an_unknown_type_is_not_put_for_one_with_the_same_parameters():
    made = "%d = nvgpu.tma.create.descriptor %g box[%n] : memref<*xf32> ->"
    trace = traced(f"!other = !mine{MAP}\n{made} !nvgpu.tensormap.descriptor{MAP}", "")
    assert "-> !other" not in trace.ir()
