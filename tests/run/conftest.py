import re
import subprocess
from pathlib import Path

import pytest

from explorer import run_bundle
from tests.support import program


@pytest.fixture(scope="session")
def fake_library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fake")
    source = Path(__file__).with_name("fake_cuda.c")
    subprocess.run(
        [program("gcc"), "-shared", "-fPIC", "-o", folder / "libcuda.so.1", source], check=True
    )
    return folder


@pytest.fixture
def fake_cuda(fake_library, tmp_path, monkeypatch):
    """Runs a bundle against the stand-in driver. Gives the result and the driver's log."""

    def run(bundle, sm=90, fault=0):
        words = len(re.findall(r"^\s*\.param .*_param_\d+", bundle.code.decode(), re.MULTILINE))
        log = tmp_path / "log"
        log.write_text("")
        settings = {"FAKE_SM": sm, "FAKE_FAULT": fault, "FAKE_WORDS": words, "FAKE_LOG": log}
        for name, value in (settings | {"LD_LIBRARY_PATH": fake_library}).items():
            monkeypatch.setenv(name, str(value))
        return run_bundle(bundle), log.read_text().splitlines()

    return run
