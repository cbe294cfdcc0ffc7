"""Faults that need no copy, and the patterns like them that are right."""

import numpy as np
import pytest

from explorer.evaluate.gpu import shadow
from tests.ptx.running import kernel, run_ptx

ACCUMULATORS = "{%r10, %r11, %r12, %r13}"
WGMMA = f"""{" ".join(f"st.shared.u32 [%s4+{512 * n}], 0;" for n in range(8))} fence.proxy.async; bar.sync 0;
shr.u32 %r1, %s, 4; cvt.u64.u32 %rd1, %r1; or.b64 %rd1, %rd1, 0x1000080000;
wgmma.fence.sync.aligned;
wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {ACCUMULATORS}, %rd1, %rd1, 0, 1, 1, 0, 0;
wgmma.commit_group.sync.aligned; mov.b32 %r20, %r10;
wgmma.wait_group.sync.aligned 0;
"""
LAST_BLOCK = """@!%p0 exit; mov.u32 %r1, %ctaid.x; mad.wide.u32 %rd1, %r1, 4, %out; st.global.u32 [%rd1+4], 1;
membar.gl; atom.global.add.u32 %r2, [%out], 1; mov.u32 %r3, %nctaid.x; sub.u32 %r3, %r3, 1;
setp.ne.u32 %p1, %r2, %r3; @%p1 exit;
L: ld.global.u32 %r4, [%rd1+4]; sub.u64 %rd1, %rd1, 4; setp.ge.u64 %p1, %rd1, %out; @%p1 bra L;"""
HALF = "setp.lt.u32 %p1, %t, 16;"
WARP = "setp.lt.u32 %p1, %t, 32;"
CASES = {
    "all store one value, and read it": ("st.shared.u32 [stage], 7; ld.shared.u32 %r1, [stage];", 1, ""),
    "all blocks store one value, and read it": ("st.global.u32 [%out], 7; ld.global.u32 %r1, [%out];", 80, ""),
    "all store their own value": ("st.shared.u32 [stage], %t;", 1, "race"),
    "two blocks store to one place": ("@%p0 st.global.u32 [%out], %i;", 2, "race"),
    "a late block overwrites what the first read": ("setp.eq.u32 %p1, %i, 0; @%p1 ld.global.u32 %r1, [%out]; setp.eq.u32 %p1, %i, 10000; @%p1 st.global.u32 [%out], 1;", 80, "race"),
    "a block reads another's store after bar.sync": ("st.global.u32 [%out4], 1; bar.sync 0; ld.global.u32 %r1, [%out];", 2, "race"),
    "the last block sums": (LAST_BLOCK, 80, ""),
    "the last of very many blocks sums": (LAST_BLOCK, 700, ""),
    "the last block sums, with no fence": (LAST_BLOCK.replace("membar.gl;", ""), 80, "race"),
    "atomics": ("red.global.add.u32 [%out], 1;", 80, ""),
    "atomics, and a plain read": ("red.global.add.u32 [%out], 1; @%p0 ld.global.u32 %r1, [%out];", 1, "race"),
    "a read, then atomics of its own block and of a late one": ("setp.eq.u32 %p1, %i, 0; @%p1 ld.global.u32 %r1, [%out]; bar.sync 0; @%p1 red.global.add.u32 [%out], 1; setp.eq.u32 %p1, %i, 128; @%p1 red.global.add.u32 [%out], 1;", 2, "race"),
    "a volatile flag": (f"@%p0 st.shared.u32 [stage], 0; bar.sync 0; {WARP} @%p1 bra L; setp.eq.u32 %p2, %t, 99; @%p2 st.shared.u32 [stage+4], 5; @%p2 membar.cta; @%p2 st.volatile.shared.u32 [stage], 1; exit; L: ld.volatile.shared.u32 %r1, [stage]; setp.eq.u32 %p1, %r1, 0; @%p1 bra L; ld.shared.u32 %r1, [stage+4];", 1, ""),
    "neighbours in a warp": ("st.shared.u32 [%s4], %t; xor.b32 %r1, %s4, 4; ld.shared.u32 %r1, [%r1];", 1, "race"),
    "neighbours in a warp that meets": ("st.shared.u32 [%s4], %t; bar.warp.sync -1; xor.b32 %r1, %s4, 4; ld.shared.u32 %r1, [%r1];", 1, ""),
    "a warp that meets at two instructions": (f"st.shared.u32 [%s4], %t; {HALF} @%p1 bra A; bar.warp.sync -1; bra E; A: bar.warp.sync -1; E: xor.b32 %r1, %s4, 64; ld.shared.u32 %r1, [%r1];", 1, ""),
    "bytes of one word": ("add.u32 %r1, %s, %t; st.shared.u8 [%r1], %t;", 1, ""),
    "a word over others' bytes": ("add.u32 %r1, %s, %t; st.shared.u8 [%r1], %t; @%p0 ld.shared.u32 %r1, [stage];", 1, "race"),
    "a read before any write": ("ld.shared.u32 %r1, [%s4];", 1, "uninitialized"),
    "a read that a write overtakes": ("@!%p0 ld.shared.u32 %r1, [stage]; @%p0 st.shared.u32 [stage], 1;", 1, "race"),
    "a histogram that is not cleared": ("red.shared.add.u32 [stage], 1;", 1, "uninitialized"),
    "an arrival with no init": ("mbarrier.arrive.shared.b64 _, [bars];", 1, "uninitialized"),
    "half a warp at a barrier": (f"{HALF} @%p1 bar.sync 0;", 1, "barrier"),
    "whole warps that have ended": (f"{WARP} @%p1 exit; bar.sync 0;", 1, ""),
    "half a warp at each of two barriers": (f"{HALF} @%p1 bar.sync 0; @!%p1 bar.sync 0;", 1, "barrier"),
    "the same, if they are not aligned": (f"{HALF} @%p1 barrier.sync 0; @!%p1 barrier.sync 0;", 1, ""),
    "warps at barriers of two numbers": (f"{WARP} @%p1 bar.sync 1; @!%p1 bar.sync 2;", 1, "barrier"),
    "a count that is never met": (f"{WARP} @%p1 bar.sync 1, 64;", 1, "barrier"),
    "a mask that names lanes at a barrier": (f"{HALF} @%p1 shfl.sync.idx.b32 %r1, %t, 0, 31, -1; bar.sync 0;", 1, "barrier"),
    "ldmatrix in half a warp": (f"st.shared.u32 [%s4], 0; bar.sync 0; {HALF} @%p1 ldmatrix.sync.aligned.m8n8.x1.shared.b16 {{%r1}}, [stage];", 1, "barrier"),
    "a load that seeds a compare-and-swap": ("ld.global.u32 %r1, [%out]; L: max.u32 %r2, %r1, %i; atom.global.cas.b32 %r3, [%out], %r1, %r2; setp.ne.u32 %p1, %r3, %r1; mov.u32 %r1, %r3; @%p1 bra L;", 2, ""),
    "a ticket in place of a barrier": ("st.shared.u32 [%s4], %t; atom.acq_rel.gpu.global.add.u32 %r1, [%out], 1; xor.b32 %r2, %s4, 508; ld.shared.u32 %r3, [%r2]; add.u32 %r3, %r3, %r1;", 1, "race"),
    "the last ticket of a block": ("st.shared.u32 [%s4], %t; atom.acq_rel.gpu.global.add.u32 %r1, [%out], 1; setp.eq.u32 %p1, %r1, 127; @%p1 ld.shared.u32 %r3, [stage];", 1, ""),
    "padding that is loaded and not used": ("shl.b32 %r1, %t, 3; add.u32 %r1, %r1, %s; st.shared.u32 [%r1], 1; ld.shared.v2.u32 {%r2, %r3}, [%r1]; st.global.u32 [%out4], %r2;", 1, ""),
    "a barrier that counts too few": ("bar.sync 1, 64;", 1, "barrier"),
    "a barrier of one warp orders no other": ("st.shared.u32 [%s4], %t; bar.sync 1, 32; xor.b32 %r1, %s4, 128; ld.shared.u32 %r1, [%r1];", 1, "race"),
    "an mbarrier that counts too few": ("@%p0 mbarrier.init.shared.b64 [bars], 96; bar.sync 0; mbarrier.arrive.shared.b64 _, [bars];", 1, "barrier"),
    "all drop out of an mbarrier": ("@%p0 mbarrier.init.shared.b64 [bars], 128; bar.sync 0; mbarrier.arrive_drop.shared.b64 _, [bars]; L: mbarrier.try_wait.parity.shared.b64 %p1, [bars], 0; @!%p1 bra L;", 1, ""),
    "data over an mbarrier": ("@%p0 mbarrier.init.shared.b64 [stage], 128; bar.sync 0; st.shared.u32 [%s4], 1; bar.sync 0; mbarrier.arrive.shared.b64 _, [stage];", 1, "uninitialized"),
    "a lane that its mask does not name": ("shfl.sync.idx.b32 %r1, %t, 0, 31, 0xffff;", 1, "barrier"),
    "a cluster's wait with no arrival": ("barrier.cluster.wait;", 1, "barrier"),
    "a block that ends before its copy": ("@%p0 mbarrier.init.shared.b64 [bars], 1; @%p0 mbarrier.arrive.expect_tx.shared.b64 _, [bars], 16; @%p0 cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [stage], [%out], 16, [bars];", 1, "wait"),
    "a loop that backs off by the clock": ("mov.u64 %rd1, %globaltimer; cvt.u32.u64 %r1, %rd1; nanosleep.u32 %r1;", 1, ""),
    "a vector off its size": ("@%p0 st.global.v2.u32 [%out+4], {1, 2};", 1, "alignment"),
    "wgmma": (WGMMA + "st.shared.u32 [%s4], %r20;", 1, ""),
    "wgmma with no wait, then its sum": (WGMMA.replace("aligned 0;", "aligned 1;") + "st.global.u32 [%out4], %r20;", 1, "wait"),
    "wgmma with no wait, then its tile": (WGMMA.replace("aligned 0;", "aligned 1;") + "bar.sync 0; st.shared.u32 [%s4], 1;", 1, "wait"),
    "wgmma with no proxy fence": (WGMMA.replace("fence.proxy.async;", ""), 1, "fence"),
    "wgmma with no wgmma.fence": (WGMMA.replace("wgmma.fence.sync.aligned;", ""), 1, "fence"),
    "wgmma on a tile that only its first warp knows": (WGMMA.replace("st.shared", "@%p0 st.shared").replace("st.shared.u32 [%s4+0], 0;", "st.shared.u32 [%s4+0], 0; mov.u32 %r5, 0; Z: add.u32 %r6, %s, %r5; @%p0 st.shared.v4.u32 [%r6], {0, 0, 0, 0}; add.u32 %r5, %r5, 16; setp.lt.u32 %p2, %r5, 4096; @%p2 bra Z;").replace("bar.sync 0;", ""), 1, "race"),
    "wgmma with no barrier": (WGMMA.replace("bar.sync 0;", ""), 1, "race"),
}  # fmt: skip


