"""Real runs on lavapipe."""

import io

import numpy as np
import pytest

from explorer import (
    Argument,
    Bundle,
    DeviceError,
    InputError,
    compile_step,
    read_launch,
    run_bundle,
)
from tests.support import DATA, SAMPLES, compiled, devices, need_lavapipe, sampled, traced


@pytest.fixture(autouse=True, scope="module")
def lavapipe():
    need_lavapipe()


def npy(values):
    np.save(data := io.BytesIO(), values)
    return data.getvalue()


def test_the_8x8x8_gemm_matches_numpy():
    a, b = np.random.default_rng(1).uniform(-1, 1, (2, 64, 64)).astype("f2")
    source = SAMPLES["coopmatrix_gemm_8"].source
    launch = read_launch(source).with_argument(Argument("a", "file", npy=npy(a)))
    launch = launch.with_argument(Argument("b", "file", npy=npy(np.asfortranarray(b))))
    result = run_bundle(compiled(source, "canonicalize", launch=launch).bundle)
    (c,) = result.outputs
    np.testing.assert_allclose(c.values, a.astype("f4") @ b.astype("f4"), atol=1e-4)
    assert c.check.matches
    assert not result.device.is_gpu
    assert "a CPU, not a GPU" in str(result.device)
    assert 0 < result.timing.quartiles_us[0] <= result.timing.median_us


@pytest.mark.parametrize("name", ["spirv_scalar_folds", "pass_tour"])
@pytest.mark.parametrize("step", [0, -1])
def test_samples_check_themselves_before_and_after(name, step):
    trace = traced(SAMPLES[name].source, SAMPLES[name].pipeline)
    (output,) = run_bundle(compile_step(trace, step).bundle).outputs
    assert output.check.matches


@pytest.mark.parametrize("name", ["subgroup_mma", "coopmatrix_gemm_blocked"])
def test_the_16x16_samples_are_right_when_scaled_to_8x8(name):
    source = (
        SAMPLES[name]
        .source.replace("16x16x", "8x8x")
        .replace("[32, 1, 1]", "[8, 1, 1]")
        .replace("= 16 : index", "= 8 : index")
    )
    for size in (16, 32, 48):
        source = source.replace(f"Constant {size} :", f"Constant {size // 2} :")
    source = (
        source.replace('"LocalSize", 128', '"LocalSize", 32')
        .replace("1024", "128")
        .replace("n/128", "n/64")
    )
    (output,) = run_bundle(compiled(source, SAMPLES[name].pipeline).bundle).outputs
    assert output.check.matches


def test_a_frozen_bundle_of_format_1_runs():
    (output,) = run_bundle(Bundle.from_bytes((DATA / "format1-scalar.bundle").read_bytes())).outputs
    np.testing.assert_array_equal(output.values, np.arange(64, 0, -1) * 20 + 107)


def test_an_unlisted_shape_is_refused():
    if any(device.is_gpu for device in devices("vulkan")):
        pytest.skip("a GPU may list the shape")
    with pytest.raises(
        DeviceError, match=r"does not list the matrix shape 16x16x16.*it lists 8x8x8"
    ):
        run_bundle(compiled(SAMPLES["coopmatrix_gemm_16"].source).bundle, "vulkan")


def test_a_grid_past_the_devices_limit_is_refused():
    source = SAMPLES["spirv_scalar_folds"].source.replace("grid=64", "grid=1x100000")
    with pytest.raises(DeviceError, match="allows a grid"):
        run_bundle(compiled(source).bundle, "vulkan")


def test_a_kernel_that_runs_too_long_is_ended(monkeypatch):
    from explorer.workers import pool

    receive = pool._Watch.receive

    def impatient(self, activity):
        is_kernel = activity.label == "waiting for the kernel"
        return receive(self, pool.Activity(activity.label, 1) if is_kernel else activity)

    monkeypatch.setattr(pool._Watch, "receive", impatient)
    source = SAMPLES["coopmatrix_gemm_8"].source.replace("{n/8}", "60000")
    with pytest.raises(DeviceError, match=r"did not finish .* endless loop or wait"):
        run_bundle(compiled(source).bundle)


def test_without_a_driver_the_message_says_how_to_get_one(monkeypatch):
    monkeypatch.setenv("VK_DRIVER_FILES", "/nonexistent")
    with pytest.raises(DeviceError, match="mesa-lavapipe"):
        run_bundle(compiled(SAMPLES["spirv_scalar_folds"].source).bundle, "vulkan")


@pytest.mark.parametrize("name", sampled((name for name in SAMPLES if name.startswith("fold_")), 3))
def test_each_fold_sample_folds_its_op_and_keeps_its_result(name):
    sample = SAMPLES[name]
    trace = traced(sample.source, sample.pipeline)
    op = sample.title.split()[3]
    assert sum(step.summary.startswith((f"{op}:", "equal constants")) for step in trace.steps) >= 2
    for step in (0, -1):
        assert run_bundle(compile_step(trace, step).bundle).outputs[0].check.matches


@pytest.mark.parametrize("storage", ["PushConstant", "Uniform"])
def test_the_members_of_a_block_are_parameters(storage):
    source = SAMPLES["spirv_scalar_folds"].source.replace(
        "(i32 [0]), Block>, Push", "(vector<2xf32> [0], i32 [12]), Block>, Push"
    )
    source = source.replace("%pc[%c0]", "%pc[%c1]").replace(
        "    %c2 =", "    %c1 = spirv.Constant 1 : i32\n    %c2 ="
    )
    source = (
        source.replace("@bias: 7", "@bias_1: 7")
        .replace("+ bias +", "+ bias_1 +")
        .replace("PushConstant", storage)
    )
    if storage == "Uniform":
        source = source.replace("GlobalVariable @bias", "GlobalVariable @bias bind(1, 0)")
    assert run_bundle(compiled(source).bundle).outputs[0].check.matches


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("spirv_scalar_folds", " bind(0, 1)", "", "no bind"),
        ("spirv_scalar_folds", "spirv.ExecutionMode", "//", "LocalSize"),
        ("pass_tour", "f32", "f16", "f16, which became f32"),
    ],
)
def test_what_would_be_launched_wrongly_is_refused(name, old, new, words):
    with pytest.raises(InputError, match=words):
        run_bundle(compiled(SAMPLES[name].source.replace(old, new)).bundle)
