"""Before against after, figures, sweeps and CSV."""

import csv
import io
import json
from dataclasses import replace

import numpy as np
import pytest

from explorer import Argument, Bundle, InputError, compile_step, run_bundle
from explorer.kernels.kernel import Resources
from explorer.run import report
from explorer.run.client import compare_bundles, sweep_bundle
from explorer.run.expect import product_flops
from explorer.run.result import Device, Result, Timing
from tests.run.machines import fake_bundle
from tests.support import SAMPLES, command, compiled, need_lavapipe, traced

GEMM = SAMPLES["coopmatrix_gemm_8"].source
SCALAR = SAMPLES["spirv_scalar_folds"].source


@pytest.mark.parametrize(
    ("before", "after", "summary"),
    [
        ("// us 20", "// us 10", "after is 1.99 times as fast as before"),
        ("// us 10", "// us 10.1", "no measurable difference"),
        ("", "", "both compile to the same machine code: the same PTX"),
    ],
)
def test_verdicts(fake_driver, before, after, summary):
    found = compare_bundles(fake_bundle(before), fake_bundle(after))
    assert found.summary == summary
    assert len(found.before.timing.samples_us) == len(found.after.timing.samples_us) == 60


def test_the_same_code_with_another_launch_is_timed(fake_driver):
    bundle = fake_bundle()
    found = compare_bundles(replace(bundle, launch=replace(bundle.launch, grid=(1, 1, 1))), bundle)
    assert (found.verdict, found.same_code) == ("no difference", "PTX")
    assert "launches differ" in report.caveat(found)


def test_different_ptx_can_be_the_same_sass(fake_driver):
    trace = traced(SAMPLES["tma_static_box"].source, SAMPLES["tma_static_box"].pipeline)
    before, after = (compile_step(trace, step, sass=True).bundle for step in (0, -1))
    assert before.code != after.code
    found = compare_bundles(Bundle.from_bytes(before.to_bytes()), after)
    assert "same machine code: the same SASS, from nvJitLink" in found.summary


@pytest.mark.parametrize(
    ("local", "assembled", "spills"),
    [(0, None, 0), (64, None, None), (64, (32, 0, 64, 48), 48), (64, (40, 0, 64, 48), None)],
)
def test_spills_are_given_only_where_known(fake_driver, local, assembled, spills):
    bundle = replace(
        fake_bundle(f"// local {local}"), resources=assembled and Resources("x", *assembled)
    )
    found = run_bundle(bundle).resources
    assert (found.registers, found.shared_bytes, found.local_bytes) == (32, 768, local)
    assert found.spill_bytes == spills


def test_two_steps_on_the_command_line(tmp_path):
    need_lavapipe()
    flags = ["--against", 0, "--size", "n=16", "--json", "--csv", tmp_path / "t.csv"]
    done = command("run", "samples/coopmatrix_gemm_8.mlir", *flags)
    after = json.loads(done.stdout)
    found = after["comparison"]
    assert (done.returncode, found["outputs_agree"], found["same_code"]) == (0, True, None)
    assert found["before"]["outputs"]["c"]["values"] == after["outputs"]["c"]["values"]
    assert (after["work"]["flops"], after["work"]["bytes"]) == (2 * 16**3, 16 * 16 * (2 + 2 + 4))
    assert after["tflops"] == pytest.approx(2 * 16**3 / after["timing"]["median_us"] / 1e6)
    assert after["resources"] is None
    rows = list(csv.DictReader(io.StringIO((tmp_path / "t.csv").read_text())))
    times = [float(row["time_us"]) for row in rows if row["run"].startswith("after")]
    assert times == after["timing"]["samples_us"]


