"""Calls that cannot be inlined: recursive ones, and those through a pointer."""

import numpy as np
import pytest

from explorer import InputError
from tests.ptx.running import run_ptx

FIBONACCI = """
.func (.param .b32 sum) fibonacci(.param .b32 n) {
  .reg .b32 a, b, c; .reg .pred p;
  ld.param.b32 a, [n]; setp.lt.u32 p, a, 2; @p bra done;
  { .param .b32 x; .param .b32 y; sub.u32 b, a, 1; st.param.b32 [x], b; call (y), fibonacci, (x); ld.param.b32 b, [y]; }
  { .param .b32 x; .param .b32 y; sub.u32 c, a, 2; st.param.b32 [x], c; call (y), fibonacci, (x); ld.param.b32 c, [y]; }
  add.u32 a, b, c;
done:
  st.param.b32 [sum], a;
}"""
TRIANGLE = """
.func triangle(.reg .b32 n, .reg .b64 total) {
  .local .b32 own; .reg .b32 a; .reg .b64 place; .reg .pred p;
  st.local.b32 [own], 0; cvta.local.u64 place, own; sub.u32 a, n, 1; setp.gt.u32 p, n, 0;
  @p call triangle, (a, place);
  ld.local.b32 a, [own]; add.u32 a, a, n; st.b32 [total], a;
}"""
POINTERS = """
.func (.reg .b32 y) twice(.reg .b32 x) { add.u32 y, x, x; }
.func (.reg .b32 y) square(.reg .b32 x) { mul.lo.u32 y, x, x; }
.func other() {}
.global .u64 table[3] = {twice, square, other};"""
THROUGH = """mov.u64 f, table; rem.u32 r, t, %d; mad.wide.u32 f, r, 8, f; ld.global.u64 f, [f];
  shape: .callprototype (.reg .b32 _) _ (.reg .b32 _); call (r), f, (t), shape; st.b32 [at], r;"""


def words(functions, body, threads):
    text = f""".version 8.3 .target sm_80 .address_size 64 {functions}
.entry k(.param .u64 out) {{ .reg .b32 t, r; .reg .b64 at, f;
  mov.u32 t, %tid.x; ld.param.u64 at, [out]; mad.wide.u32 at, t, 4, at;
  {body}
}}"""
    out = np.zeros(threads, "u4")
    assert run_ptx(text, out, block=threads).warnings == ()
    return out.tolist()


def test_each_lane_recurses_to_its_own_depth():
    body = ".param .b32 x, y; st.param.b32 [x], t; call (y), fibonacci, (x); ld.param.b32 r, [y]; st.b32 [at], r;"
    assert words(FIBONACCI, body, 11) == [0, 1, 1, 2, 3, 5, 8, 13, 21, 34, 55]


def test_each_depth_has_its_own_local_variables():
    assert words(TRIANGLE, "call triangle, (t, at);", 65) == np.arange(65).cumsum().tolist()
    with pytest.raises(InputError, match=r"nested more than 64 deep.*thread \(65,") as raised:
        words(TRIANGLE, "call triangle, (t, at);", 66)
    assert raised.value.line == 5


def test_each_lane_calls_the_function_that_its_pointer_names():
    assert words(POINTERS, THROUGH % 2, 6) == [0, 1, 4, 9, 8, 25]
    with pytest.raises(InputError, match=r"no function that takes these arguments.*thread \(2,"):
        words(POINTERS, THROUGH % 3, 6)
