"""Kernels in PTX that are nearly right: instructions of every family, on registers that hold
addresses, small numbers and wild ones."""

import re

from tests.ptx import test_integers, test_reading, test_reals

HEAD = """// arg %A: random 64x64xf32
// arg %map: ramp 64x64xf16 box=16x64 swizzle=128
// arg %n: 3
.version 8.6
.target sm_90a
.address_size 64
.extern .func (.param .b32 out) vprintf(.param .b64 format, .param .b64 values);
.extern .shared .align 1024 .b8 tile[];
.global .b8 words[8] = {37, 100, 32, 37, 102, 10};
.const .align 8 .u64 table[2] = {generic(words), 7};
.func (.param .b32 sum) plus(.param .b32 x) {
  .reg .b32 t; ld.param.b32 t, [x]; add.s32 t, t, 1; st.param.b32 [sum], t; ret;
}
.func (.reg .b32 steps) halve(.reg .b32 x) {
  .reg .pred p; setp.gt.u32 p, x, 1; shr.u32 steps, x, 1; @p call (steps), halve, (steps);
}
.visible .entry k(.param .u64 A, .param .align 64 .b8 map[128], .param .u32 n) {
.reg .pred p<9>, %first, %odd; .reg .b8 c<9>; .reg .b16 h<9>; .reg .b32 r<9>; .reg .b64 d<9>;
.reg .b32 %t, %s, %tile, %bar; .reg .b64 %g, %a, %map, %l, %state, %desc;
.shared .align 8 .b64 bar; .local .align 16 .b8 frame[32];
mov.u32 %t, %tid.x; ld.param.u32 r1, [n]; ld.param.u64 %a, [A]; mad.wide.u32 %g, %t, 16, %a;
mov.u32 %tile, tile; mad.lo.u32 %s, %t, 16, %tile; mov.u32 %bar, bar; cvta.local.u64 %l, frame;
cvta.param.u64 %map, map; setp.eq.u32 %first, %t, 0; and.b32 r2, %t, 1; setp.eq.u32 %odd, r2, 1;
cvt.u64.u32 %desc, %tile; shr.u64 %desc, %desc, 4; or.b64 %desc, %desc, 0x800080000;
mov.b32 r6, 0x44444444; mov.b32 r3, -1; ld.global.v2.b64 {d1, d2}, [%g];
@%first mbarrier.init.shared.b64 [%bar], 1;
barrier.cluster.arrive; barrier.cluster.wait;
"""
STATEMENTS = [
    "ld.global.nc.v4.b32 {r0, r1, r2, r3}, [%g]; st.shared.v4.b32 [%s], {r0, r1, r2, r3};",
    "ld.shared.s8 h0, [%s+3]; st.global.u16 [%g+2], h0;",
    "cvta.shared.u64 d0, tile; st.b64 [d0+8], d1; isspacep.shared p0, d0;",
    "st.local.b32 [frame+4], %t; ld.b32 r0, [%l+4];",
    "ld.const.u64 d0, [table]; ld.u8 r0, [d0+1];",
    "ld.acquire.gpu.global.b32 r0, [%a]; fence.acq_rel.gpu; st.release.gpu.global.b32 [%g], r0;",
    "atom.global.add.f32 r0, [%a], 1.0; red.shared.max.s32 [%tile], %t;",
    "atom.global.cas.b64 d0, [%g], d1, d2; atom.global.add.noftz.v2.f16x2 {r0, r1}, [%g], {r2, r3};",
    "shfl.sync.bfly.b32 r0|p0, %t, 1, 31, -1; vote.sync.ballot.b32 r1, !%odd, -1;",
    "elect.sync r0|p0, -1; activemask.b32 r1; bar.warp.sync r1;",
    "match.all.sync.b32 r0|p0, %t, -1; redux.sync.min.s32 r1, %t, -1;",
    "bar.sync 0;",
    "bar.arrive 1, 64; bar.red.popc.u32 r0, 2, %odd;",
    "barrier.cluster.arrive.relaxed.aligned; barrier.cluster.wait.aligned;",
    "mapa.shared::cluster.u32 r0, %s, 1; st.shared::cluster.b32 [r0], %t; getctarank.shared::cluster.u32 r1, r0;",
    "@%first mbarrier.arrive.shared.b64 %state, [%bar]; mbarrier.test_wait.shared.b64 p0, [%bar], %state;",
    "cp.async.cg.shared.global [%s], [%g], 16, r1; cp.async.commit_group; cp.async.wait_group 0;",
    "cp.async.ca.shared.global [%s], [%g], 4; cp.async.mbarrier.arrive.shared.b64 [%bar];",
    "@%first mbarrier.arrive.expect_tx.shared.b64 _, [%bar], 2048; @%first cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%tile], [%map, {0, r1}], [%bar]; { spin: mbarrier.try_wait.parity.shared.b64 p0, [%bar], 0; @!p0 bra spin; }",
    "@%first cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [%tile], [%a], 256, [%bar], 1;",
    "fence.proxy.async; @%first cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%map, {0, 8}], [%tile]; cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;",
    "@%first cp.reduce.async.bulk.global.shared::cta.bulk_group.add.f32 [%a], [%tile], 64;",
    "st.async.shared::cluster.mbarrier::complete_tx::bytes.b32 [%s], %t, [%bar];",
    "tensormap.replace.tile.box_dim.shared::cta.b1024.b32 [%tile], 0, 8; tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [%a], [%tile], 128;",
    "ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {r0, r1, r2, r3}, [%s]; movmatrix.sync.aligned.m8n8.trans.b16 r4, r0;",
    "stmatrix.sync.aligned.m8n8.x2.shared.b16 [%s], {r0, r1};",
    "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {r0, r1, r2, r3}, {r4, r5}, {r6}, {r0, r1, r2, r3};",
    "mma.sync.aligned.m8n8k16.row.col.satfinite.s32.s8.u8.s32 {r0, r1}, {r2}, {r3}, {r0, r1};",
    "mma.sp.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {r0, r1}, {r2, r3}, {r4, r5}, {r0, r1}, r6, 0;",
    "wmma.load.c.sync.aligned.row.m16n16k16.global.f16 {r0, r1, r2, r3}, [%a], 32; wmma.store.d.sync.aligned.col.m16n16k16.shared.f16 [%tile], {r0, r1, r2, r3}, 16;",
    "wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {r0, r1}, {r2, r3, r4, r5}, %desc, %odd, 1, -1, 0; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;",
    "wgmma.mma_async.sync.aligned.m64n8k8.f32.tf32.tf32 {r0, r1, r2, r3}, %desc, %desc, 1, 1, 1;",
    "{ .param .b32 x; .param .b32 y; st.param.b32 [x], %t; call (y), plus, (x); ld.param.b32 r0, [y]; }",
    "{ .param .b64 x; .param .b64 y; .param .b32 z; cvta.global.u64 d0, words; st.param.b64 [x], d0; st.param.b64 [y], %l; @%first call (z), vprintf, (x, y); }",
    "{ mov.u32 r8, 0; again: add.u32 r8, r8, 1; setp.lt.u32 p8, r8, r1; @p8 bra again; }",
    "{ cases: .branchtargets one, two; brx.idx r2, cases; one: neg.s32 r0, %t; two: }",
    "{ .param .b32 x; .param .b32 y; shape: .callprototype (.param .b32 _) _ (.param .b32 _); mov.u64 d0, plus; st.param.b32 [x], %t; call (y), d0, (x), shape; ld.param.b32 r0, [y]; }",
    "call (r0), halve, (%t);",
    "@%odd bra end;",
    "@%first exit;",
    "mov.u32 r0, %cluster_ctarank; mov.u32 r1, %lanemask_lt; mov.u32 r4, %dynamic_smem_size;",
]
REGISTER_ONLY = [*test_integers.ROWS, *test_reals.ROWS, *test_reals.EXAMPLES]
_MODIFIERS = sorted(set(re.findall(r"\.[a-z\d][\w:]*", " ".join(STATEMENTS + REGISTER_ONLY))))
_OPERAND = re.compile(r"(?<= )%?\w+(?=[,;}])|(?<=[\[{])%?\w+")
_OPERANDS = "0 1 -1 33 4096 0x7FFFFFFF 0xFFFFFFFFFFFFFFF0 1.5 _ r1 r3 d1 h0 p0 !p0 %t %s %g %l %tid.x tile words frame A end {r0} {} [%g]"