def test_a_changed_output_is_caught_and_earns_no_rate(tmp_path):
    need_lavapipe()
    (tmp_path / "b").write_bytes(
        compiled(GEMM.replace("Constant 0.0", "Constant 1.0")).bundle.to_bytes()
    )
    done = command("run", "samples/coopmatrix_gemm_8.mlir", "--against", tmp_path / "b")
    assert done.returncode == 1
    assert "c differs in 4096 values (largest difference 1)" in done.stdout
    assert next(line for line in done.stdout.splitlines() if "TFLOP/s" in line).split()[1] == "?"


def test_both_get_the_inputs_of_after_under_any_names():
    need_lavapipe()
    before = compiled(GEMM.replace("@a", "@left").replace("= a @", "= left @")).bundle
    after = compiled(GEMM.replace("@a: random", "@a: 2")).bundle
    found = compare_bundles(before, after)
    assert list(map(str, found.outputs)) == ["c is identical"]
    with pytest.raises(InputError, match="4096 values of f16 before and 64 values of f16 after"):
        compare_bundles(before, replace(after, launch=after.launch.resized({"n": 8})))
    with pytest.raises(InputError, match="different ways"):
        compare_bundles(fake_bundle(), after)


def test_a_sweep_checks_each_size_and_outlives_one_that_fails():
    need_lavapipe()
    done = command("run", "samples/coopmatrix_gemm_8.mlir", "--sweep", "n=16,8,80000", "--json")
    small, larger, huge = map(json.loads, done.stdout.splitlines())
    assert [point["size"] for point in (small, larger, huge)] == [{"n": 8}, {"n": 16}, {"n": 80000}]
    assert [point["outputs"]["c"]["matches"] for point in (small, larger)] == [True, True]
    assert (done.returncode, "the limit is 1 GiB" in huge["error"]) == (3, True)


def test_a_sweep_is_refused_before_it_starts():
    bundle = compiled(GEMM).bundle
    with pytest.raises(InputError, match="12 is no multiple of 8"):
        sweep_bundle(bundle, "n", [12, 20])
    with pytest.raises(InputError, match="name one with `// size"):
        sweep_bundle(compiled(SCALAR).bundle, "n")
    by_hand = replace(bundle, launch=bundle.launch.with_argument(Argument("N", "value", (), 8)))
    with pytest.raises(InputError, match="the value of N was set by hand"):
        sweep_bundle(by_hand, "n")


def test_a_size_that_does_not_divide_spoils_no_other():
    need_lavapipe()
    points = sweep_bundle(compiled(GEMM).bundle, "n", [16, 20, 32])
    assert [point.matches for point in points] == [True, None, True]
    assert "20 is no multiple of 8" in points[1].error
    done = command("run", "-", "--sweep", "n=12,16", text=GEMM)
    assert "matches" in done.stdout
    assert done.returncode and "at n = 12: " in done.stderr


def test_flops_are_counted_from_shapes():
    inputs = {
        "a": np.ones((5, 3, 4)),
        "b": np.ones((7, 4)),
        "v": np.ones(7),
        "i": np.ones((2, 2), int),
    }
    assert product_flops("(a @ b.T + 1) @ v", inputs) == 2 * 5 * 3 * 4 * 7 + 2 * 5 * 3 * 7
    assert product_flops("i @ i", inputs) == product_flops("a + 1", inputs) == 0


def test_a_size_too_large_to_check_says_so(fake_driver):
    source = SAMPLES["wgmma_gemm"].source.replace("random", "zeros")
    small, large = sweep_bundle(compiled(source).bundle, "n", [256, 5376])
    assert (report.checked(small), report.checked(large)) == ("matches", "not checked")


def test_text_in_csv_is_no_formula():
    bundle = fake_bundle()
    bundle = replace(bundle, kernel=replace(bundle.kernel, name='=1+1,"x"'))
    result = Result(Device("cuda", "GPU", True), (), Timing((1.5,), "m"))
    _, row = csv.reader(io.StringIO(report.runs_csv({" @file": (bundle, result)})))
    assert row == ['\'=1+1,"x"', "GPU", "' @file", "", "1", "1.5", "m"]
