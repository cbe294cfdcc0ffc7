"""NV matrices on a device, and in LLVM 16. Each rule's own tests are in `tests/filecheck/rules/`."""

import re
import subprocess

import pytest

from explorer import run_bundle, run_passes
from tests.support import SAMPLES, compiled, need_lavapipe, program, shared, stage

NV = SAMPLES["nv_matrices"].source


@pytest.mark.parametrize(
    "pipeline", ["", "coopmatrix-fold", "coopmatrix-nv-to-khr,coopmatrix-fold"]
)
def test_nv_keeps_its_signs_and_layout_on_a_device(pipeline):
    need_lavapipe()
    result = compiled(NV, pipeline)
    assert "<ASigned|BSigned|CSigned|ResultSigned>" in stage(result, "spirv")
    assert run_bundle(result.bundle).outputs[0].check.matches


def test_the_llvm_16_kernel_runs_at_8x8():
    need_lavapipe()
    text = shared("experiments/kernels/spirv_nv_llvm16.mlir").read_text()
    assert compiled(text).warnings == ()
    small = (
        text.replace("16x16x", "8x8x")
        .replace("Constant 16", "Constant 8")
        .replace('"LocalSize", 32', '"LocalSize", 8')
    )
    launch = "// launch:\n// arg a: random 8x8\n// arg b: random 8x8\n// arg c: zeros 8x8\n// expect: c = a @ b\n"
    assert run_bundle(compiled(launch + small).bundle).outputs[0].check.matches


def test_llvm_16_reads_the_nv_that_we_print():
    folded = run_passes(NV, "coopmatrix-fold").replace("NV.coopmatrix", "coopmatrix")
    text = re.sub(r"(spirv.AccessChain .*) -> .*", r"\1", folded)
    done = subprocess.run([program("mlir-opt-16")], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
