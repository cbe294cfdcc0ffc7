import subprocess
from pathlib import Path

import pytest

from explorer import run_bundle
from tests.support import program


@pytest.fixture(scope="session")
def fake_library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fake")
    source = Path(__file__).with_name("fake_cuda.c")
    flags = "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-o", folder / "libcuda.so.1"
    subprocess.run([program("gcc"), *flags, source, "-ldl"], check=True)
    return folder


@pytest.fixture
def fake_driver(fake_library, tmp_path, monkeypatch):
    """Puts the stand-in driver in the way of new processes, with a queue of this test's own."""
    (tmp_path / "queue").mkdir()
    settings = {
        "LD_LIBRARY_PATH": str(fake_library),
        "FAKE_DRIVER": "12030",  # the oldest that the docs name
        "FAKE_SM": "90",
        "FAKE_LOG": str(tmp_path / "log"),
        "FAKE_HOLD": str(tmp_path / "hold"),
        "IR_EXPLORER_QUEUE_DIR": str(tmp_path / "queue"),
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    return settings


@pytest.fixture
def running_kernels(fake_driver, monkeypatch):
    """With this, the stand-in driver runs each kernel's PTX."""
    monkeypatch.setenv("FAKE_KERNELS", str(Path(__file__).with_name("fake_kernels.py")))


@pytest.fixture
def fake_cuda(fake_driver, monkeypatch):
    """Runs a bundle against the stand-in driver. Gives the result and the driver's log."""

    def run(bundle, sm=90, fault=0, driver=12030, device="cuda"):
        log = Path(fake_driver["FAKE_LOG"])
        log.write_text("")
        for name, value in {"FAKE_SM": sm, "FAKE_FAULT": fault, "FAKE_DRIVER": driver}.items():
            monkeypatch.setenv(name, str(value))
        return run_bundle(bundle, device), log.read_text().splitlines()

    return run
