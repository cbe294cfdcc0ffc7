"""The package as users install it, away from the clone."""

import subprocess
import sys
import sysconfig
import venv

import pytest
from playwright.sync_api import expect

from benchmarks.browser import served
from tests.support import ROOT, SAMPLES, program
from tests.ui.driving import choose_sample

SOURCE = "func.func private @mine()\n"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The wheel that pip builds from git, in a new environment. Gives its command and its folder."""
    venv.create(home := tmp_path_factory.mktemp("home"))
    # Borrow the large dependencies. A folder named in a .pth file brings no editable install.
    site = next(home.glob("lib/*/site-packages"))
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    pip = sys.executable, "-m", "pip", "-q", "--python", home / "bin" / "python"
    flags = "--no-deps", "--ignore-installed", "--no-compile"
    subprocess.run(
        [*pip, "install", *flags, f"git+{ROOT.as_uri()}"], check=True, cwd=home, timeout=300
    )
    return home / "bin" / "ir-explorer", site / "explorer"


@pytest.fixture(autouse=True)
def away_from_the_clone(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)


def test_it_serves_a_file_and_its_own_samples(installed, blank_page, tmp_path):
    command, _ = installed
    (tmp_path / "mine.mlir").write_text(SOURCE)
    with served([command, "mine.mlir", "--no-browser", "--port"], cwd=tmp_path) as (address, _):
        blank_page.goto(address)
        expect(blank_page.locator(".lines")).to_contain_text("@mine")
        choose_sample(blank_page, SAMPLES["mma_sync"])
        expect(blank_page.get_by_label("MLIR source")).to_have_value(SAMPLES["mma_sync"].source)
        expect(blank_page.locator(".drawing:not(.stale) svg")).to_contain_text("@mma_sync")


def test_it_has_every_file_and_its_command_works(installed, tmp_path):
    command, folder = installed
    listing = program("git"), "ls-tree", "-r", "--name-only", "HEAD"
    names = subprocess.check_output(
        [*listing, "explorer", "samples", "lessons", "app.py"], cwd=ROOT, text=True
    ).splitlines()
    homes = {
        name: folder.parent if name.startswith("explorer/") else folder / "_shipped"
        for name in names
    }
    assert "app.py" in homes
    assert [name for name, home in homes.items() if not (home / name).exists()] == []
    assert SOURCE in subprocess.check_output(
        [command, "opt", "-"], input=SOURCE, text=True, cwd=tmp_path, timeout=120
    )
