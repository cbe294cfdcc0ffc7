"""PTX from Triton, which is right on hardware, and idioms of its."""

import numpy as np
import pytest

from explorer import ptx_bundle, run_bundle
from tests.ptx.running import run_ptx
from tests.support import SHARED, shared

HEAD = ".version 8.3\n.target sm_90a\n.address_size 64\n"
REGISTERS = ".reg .b32 %r<9>; .reg .b64 %rd<9>;"
FILES = sorted(path.name for path in SHARED.glob("ptx/*.ptx"))


@pytest.mark.parametrize("name", FILES or ["mma-f16.ptx"])
def test_a_file_matches_its_expectation_with_no_warning(name):
    result = run_bundle(ptx_bundle(shared(f"ptx/{name}").read_text()), "cpu")
    assert [output.check.matches for output in result.outputs] == [True]
    assert (result.ran, result.warnings) == ("ptx", ())


def test_a_parameters_address_may_have_32_bits():
    text = f"""{HEAD}.entry k(.param .u64 out, .param .align 8 .b8 pair[8]) {{ {REGISTERS}
      mov.b32 %r0, pair;
      ld.param.b32 %r1, [%r0+4];
      cvt.u64.u32 %rd0, %r0;
      cvta.param.u64 %rd0, %rd0;
      ld.b32 %r2, [%rd0];
      ld.param.b64 %rd1, [out];
      st.global.v2.b32 [%rd1], {{%r1, %r2}};
    }}"""
    run_ptx(text, out := np.zeros(2, "u4"), np.uint64(7 << 32 | 5), block=1)
    assert out.tolist() == [7, 5]


def butterfly(first_step):
    steps = "".join(
        f"shfl.sync.bfly.b32 %r4, %r3, {lanes}, 31, -1; add.f32 %r3, %r3, %r4;\n"
        for lanes in (2, 4, 8, 16)
    )
    return f"""// launch: grid=128 block=32
// arg %X: random 128x32xf32
// arg %Y: zeros 128xf32
// expect: Y = sum(X * X, 1)
{HEAD}.entry k(.param .u64 X, .param .u64 Y) {{ {REGISTERS}
  ld.param.b64 %rd0, [X]; ld.param.b64 %rd1, [Y];
  mov.u32 %r0, %ctaid.x; mov.u32 %r1, %tid.x;
  mad.wide.u32 %rd1, %r0, 4, %rd1;
  mad.wide.u32 %rd0, %r0, 128, %rd0; mad.wide.u32 %rd0, %r1, 4, %rd0;
  ld.global.f32 %r2, [%rd0];
  mul.f32 %r3, %r2, %r2;
  shfl.sync.bfly.b32 %r4, %r3, 1, 31, -1;
  {first_step}
  {steps}
  st.global.f32 [%rd1], %r3;
}}"""


def test_totals_that_differ_only_by_a_fused_product_are_no_race():
    result = run_bundle(ptx_bundle(butterfly("fma.rn.f32 %r3, %r2, %r2, %r4;")), "cpu")
    assert (result.warnings, result.outputs[0].check.matches) == ((), True)
    assert "fused products round it differently" in result.notes[0]


def test_totals_that_differ_by_more_are_a_race():
    result = run_bundle(ptx_bundle(butterfly("fma.rn.f32 %r3, %r2, %r3, %r4;")), "cpu")
    assert [warning.kind for warning in result.warnings] == ["race"]


def test_the_halves_of_a_warp_may_meet_at_two_shuffles():
    text = f"""{HEAD}.entry k(.param .u64 out) {{ {REGISTERS} .reg .pred %p;
      mov.u32 %r0, %tid.x; and.b32 %r1, %r0, 1; setp.eq.u32 %p, %r1, 1;
      ld.param.b64 %rd0, [out]; mad.wide.u32 %rd0, %r0, 4, %rd0;
      @%p bra odd;
      add.u32 %r2, %r0, 100; shfl.sync.bfly.b32 %r3, %r2, 1, 31, -1; st.b32 [%rd0], %r3; ret;
    odd:
      shfl.sync.bfly.b32 %r4, %r0, 3, 31, -1; st.b32 [%rd0], %r4;
    }}"""
    assert run_ptx(text, out := np.zeros(64, "u4"), block=64).warnings == ()
    assert out.tolist() == [100 + (t ^ 3) if t % 2 else t ^ 1 for t in range(64)]
