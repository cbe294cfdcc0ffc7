"""The PTX reader."""

import struct

import pytest

from explorer import limits
from explorer.compile import sass
from explorer.errors import InputError
from explorer.ir.ptx import Address, Immediate, Register, Sink, Special, Symbol, Vector
from explorer.ir.read.ptx import is_ptx, read_ptx
from tests.support import ROOT

HEADER = ".version 8.3\n.target sm_90a, debug\n.address_size 64\n"
WHOLE = (
    HEADER
    + """/* two
lines */ .file 1 "a//b.cu", 7, 9
.extern .func (.param .b32 out) vprintf(.param .b64 format, .param .b64 values);
.func (.reg .b32 twice) double(.reg .b32 x);
.extern .shared .align 16 .b8 dynamic[];
.global .align 4 .s16 grid[2][3] = {{1, -2}, {0x10}}, alone = 010;
.const .f32 reals[] = {1.5, 0f40000000, -2.5e-1};
.global .u64 table[3] = {generic(grid)+2, 5, alone};
.global .u8 packed[9] = {7, 0xFF(alone), 0xFF00(alone), 0xFF0000(alone), 0xFF000000(alone),
  0xFF00000000(alone), 0xFF0000000000(alone), 0xFF000000000000(alone), 0xFF00000000000000(alone)};
.visible .entry k(.param .u64 .ptr .global .align 1 A, .param .align 64 .b8 map[128])
.maxntid 128, 1, 1 .minnctapersm 2
{
  .reg .b32 %r<100>, t; .reg .b64 %rd<2>; .reg .pred %p<2>; .reg .v2 .f32 v;
  .local .align 8 .b8 depot[16];
  .loc 1 2 3
again:
  mov.u32 %r10, %tid.x; // a comment; with {
  { .reg .b32 t; again: add.u32 t, t, %r10; @!%p0 bra again; bra done; }
  { .reg .b32 t; @%p0 bra again; mov.u32 t, WARP_SZ; again: }
  @%p0 bra again;
  ld.global .v2 .f32 v, [%rd0+-8];
  st.f32 [ grid + 4 ], v.g;
  shfl.sync.up.b32 t|%p1, t, 0b11, (1 << 4) - 2 * 3, -1;
  mov.b64 {_, t}, 0xFFU;
  cp.async.bulk.prefetch.tensor.2d.L2.global [%rd1, {t, %r10}];
  list: .branchtargets again, done;
  {
    .param .b32 in;
    .param .b32 back;
    .pragma "nounroll";
    shape: .callprototype (.param .b32 _) _ (.param .b32 _);
    call (back),
      %rd1, (in), shape;
  }
done:
}
.func (.reg .b32 twice) double(.reg .b32 x) { add.s32 twice, x, x; ret; }
"""
)
DEBUG = ".section .debug_str { $L__name: .b8 107, 0 }\n"


def operand(text):
    return read_ptx(f"{HEADER}.entry k() {{ op {text}; }}").kernels[0].body[0].operands[0]


def test_a_module_and_its_functions():
    module = read_ptx(WHOLE + DEBUG)
    assert (module.version, module.target) == ((8, 3), "sm_90a")
    assert list(module.functions) == ["vprintf", "double", "k"]
    printf, double, kernel = module.functions.values()
    assert (printf.body, [each.size for each in printf.results + printf.parameters]) == (
        None,
        [4, 8, 8],
    )
    assert (len(double.body), double.registers) == (2, {"twice": "b32", "x": "b32"})
    assert [(p.name, p.size, p.alignment, p.is_pointer, p.is_array) for p in kernel.parameters] == [
        ("A", 8, 8, True, False),
        ("map", 128, 64, False, True),
    ]
    assert kernel.directives == {"maxntid": (128, 1, 1), "minnctapersm": (2,)}


def test_initialisers():
    found = {each.name: each for each in read_ptx(WHOLE).variables}
    assert (found["dynamic"].size, found["dynamic"].space) == (0, "shared")
    assert found["grid"].initial == struct.pack("6h", 1, -2, 0, 16, 0, 0)
    assert found["alone"].initial == struct.pack("h", 8)
    assert (found["reals"].size, found["reals"].initial) == (12, struct.pack("3f", 1.5, 2, -0.25))
    assert found["table"].initial == struct.pack("3Q", 0, 5, 0)
    assert found["table"].pointers == ((0, Symbol("grid", 2)), (16, Symbol("alone")))
    assert (found["packed"].initial[0], found["packed"].pointers) == (7, ((1, Symbol("alone")),))


def test_each_scope_has_its_own_registers_and_labels():
    (kernel,) = read_ptx(WHOLE).kernels
    branches = [each for each in kernel.body if each.name == "bra"]
    assert [kernel.labels[each.operands[0].name] for each in branches] == [
        1,
        len(kernel.body),
        6,
        0,
    ]
    assert branches[0].guard == Register("%p0", is_negated=True)
    names = [kernel.body[at].operands[0].name for at in (1, 5)]
    assert len({*names, "t"}) == 3
    assert set(kernel.registers) == {
        *names,
        "t",
        "%r10",
        "%p0",
        "%p1",
        "%rd0",
        "%rd1",
        "v.x",
        "v.y",
    }
    assert kernel.branch_targets == {"list": ("again", "done")}


