"""Every GPU sample, through its bundle, on a real GPU."""

import pytest

from explorer import Bundle, run_bundle
from tests.support import SAMPLES, compiled, devices


@pytest.mark.parametrize(
    "name", [name for name in SAMPLES if "lavapipe" not in SAMPLES[name].title]
)
def test_a_sample_is_right_on_a_gpu(name):
    sample = SAMPLES[name]
    api = "cuda" if "nvgpu" in sample.title else "vulkan"
    wanted = "sm_90" if "sm_90a" in sample.title else "16x16x16" if "NVIDIA" in sample.title else ""
    if not any(device.is_gpu and wanted in device.details for device in devices(api)):
        pytest.skip(f"needs a {api} GPU {wanted}")
    bundle = Bundle.from_bytes(
        compiled(sample.source, sample.pipeline, allow_wrong=True).bundle.to_bytes()
    )
    result = run_bundle(bundle)
    assert result.device.is_gpu
    wanted = [] if bundle.program else ["miscompile" not in sample.title]
    assert [output.check.matches for output in result.outputs] == wanted
    assert result.reference.verdict != "differs"
    assert result.timing.median_us > 0
