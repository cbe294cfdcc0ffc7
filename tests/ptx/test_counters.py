"""Counts that can be worked out by hand."""

import numpy as np
import pytest

from tests.ptx.running import kernel, line_of, run_ptx


def counted(before, line, block=64, grid=3):
    text = kernel(f"{before}\n{line}\n")
    rows = run_ptx(text, np.zeros(2**14, "u4"), block=block, grid=grid).counters
    return next(row for row in rows if row.line == line_of(text, line))


@pytest.mark.parametrize(
    ("type_", "stride", "wavefronts", "ideal"),
    [
        ("u32 %r2", 4, 1, 1),
        ("u32 %r2", 0, 1, 1),
        ("u32 %r2", 8, 2, 1),
        ("u32 %r2", 128, 32, 1),
        ("u32 %r2", 124, 1, 1),
        ("u8 %r2", 1, 1, 1),
        ("u16 %r2", 64, 16, 1),
        ("u64 %rd2", 8, 2, 2),
        ("u64 %rd2", 16, 4, 2),
        ("v4.u32 {%r2, %r3, %r4, %r5}", 16, 4, 4),
        ("v4.u32 {%r2, %r3, %r4, %r5}", 128, 32, 4),
    ],
)
def test_shared_wavefronts(type_, stride, wavefronts, ideal):
    row = counted(
        f"mov.u32 %r1, %laneid; mad.lo.u32 %r1, %r1, {stride}, %s;", f"ld.shared.{type_}, [%r1];"
    )
    assert (row.shared_requests, row.shared_wavefronts, row.shared_ideal) == (
        6,
        6 * wavefronts,
        6 * ideal,
    )
    assert bool(row.conflict) == (wavefronts > ideal)
    if row.conflict:
        assert np.diff(row.conflict.addresses).tolist() == [stride] * 31


@pytest.mark.parametrize(
    ("stride", "offset", "sectors", "ideal"),
    [(4, 0, 4, 4), (4, 4, 5, 4), (8, 0, 8, 4), (128, 0, 32, 4), (0, 0, 1, 1)],
)
def test_global_sectors(stride, offset, sectors, ideal):
    row = counted(f"mad.wide.u32 %rd1, %i, {stride}, %out;", f"ld.global.u32 %r1, [%rd1+{offset}];")
    assert (row.global_requests, row.global_sectors, row.global_ideal) == (
        6,
        6 * sectors,
        6 * ideal,
    )


def test_divergence_counts_only_the_warp_that_parts():
    row = counted(
        "setp.ge.u32 %p1, %t, 40; @%p1 bra E;", "add.u32 %r1, %t, 1; add.u32 %r1, %r1, 1; E:"
    )
    assert (row.instructions, row.thread_instructions, row.divergent) == (
        3 * 2 * 2,
        3 * 40 * 2,
        3 * 2,
    )


def test_lanes_meet_again_however_the_blocks_are_laid_out():
    text = kernel("""mov.u32 %r1, 0; bra HEAD;
JOIN: add.u32 %r1, %r1, 1;
setp.lt.u32 %p2, %r1, 5; @%p2 bra HEAD; bra AFTER;
AFTER: st.global.u32 [%out4], %r2; ret;
COLD: add.u32 %r2, %r2, 1; bra JOIN;
HEAD: setp.lt.u32 %p1, %t, %r1; @%p1 bra COLD; bra JOIN;""")
    out = np.zeros(32, "u4")
    rows = {row.line: row for row in run_ptx(text, out).counters}
    join, cold = (rows[line_of(text, label)] for label in ("JOIN:", "COLD:"))
    assert (join.instructions, join.divergent, cold.instructions, cold.divergent) == (5, 0, 8, 8)
    assert out[:5].tolist() == [4, 3, 2, 1, 0]