def test_operands_and_lines():
    (kernel,) = read_ptx(WHOLE).kernels
    first, *_, load, store, shuffle, move, copy, call = kernel.body
    t, lines = Register("t"), WHOLE.split("\n")
    assert first.operands == (Register("%r10"), Special("%tid.x"))
    assert load.name == "ld.global.v2.f32"
    assert load.operands == (
        Vector((Register("v.x"), Register("v.y"))),
        Address(Register("%rd0"), -8),
    )
    assert store.operands == (Address(Symbol("grid"), 4), Register("v.y"))
    assert shuffle.operands == (Vector((t, Register("%p1"))), t, *map(Immediate, (3, 10, -1)))
    assert move.operands == (Vector((Sink(), t)), Immediate(255))
    assert copy.operands == (Address(Register("%rd1"), 0, (t, Register("%r10"))),)
    given, back = (Vector((Symbol(each.name),)) for each in kernel.variables[1:])
    assert call.operands[:3] == (back, Register("%rd1"), given)
    assert all(each.name.split(".")[0] in lines[each.line - 1] for each in kernel.body)


@pytest.mark.skipif(not sass.is_installed(), reason=sass.HOW_TO_GET)
def test_nvidias_assembler_takes_the_same_text():
    assert sass.assemble(WHOLE.replace(", debug", ""), "sm_90a").text


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("-0f3F800000", Immediate(0xBF800000, 32)),
        ("0d3FF0000000000000", Immediate(0x3FF << 52, 64)),
        ("1e3", Immediate(1000.0)),
        ("-.5", Immediate(-0.5)),
        ("0x1e+2", Immediate(32)),
        ("-7 / 2", Immediate(-3)),
        ("1 | 2 ^ 7 & 12", Immediate(7)),
        ("2 < 1 ? 5 : ~0", Immediate(-1)),
        ("18446744073709551615", Immediate(2**64 - 1)),
        ("[256]", Address(None, 256)),
        ("k+8", Symbol("k", 8)),
    ],
)
def test_constants(text, wanted):
    assert operand(text) == wanted


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (".entry k() { .reg .b32 %r<3>; mov.b32 %r3, 0; }", "the register '%r3' is not declared"),
        (".entry k() { { .reg .b32 t; } mov.b32 t, 0; }", "'t' is not declared"),
        (".entry k() { { in: } bra in; }", "'in' is not declared"),
        (".entry k() { a: a: }", "'a' is declared twice"),
        (".entry k() { .reg .b32 p; @p ret; }", "'p' is not declared as a predicate"),
        (".entry k() { .reg .b32 a; mov.b32 a, 1\nret; }", "expected ';' at the end of this line"),
        (".entry k() { .reg .b33 a; }", "'.b33' has no place"),
        (".entry k() {} .entry k() {}", "'k' is defined twice"),
        (".entry k() .reqntid 0 {}", "one to three sizes"),
        (".entry k() { op 1 / 0; }", "has no value"),
        (".entry k() { op 18446744073709551616; }", "does not fit in 64 bits"),
        (".entry k() { op " + "9" * 5000 + "; }", "expected a value"),
        (".entry k() { op " + "(" * 5000, "nested more than"),
        (".entry k() " + "{" * 5000, "nested more than"),
        (".global .b8 a[1 << 40];", "larger than the limit"),
        (".global .b8 a[1 << 29] = {1};", "initialisers pass the limit"),
        (".global .b8 a[2] = {1, 2, 3};", "more than 2 elements"),
        (".shared .align 3 .b8 a;", "power of two"),
        (".address_size 32", "must have 64 bits"),
        ("/* never\nclosed", "never closed"),
    ],
    ids=lambda text: text[:30],
)
def test_malformed_ptx_has_a_cause_and_a_line(text, message):
    with pytest.raises(InputError, match=message) as refusal:
        read_ptx(HEADER + text)
    assert refusal.value.line == 4


def test_text_past_the_limit_is_refused():
    with pytest.raises(InputError, match="longer than the limit"):
        read_ptx(HEADER + " " * limits.SOURCE_BYTES)


def test_a_kernel_cut_anywhere_is_refused_near_the_cut():
    for end in range(WHOLE.index(".visible") + 1, WHOLE.index("done:\n}") + 6):
        assert is_ptx(WHOLE[:end])
        with pytest.raises(InputError) as refusal:
            read_ptx(WHOLE[:end])
        assert refusal.value.line == WHOLE[:end].rstrip().count("\n") + 1


def test_ptx_is_told_from_mlir():
    assert is_ptx("// launch: grid=1\n\n" + WHOLE)
    assert is_ptx("@%p1 ld.global.b32 %r1, [%rd1];\nret;")
    assert not is_ptx('// .version 8.0\nllvm.inline_asm "\n.reg .b32 t;" : () -> ()')
    assert not is_ptx("module { // a; b\n}")
    samples = list((ROOT / "samples").rglob("*.mlir"))
    assert samples
    assert not any(is_ptx(path.read_text()) for path in samples)
