"""Who may run kernels, and what a server asks of other machines."""

import pytest

from explorer import DeviceError
from explorer.run import local
from explorer.run.client import compare_bundles, find_devices, run_bundle, sweep_bundle
from explorer.run.remote import client as remote
from explorer.run.turns import FOLDER_VARIABLE, turn
from explorer.server.hosting import RUNS_VARIABLE, hosting_at
from explorer.workers.context import JobContext, Visitor
from tests.support import SAMPLES, command, compiled


@pytest.mark.parametrize("address", ["localhost", "127.0.0.1", "127.8.9.1", "::1"])
def test_loopback_is_private_unless_a_flag_says_otherwise(address, monkeypatch):
    monkeypatch.delenv(RUNS_VARIABLE, raising=False)
    assert (hosting_at(address).is_shared, hosting_at(address).device_refusal) == (False, "")
    monkeypatch.setenv(RUNS_VARIABLE, "deny")
    assert hosting_at(address).is_shared and "--no-run" in hosting_at(address).device_refusal


@pytest.mark.parametrize(
    "address", [None, "", "0.0.0.0", "::", "192.168.1.5", "lab", "127.0.0.1.example", "unix://s"]
)
def test_any_other_address_needs_the_flag(address, monkeypatch):
    monkeypatch.delenv(RUNS_VARIABLE, raising=False)
    assert "--allow-run" in hosting_at(address).device_refusal
    monkeypatch.setenv(RUNS_VARIABLE, "allow")
    assert (hosting_at(address).is_shared, hosting_at(address).device_refusal) == (True, "")


@pytest.fixture(scope="module")
def bundle():
    return compiled(SAMPLES["coopmatrix_gemm_8"].source).bundle


@pytest.fixture
def student(monkeypatch):
    """No request may get as far as a device."""
    monkeypatch.setattr(local, "REQUESTS", {})
    monkeypatch.delattr(remote, "ask")
    return lambda *call: JobContext(Visitor("runs are off")).run(*call)


@pytest.mark.parametrize("device", ["vulkan", "ssh://gpubox"])
def test_no_request_reaches_a_device(student, bundle, device):
    for call in (
        (run_bundle, bundle, device),
        (compare_bundles, bundle, bundle, device),
        (sweep_bundle, bundle, "n", None, device),
        (sweep_bundle, bundle, "n"),
        (find_devices, "vulkan", device),
    ):
        with pytest.raises(DeviceError, match="runs are off"):
            student(*call)


def test_the_cpu_reference_still_runs_and_waits_for_no_one(student, bundle, tmp_path, monkeypatch):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    with turn("cpu", "the CPU"):
        result = student(run_bundle, bundle, "auto")
    assert not result.device.is_gpu and result.timing is None
    assert [output.check.matches for output in result.outputs] == [True]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--allow-run", "--no-run"], "not both"),
        (["--memory", "lots"], "not a number of GiB"),
        (["--base-path", "a/../b"], "not a path"),
    ],
)
def test_bad_flags(flags, words):
    done = command("serve", *flags)
    assert (done.returncode, words in done.stderr) == (2, True)