def kinds(name):
    body, grid, _ = CASES[name]
    ran = run_ptx(kernel(body), np.zeros(128 * grid, "u4"), grid=grid, block=128)
    return {hazard.kind for hazard in ran.warnings}


@pytest.mark.parametrize("name", CASES)
def test_the_verdict(name):
    assert kinds(name) == set(CASES[name][2].split())


@pytest.mark.parametrize("name", ["a read that a write overtakes", "atomics", "wgmma"])
def test_a_full_log_gives_the_same_verdict(name, monkeypatch):
    monkeypatch.setattr(shadow, "MOST_REMEMBERED", 1)
    assert kinds(name) == set(CASES[name][2].split())


def test_a_race_names_both_threads_and_the_run_goes_on():
    body = "setp.eq.u32 %p1, %t, 40; @%p1 st.global.u32 [%out+8], 7;\n@%p0 ld.global.u32 %r1, [%out+8];\n@%p0 st.global.u32 [%out], %r1;"
    (hazard,) = run_ptx(kernel(body), out := np.zeros(3, "u4"), block=64).warnings
    assert hazard.message == (
        f"a race: this read and the write by thread (40, 0, 0) of block (0, 0, 0) on line {hazard.line - 1} "
        "both touch byte 8 of argument 0; no barrier stands between them "
        "(ld.global.u32, thread (0, 0, 0) of block (0, 0, 0))"
    )
    assert out.tolist() == [7, 0, 7]


def test_a_misaligned_access_still_moves_its_bytes():
    run_ptx(kernel("st.global.u32 [%out+1], 0x04030201;"), out := np.zeros(6, "u1"), block=1)
    assert out.tolist() == [0, 1, 2, 3, 4, 0]