def _varied(rng, text):
    """Often with another operand or modifier, which a mutation of tokens seldom gives."""
    if rng.random() < 0.6:
        return text
    is_operand = rng.random() < 0.7
    places = list(_OPERAND.finditer(text) if is_operand else re.finditer(r"\.\w[\w:]*", text))
    if not places:
        return text
    start, end = rng.choice(places).span()
    other = rng.choice(_OPERANDS.split() if is_operand else _MODIFIERS)
    return text[:start] + other + text[end if is_operand or rng.random() < 0.7 else start :]


def statements(rng):
    """The first line is the launch."""
    block, cluster = rng.choice([1, 32, 40, 128, 128, 128]), rng.choice([1, 1, 2])
    pools = rng.choices([STATEMENTS, REGISTER_ONLY], [4, 1], k=rng.randint(1, 4))
    lines = "".join(f"{_varied(rng, rng.choice(pool))}\n" for pool in pools)
    return f"// launch: grid=2 block={block} shared=4096 cluster={cluster}\n{lines}"


def kernel(text):
    launch, _, body = text.partition("\n")
    return f"{launch}\n{HEAD}{body}\nend:\n}}\n"


def module(rng):
    return rng.choice([kernel(statements(rng)), test_reading.WHOLE + test_reading.DEBUG])
