import csv
import json

import pytest

from explorer import InputError, lint, run_bundle
from tests.support import DATA, SAMPLES, command, compiled, devices, need_lavapipe, shared

COPY = SAMPLES["tma_copy"].source
EXPECT = "nvgpu.mbarrier.arrive.expect_tx %bar[%c0], %bytes : !bar"
LOAD = "nvgpu.tma.async.load %src[%col, %row], %bar[%c0] to %tile : !map, !bar -> !tile"


def severities(source, **options):
    return [one.severity for one in lint(source, **options)]


def test_lint_agrees_with_every_verdict_of_the_driver():
    rows = list(csv.DictReader(shared("hardware/tensor-map-verdicts.csv").read_text().splitlines()))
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
    assert len(results) == 1000
    assert [
        "no" if any(f["severity"] == "error" for f in one["findings"]) else "yes" for one in results
    ] == [row["accepted"] for row in rows]
    assert {one["error"][:52] for one in results if "error" in one} <= {
        "the tensor map descriptor must have dimensions betwe"
    }


@pytest.mark.parametrize("name", SAMPLES)
def test_the_samples_are_clean(name):
    assert lint(SAMPLES[name].source) == ()


def test_a_box_that_disagrees_with_its_type_after_folding():
    done = command("lint", DATA / "tma-box-disagrees-with-type.mlir")
    assert done.returncode == 1
    assert [line.split(": error: ")[1].split(";")[0] for line in done.stderr.splitlines()] == [
        "the box is 300x3, but the descriptor's type says 16x32",
        "the box has a size of 300",
        "the box row is 6 bytes",
    ]
    assert ":7:8: error" in done.stderr


def test_the_launchs_tensor_is_checked():
    (finding,) = lint(COPY.replace("random 256x512", "random 256x201"))
    assert "the tensor's row is 804 bytes" in finding.message


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        ("%c4 = arith.constant 4", "%c4 = arith.constant 8", ["error"]),
        ("%c4 = arith.constant 4", "%c4 = arith.constant 2", ["warning"]),
        (LOAD, f"{LOAD}\n{LOAD}", ["warning"]),
        (LOAD, "", ["error"]),
        (EXPECT, f"{EXPECT}\n}}\nscf.if %leader {{", []),
        (LOAD, f"scf.for %k = %c0 to %c4 step %c1 {{\n{LOAD}\n}}", ["warning"]),
        (LOAD, LOAD + "\n" + EXPECT.replace("%bytes", "%bytes, predicate = %false"), []),
        (LOAD, LOAD.replace("to %tile", "to %tile, predicate = %false"), ["error"]),
        (
            EXPECT,
            EXPECT.replace("%bytes", "%ticks")
            + "\n}\n%odd = arith.cmpi eq, %tid, %c1 : index\nscf.if %odd {",
            ["error"],
        ),
        # Nothing is provable in these.
        (LOAD, f"scf.for %k = %c0 to %bx step %c1 {{\n{LOAD}\n}}", []),
        (EXPECT, EXPECT.replace("%bytes", "%bx"), []),
        (LOAD, '"test.copy"(%bar) : (!bar) -> ()', []),
        (LOAD, LOAD.replace("%bar[%c0]", "%bar[%bx]"), []),
    ],
)
def test_expected_bytes(old, new, found):
    assert severities(COPY.replace(old, new)) == found


def test_bytes_are_not_guessed_for_elements_below_a_byte():
    source = SAMPLES["tma_static_box"].source
    assert severities(source.replace("f32", "i8").replace("swizzle_128b", "none")) == ["error"]
    assert severities(source.replace("f32", "i4").replace("swizzle_128b", "none")) == []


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
    assert {name: one for name, one in found.items() if one} == {
        "tma_load_128x64_swizzle128b.mlir": ["warning"]
    }


def test_a_shape_that_the_device_does_not_list():
    need_lavapipe()
    assert severities(SAMPLES["nv_matrices"].source, device="vulkan") == []
    if not any(device.is_gpu for device in devices("vulkan")):
        source = SAMPLES["coopmatrix_gemm_16"].source
        (finding,) = lint(source, device="vulkan")
        assert "MulAdd" in source.split("\n")[finding.line - 1]
