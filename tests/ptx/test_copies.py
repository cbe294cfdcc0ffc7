"""cp.async, bulk copies and TMA: what they move, and what each needs before and after."""

import json

import numpy as np
import pytest

from explorer.evaluate.ptx.tensor_maps import Tiled, encoded
from explorer.hardware.tensor_map import SWIZZLES
from tests.ptx.running import kernel, line_of, run_ptx
from tests.support import shared

COPY_OUT = "ld.shared.u32 %r1, [%s4]; st.global.u32 [%out4], %r1;"
WAIT = "W: mbarrier.try_wait.parity.shared.b64 %p1, [bars], 0; @!%p1 bra W;"
SYNC = "barrier.cluster.arrive; barrier.cluster.wait;"
FENCE = "fence.proxy.async.shared::cta;"
DRAIN = "cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;"
LANDS = "shared::cluster.global.mbarrier::complete_tx::bytes"


def expecting(size, sync="bar.sync 0;"):
    return f"@%p0 mbarrier.init.shared.b64 [bars], 1; @%p0 mbarrier.arrive.expect_tx.shared.b64 _, [bars], {size};\n{sync}\n"


def with_map(body, out, tensor, box, kind="FLOAT32", swizzle=0, oob=0, **how):
    """The map is passed by value, and %rd9 points to it."""

    def map_(addresses):
        shape = tensor.shape[::-1], tensor.strides[-2::-1], box[::-1], (1,) * len(box)
        return encoded(Tiled(kind, addresses[1], *shape, 0, swizzle, 0, oob))

    text = kernel(f"mov.u64 %rd9, map; cvta.param.u64 %rd9, %rd9;\n{body}", ("out", "tensor"))
    text = text.replace(".u64 tensor)", ".u64 tensor, .param .align 64 .b8 map[128])")
    return run_ptx(text, out, tensor, map_, **how)


def test_shared_memory_after_tma_is_what_an_h200_had():
    tensor = np.arange(1, 801, dtype="f4").reshape(20, 40)
    for row in map(json.loads, shared("hardware/tma-shared-memory.jsonl").read_text().splitlines()):
        out, box = np.zeros(np.prod(row["box"]), "f4"), row["box"]
        load = f"@%p0 cp.async.bulk.tensor.2d.{LANDS} [stage], [%rd9, {{{row['col']}, {row['row']}}}], [bars];"
        settings = {"swizzle": list(SWIZZLES).index(row["swizzle"]), "oob": row["oob"] == "nan"}
        ran = with_map(
            expecting(out.nbytes) + load + WAIT + COPY_OUT,
            out,
            tensor,
            tuple(box),
            block=len(out),
            **settings,
        )
        np.testing.assert_array_equal(out, np.array(row["shared"], float).ravel())
        assert ran.warnings == ()


def test_a_box_of_rank_3_is_multicast():
    tensor, out = np.arange(240, dtype="f4").reshape(5, 6, 8), np.zeros((2, 32), "f4")
    load = f"setp.eq.u32 %p2, %i, 0; @%p2 cp.async.bulk.tensor.3d.{LANDS}.multicast::cluster [stage], [%rd9, {{4, 3, 1}}], [bars], 3;"
    ran = with_map(
        expecting(128, SYNC) + load + WAIT + COPY_OUT, out, tensor, (2, 4, 4), grid=2, cluster=2
    )
    wanted = np.pad(tensor[1:3, 3:, 4:], ((0, 0), (0, 1), (0, 0))).ravel().tolist()
    assert (out.tolist(), ran.warnings) == ([wanted, wanted], ())
    ran = with_map(
        expecting(128) + load + WAIT + COPY_OUT, out, tensor, (2, 4, 4), grid=2, cluster=2
    )
    assert [hazard.kind for hazard in ran.warnings] == ["uninitialized"]


@pytest.mark.parametrize(
    ("operation", "wanted"), [("add", lambda old, new: old + 3 * new), ("min", np.minimum)]
)
def test_blocks_reduce_into_a_tensor_and_stop_at_its_edge(operation, wanted):
    tensor = np.arange(48, dtype="i4").reshape(6, 8)
    expected = tensor.copy()
    expected[3:] = wanted(expected[3:], 40 - 2 * np.arange(24).reshape(3, 8))
    body = f"mad.lo.s32 %r1, %t, -2, 40; st.shared.u32 [%s4], %r1; {FENCE} bar.sync 0; @%p0 cp.reduce.async.bulk.tensor.2d.global.shared::cta.{operation}.tile.bulk_group [%rd9, {{0, 3}}], [stage]; {DRAIN}"
    assert with_map(body, np.zeros(1), tensor, (4, 8), "INT32", grid=3).warnings == ()
    assert tensor.tolist() == expected.tolist()


def test_a_kernel_builds_its_own_tensor_map():
    fields = "global_address.b1024.b64 [%rd8], %tensor|rank.b1024.b32 [%rd8], 0|elemtype.b1024.b32 [%rd8], 7|global_dim.b1024.b32 [%rd8], 0, 40|box_dim.b1024.b32 [%rd8], 0, 32|element_stride.b1024.b32 [%rd8], 0, 1"
    body = "mov.u64 %rd8, %scratch;" + "".join(
        f"@%p0 tensormap.replace.tile.{field};".replace(".b1024", ".global.b1024")
        for field in fields.split("|")
    )
    body += (
        expecting(128) + f"@%p0 cp.async.bulk.tensor.1d.{LANDS} [stage], [%rd8, {{12}}], [bars];"
    )
    tensor, out = np.arange(40, dtype="f4"), np.ones(32, "f4")
    run_ptx(
        kernel(body + WAIT + COPY_OUT, ("out", "tensor", "scratch")),
        out,
        tensor,
        np.zeros(128, "u1"),
    )
    assert out.tolist() == [*range(12, 40), 0, 0, 0, 0]


