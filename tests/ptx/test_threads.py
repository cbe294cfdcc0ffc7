"""Control flow, state spaces, calls, warps and clusters, each against NumPy."""

import numpy as np
import pytest

import explorer
from tests.ptx.running import kernel, line_of, run_ptx

T = np.arange(64)
LANE = T % 32


def words(body, count=64, block=64, **how):
    """What the threads leave in %r1."""
    extra = {key: how.pop(key) for key in ("outside", "directives") if key in how}
    ran = run_ptx(
        kernel(f"{body}\nst.global.u32 [%out4], %r1;", **extra),
        out := np.zeros(count, "i4"),
        block=block,
        **how,
    )
    assert ran.warnings == ()
    return out.tolist()


def by_warp(reduce, values):
    return reduce(values.reshape(-1, 32), axis=1).repeat(32)


ODD_BITS = np.int32(-0x55555556)
CASES = {
    "a loop of each thread's own length": ("mov.u32 %r1, 0; mov.u32 %r2, 0; L: add.u32 %r1, %r1, %r2; add.u32 %r2, %r2, 1; setp.le.u32 %p1, %r2, %t; @%p1 bra L;", T * (T + 1) // 2),
    "a negated guard": ("mov.u32 %r1, 7; @!%p0 mov.u32 %r1, %t;", np.where(T, T, 7)),
    "a table of branches": ("rem.u32 %r2, %t, 3; ts: .branchtargets A, B, C; brx.idx %r2, ts; A: mov.u32 %r1, 10; bra E; B: mov.u32 %r1, 20; bra E; C: mov.u32 %r1, 30; E:", 10 + T % 3 * 10),
    "an early exit": ("setp.ge.u32 %p1, %t, 40; @%p1 exit; mov.u32 %r1, 1;", T < 40),
    "local memory": (".local .align 8 .b8 own[16]; st.local.v2.u32 [own+8], {%t, 5}; cvta.local.u64 %rd1, own; ld.u32 %r1, [%rd1+8];", T),
    "signed bytes": ("sub.u32 %r2, %t, 32; st.shared.u8 [%s4], %r2; ld.shared.s8 %r1, [%s4];", T - 32),
    "one generic address into two spaces": ("st.shared.u32 [%s4], 5; st.global.u32 [%out4], 9; cvt.u64.u32 %rd1, %s4; cvta.shared.u64 %rd1, %rd1; setp.lt.u32 %p1, %t, 3; selp.b64 %rd1, %rd1, %out4, %p1; ld.u32 %r1, [%rd1]; isspacep.shared %p2, %rd1; @%p2 neg.s32 %r1, %r1;", np.where(T < 3, -5, 9)),
    "shfl.down": ("shfl.sync.down.b32 %r1|%p1, %t, 3, 31, -1; @!%p1 mov.u32 %r1, -1;", np.where(LANE < 29, T + 3, -1)),
    "shfl.up in segments of 8": ("shfl.sync.up.b32 %r1, %t, 2, 0x1800, -1;", np.where(T % 8 < 2, T, T - 2)),
    "shfl.idx in segments of 16": ("shfl.sync.idx.b32 %r1, %t, 19, 0x101f, -1;", T // 16 * 16 + 3),
    "a shuffle in half a warp": ("mov.u32 %r1, 0; and.b32 %r2, %t, 16; setp.ne.u32 %p1, %r2, 0; @%p1 bra E; shfl.sync.bfly.b32 %r1, %t, 1, 31, 0xffff; E: bar.sync 0;", (T ^ 1) * (LANE < 16)),
    "ballot": ("and.b32 %r2, %t, 1; setp.eq.u32 %p1, %r2, 0; vote.sync.ballot.b32 %r1, !%p1, -1;", T * 0 + ODD_BITS),
    "any and all": ("vote.sync.any.pred %p1, %p0, -1; vote.sync.all.pred %p2, !%p0, -1; selp.u32 %r1, 1, 0, %p1; @%p2 add.u32 %r1, %r1, 2;", np.where(T < 32, 1, 2)),
    "activemask": ("mov.u32 %r1, 0; and.b32 %r2, %t, 1; setp.eq.u32 %p1, %r2, 0; @%p1 bra E; activemask.b32 %r1; E:", T % 2 * ODD_BITS),
    "elect": ("elect.sync %r2|%p1, -1; selp.u32 %r1, 1, 0, %p1;", LANE == 0),
    "match": ("shr.u32 %r2, %t, 2; match.any.sync.b32 %r1, %r2, -1;", (15 << LANE // 4 * 4).astype("i4")),
    "redux": ("sub.u32 %r2, 20, %t; redux.sync.min.s32 %r1, %r2, -1;", by_warp(np.min, 20 - T)),
    "lane masks": ("mov.u32 %r2, %lanemask_lt; mov.u32 %r3, %lanemask_ge; popc.b32 %r2, %r2; popc.b32 %r3, %r3; mad.lo.u32 %r1, %r2, 100, %r3;", LANE * 100 + 32 - LANE),
    "bar.red": ("setp.lt.u32 %p1, %t, 45; bar.red.popc.u32 %r1, 0, %p1;", T * 0 + 45),
    "atom.add": ("@%p0 st.shared.u32 [stage], 0; bar.sync 0; atom.shared.add.u32 %r1, [stage], %t;", T * (T - 1) // 2),
    "atom.inc": ("@%p0 st.shared.u32 [stage], 0; bar.sync 0; atom.shared.inc.u32 %r1, [stage], 9;", T % 10),
    "red.min, signed": ("@%p0 st.shared.u32 [stage], 0; bar.sync 0; sub.u32 %r2, 7, %t; red.shared.min.s32 [stage], %r2; bar.sync 0; ld.shared.u32 %r1, [stage];", T * 0 - 56),
    "red.add of halves": ("@%p0 st.shared.u32 [stage], 0; bar.sync 0; mov.b32 %r2, 0x3c004000; red.shared.add.noftz.f16x2 [stage], %r2; bar.sync 0; ld.shared.u32 %r1, [stage];", T * 0 + np.array([128, 64], "f2").view("i4")),
    "a lock": ("@%p0 st.shared.v2.u32 [stage], {0, 0}; bar.sync 0; L: atom.acquire.cta.shared.cas.b32 %r2, [stage], 0, 1; setp.ne.u32 %p1, %r2, 0; @%p1 bra L; ld.shared.u32 %r3, [stage+4]; add.u32 %r3, %r3, %t; st.shared.u32 [stage+4], %r3; st.release.cta.shared.u32 [stage], 0; bar.sync 0; ld.shared.u32 %r1, [stage+4];", T * 0 + T.sum()),
}  # fmt: skip


@pytest.mark.parametrize("name", CASES)
def test_each_thread_gets(name):
    body, wanted = CASES[name]
    assert words(body) == wanted.tolist()


def test_variables_of_the_module():
    outside = ".const .align 4 .u32 primes[4] = {2, 3, 5, 7};\n.global .u32 base = 100;\n.global .u64 pointer = generic(base);"
    body = "and.b32 %r2, %t, 3; mov.u64 %rd1, primes; mad.wide.u32 %rd1, %r2, 4, %rd1; ld.const.u32 %r1, [%rd1]; ld.global.u64 %rd2, [pointer]; ld.u32 %r3, [%rd2]; add.u32 %r1, %r1, %r3;"
    assert words(body, outside=outside) == [102, 103, 105, 107] * 16


def test_calls_pass_parameters_and_registers():
    outside = """.func (.reg .b32 y) doubled(.reg .b32 x) { add.u32 y, x, x; ret; }
.func (.param .b32 result) clamped(.param .b32 x) {
  .reg .b32 %v; .reg .pred %p; ld.param.u32 %v, [x]; st.param.u32 [result], 50;
  setp.gt.u32 %p, %v, 25; @%p ret;
  call.uni (%v), doubled, (%v); st.param.u32 [result], %v; ret;
}"""
    call = "{{ .param .b32 a; .param .b32 b; st.param.u32 [a], {}; call (b), clamped, (a); ld.param.u32 %r1, [b]; }}"
    assert (
        words(call.format("%t") + call.format("%r1"), outside=outside)
        == np.minimum(4 * T, 50).tolist()
    )


def test_printf_reads_its_format_and_arguments_from_memory():
    def string(name, text):
        return f".global .b8 {name}[{len(text) + 1}] = {{{', '.join(map(str, text.encode()))}}};"

    outside = f""".extern .func (.param .b32 count) vprintf(.param .b64 f, .param .b64 a);
{string("form", "%s %d: %.1f" + chr(10))} {string("word", "thread")}"""
    body = """.local .align 8 .b8 packed[24]; cvta.global.u64 %rd1, word; st.local.u64 [packed], %rd1;
st.local.u32 [packed+8], %i; st.local.f64 [packed+16], 2.5; cvta.local.u64 %rd2, packed; cvta.global.u64 %rd3, form;
{ .param .b64 f; .param .b64 a; .param .b32 n; st.param.b64 [f], %rd3; st.param.b64 [a], %rd2; call.uni (n), vprintf, (f, a); }"""
    ran = run_ptx(kernel(body, outside=outside), np.zeros(1), grid=2, block=2)
    assert ran.stdout == "".join(f"thread {n}: 2.5\n" for n in range(4))


def test_blocks_that_run_at_once_have_their_own_shared_memory():
    body = "st.shared.u32 [%s4], %i; bar.sync 0; xor.b32 %r2, %s4, 252; ld.shared.u32 %r1, [%r2];"
    assert words(body, 64 * 200, grid=200) == (np.arange(64 * 200) ^ 63).tolist()


def test_a_block_reads_its_neighbours_shared_memory():
    sync = "barrier.cluster.arrive; barrier.cluster.wait;"
    body = f"st.shared.u32 [%s4], %i; {sync} mov.u32 %r2, %cluster_ctarank; xor.b32 %r2, %r2, 1; mapa.shared::cluster.u32 %r3, %s4, %r2; ld.shared::cluster.u32 %r1, [%r3]; {sync}"
    assert words(body, 256, grid=4, cluster=2) == (np.arange(256) ^ 64).tolist()
    unordered = kernel(body.replace(sync, "bar.sync 0;"))
    ends_early = kernel(body.removesuffix(sync))
    for text, said in (
        (unordered, "may not have begun"),
        (unordered, "stands between"),
        (ends_early, "may have ended"),
    ):
        found = run_ptx(text, np.zeros(256, "i4"), grid=4, block=64, cluster=2).warnings
        assert {hazard.kind for hazard in found} == {"race"}
        assert any(said in hazard.message for hazard in found)


@pytest.mark.parametrize(
    ("body", "error", "message"),
    [
        ("mov.u64 %rd1, 0; ld.global.u32 %r1, [%rd1];", explorer.InputError, "address 0x0 is in no buffer; is the pointer null"),
        ("mov.u64 %rd1, -8; st.u32 [%rd1], 1;", explorer.InputError, "address 0xfffffffffffffff8 is in no buffer"),
        ("st.global.u32 [%out4+4], 1;", explorer.InputError, "byte 256 of argument 0, which has 256"),
        ("st.shared.u32 [%s4+4000], 1;", explorer.InputError, "byte 4096 of stage, which has 4096"),
        ("st.shared.u32 [%s4+400000], 1;", explorer.InputError, "is in no shared variable"),
        (".local .b32 own; st.local.u32 [own+64], 1;", explorer.InputError, "past the 16 bytes of local memory"),
        ("L: bra L;", explorer.DeviceError, "over its budget"),
        ("trap;", explorer.InputError, "the kernel traps"),
        ("L: mbarrier.try_wait.parity.shared.b64 %p1, [bars], 0; @!%p1 bra L;", explorer.InputError, "no thread initializes the mbarrier"),
        ("tex.1d.v4.f32.s32 {%r1, %r2, %r3, %r4}, [%rd1, {%r5}];", explorer.DeviceError, "no semantics for tex.1d.v4.f32.s32"),
        ("ld.global.soon.u32 %r1, [%out4];", explorer.DeviceError, "with .soon"),
        ("mov.u64 %rd1, %clock64; shr.u64 %rd2, %rd1, 1; st.global.u64 [%out], %rd2;", explorer.DeviceError, "keeps no time, and st.global.u64 takes a value of %clock64"),
        ("st.global.u32 %out4, 1;", explorer.InputError, "needs an address in brackets"),
        ("bar.sync 16;", explorer.InputError, "barrier 16 of 0 threads does not exist"),
    ],
)  # fmt: skip
def test_a_fault_names_its_line(body, error, message):
    text = kernel(body)
    with pytest.raises(error) as raised:
        run_ptx(text, np.zeros(64, "i4"), block=64, seconds=0.5 if "budget" in message else 30)
    assert (message in raised.value.message, raised.value.line) == (True, line_of(text, body))


def test_nothing_runs_before_a_refusal():
    with pytest.raises(explorer.DeviceError, match="of f"):
        run_ptx(
            kernel("st.global.u32 [%out4], 1; call f;", outside=".extern .func f();"),
            out := np.zeros(32, "i4"),
        )
    assert not out.any()


@pytest.mark.parametrize(
    ("directives", "how", "message"),
    [
        (".reqntid 128", {}, "needs a block of 128x1x1"),
        (".maxntid 16", {}, "may have 16 threads, not 32"),
        ("", {"block": 2048}, "may have 1024 threads"),
        ("", {"grid": (1, 70_000)}, "65,535 blocks along y and z"),
        ("", {"shared": 300_000}, "can have 232,448 bytes of shared memory"),
    ],
)
def test_a_launch_that_a_driver_refuses(directives, how, message):
    with pytest.raises(explorer.InputError, match=message):
        run_ptx(kernel("", directives=directives), np.zeros(1), **how)
