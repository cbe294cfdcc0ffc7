import csv
import json

import pytest

from explorer import InputError, lint, run_bundle
from tests.support import SAMPLES, command, compiled, devices, need_lavapipe, sampled, shared

COPY = SAMPLES["tma_copy"].source


def severities(source, **options):
    return [finding.severity for finding in lint(source, **options)]


def test_lint_agrees_with_every_verdict_of_the_driver():
    rows = list(csv.DictReader(shared("hardware/tensor-map-verdicts.csv").read_text().splitlines()))
    assert len(rows) == 1000
    rows = sampled(rows, 4)
    cases = [
        "func.func @f(%t: memref<{tensor}x{element}>) {{\n%u = memref.cast %t : memref<{tensor}x{element}> to memref<*x{element}>\n"
        "%d = nvgpu.tma.create.descriptor %u box[{sizes}] : memref<*x{element}> -> <tensor = memref<{box}x{element}, 3>, "
        "swizzle = {swizzle}, l2promo = none, oob = {oob}, interleave = {interleave}>\nreturn\n}}".format(
            **row, sizes=row["box"].replace("x", ", ")
        )
        for row in rows
    ]
    done = command("lint", "-", "--split-input-file", "--json", text="\n// -----\n".join(cases))
    results = [json.loads(line) for line in done.stdout.splitlines()]
    assert [
        "no" if any(f["severity"] == "error" for f in case["findings"]) else "yes"
        for case in results
    ] == [row["accepted"] for row in rows]
    assert {case["error"][:52] for case in results if "error" in case} <= {
        "the tensor map descriptor must have dimensions betwe"
    }


@pytest.mark.parametrize("name", SAMPLES)
def test_the_samples_are_clean(name):
    assert lint(SAMPLES[name].source) == ()


def test_run_refuses_a_kernel_that_would_hang():
    with pytest.raises(InputError, match=r"waits for 16384 bytes.*bring 8192"):
        run_bundle(
            compiled(COPY.replace("%c4 = arith.constant 4", "%c4 = arith.constant 8")).bundle,
            "cuda",
        )


def test_one_of_upstreams_programs_expects_too_little():
    found = {
        path.name: severities(path.read_text())
        for path in shared("upstream/llvm-21/Integration").rglob("*.mlir")
    }
    assert {name: marks for name, marks in found.items() if marks} == {
        "tma_load_128x64_swizzle128b.mlir": ["warning"]
    }


def test_a_shape_that_the_device_does_not_list():
    need_lavapipe()
    assert severities(SAMPLES["nv_matrices"].source, device="vulkan") == []
    if not any(device.is_gpu for device in devices("vulkan")):
        source = SAMPLES["coopmatrix_gemm_16"].source
        (finding,) = lint(source, device="vulkan")
        assert "MulAdd" in source.split("\n")[finding.line - 1]