BULK = {
    "load": expecting(256) + f"@%p0 cp.async.bulk.{LANDS} [stage], [%x], 256, [bars];\n{WAIT}\n{COPY_OUT}",
    "store": f"mad.wide.u32 %rd1, %t, 4, %x; ld.global.u32 %r1, [%rd1];\nst.shared.u32 [%s4], %r1;\n{FENCE}\nbar.sync 0;\n@%p0 cp.async.bulk.global.shared::cta.bulk_group [%out], [stage], 256;\n{DRAIN}\nbar.sync 1;\nst.shared.u32 [%s4], 0;",
    "cp.async": "xor.b32 %r2, %t, 63; mad.wide.u32 %rd1, %r2, 4, %x; xor.b32 %r3, %s4, 252;\ncp.async.ca.shared.global [%r3], [%rd1], 4;\ncp.async.commit_group; cp.async.commit_group;\ncp.async.wait_group 1;\nbar.sync 0;\n" + COPY_OUT,
    "cp.async to an mbarrier": f"@%p0 mbarrier.init.shared.b64 [bars], 64;\nbar.sync 0; xor.b32 %r2, %t, 63; mad.wide.u32 %rd1, %r2, 4, %x; xor.b32 %r3, %s4, 252;\ncp.async.ca.shared.global [%r3], [%rd1], 4;\ncp.async.mbarrier.arrive.noinc.shared.b64 [bars];\n{WAIT}\n{COPY_OUT}",
    "st.async": expecting(256) + f"mad.wide.u32 %rd1, %t, 4, %x; ld.global.u32 %r1, [%rd1];\nst.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [%s4], %r1, [bars];\n{WAIT}\n{COPY_OUT}",
}  # fmt: skip


def copied(body):
    text, x, out = kernel(body, ("out", "x")), np.arange(1, 65, dtype="u4"), np.zeros(64, "u4")
    return text, run_ptx(text, out, x, block=64).warnings, out.tolist() == x.tolist()


@pytest.mark.parametrize("name", BULK)
def test_a_copy_with_all_that_it_needs_is_silent(name):
    assert copied(BULK[name])[1:] == ((), True)


def test_the_fence_may_come_after_the_barrier():
    body = BULK["store"].replace(f"{FENCE}\nbar.sync 0;", f"bar.sync 0; @%p0 {FENCE}")
    assert copied(body)[1:] == ((), True)


@pytest.mark.parametrize(
    ("name", "old", "new", "kind", "second", "first"),
    [
        ("load", WAIT, "", "wait", "ld.shared", "cp.async.bulk"),
        ("load", "bar.sync 0;", "", "uninitialized", "try_wait", "mbarrier.init"),
        ("store", FENCE, "", "fence", "cp.async.bulk.g", "st.shared"),
        ("store", FENCE, f"@%p0 {FENCE}", "fence", "cp.async.bulk.g", "st.shared"),
        ("store", FENCE, "fence.proxy.async.global;", "fence", "cp.async.bulk.g", "st.shared"),
        ("store", "bar.sync 0;", "", "race", "cp.async.bulk.g", "st.shared"),
        ("store", "wait_group.read 0", "wait_group.read 1", "wait", "[%s4], 0", "cp.async.bulk.g"),
        ("store", "cp.async.bulk.commit_group;", "", "wait", "[%s4], 0", "cp.async.bulk.g"),
        ("store", "bar.sync 1;", "", "race", "[%s4], 0", "cp.async.bulk.g"),
        ("store", "bar.sync 1;", "@%p0 ld.global.u32 %r1, [%out]; bar.sync 1;", "wait", "[%out];", "cp.async.bulk.g"),
        ("cp.async", "wait_group 1", "wait_group 2", "wait", "ld.shared", "cp.async.ca"),
        ("cp.async", "cp.async.wait_group 1;\nbar.sync 0;", "bar.sync 0; cp.async.wait_all;", "race", "ld.shared", "cp.async.ca"),
        ("cp.async to an mbarrier", "cp.async.mbarrier.arrive.noinc.shared.b64 ", "mbarrier.arrive.shared.b64 _, ", "wait", "ld.shared", "cp.async.ca"),
        ("st.async", WAIT, "bar.sync 0;", "wait", "ld.shared", "st.async"),
    ],
)  # fmt: skip
def test_what_is_missing_is_named_with_both_lines(name, old, new, kind, second, first):
    text, (hazard, *_), _ = copied(BULK[name].replace(old, new))
    lines = line_of(text, second), line_of(text, first)
    assert (hazard.kind, hazard.line, hazard.other_line) == (kind, *lines)


def test_cp_async_fills_with_zeros_and_reads_no_further():
    body = "@%p0 cp.async.cg.shared.global [stage], [%x], 16, 6; cp.async.wait_all; bar.sync 0;"
    out = np.ones(4, "u4")
    assert (
        run_ptx(kernel(body + COPY_OUT, ("out", "x")), out, np.full(6, 1, "u1"), block=4).warnings
        == ()
    )
    assert out.tolist() == [0x01010101, 0x0101, 0, 0]
