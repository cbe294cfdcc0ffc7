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


@pytest.fixture
def pip(tmp_path):
    def run(*words):
        line = [sys.executable, "-m", "pip", "-q", *map(str, words)]
        subprocess.run(line, check=True, cwd=tmp_path, timeout=300)

    return run


@pytest.fixture
def install(pip, tmp_path):
    """Installs a package in a new environment. Gives its command and its folder."""

    def run(package):
        venv.create(home := tmp_path / "home")
        # Borrow the large dependencies. A folder named in a .pth file brings no editable install.
        site = next(home.glob("lib/*/site-packages"))
        (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        python = home / "bin" / "python"
        pip("--python", python, "install", "--no-deps", "--ignore-installed", package)
        return home / "bin" / "ir-explorer", site / "explorer"

    return run


def test_a_wheel_serves_a_file_and_its_own_samples(pip, install, blank_page, tmp_path):
    pip("wheel", "--no-deps", ROOT)
    command, folder = install(next(tmp_path.glob("*.whl")))
    assert (folder / "_shipped" / "app.py").exists()
    (tmp_path / "mine.mlir").write_text(SOURCE)
    with served([command, "mine.mlir", "--no-browser", "--port"], cwd=tmp_path) as (address, _):
        blank_page.goto(address)
        expect(blank_page.locator(".lines")).to_contain_text("@mine")
        choose_sample(blank_page, SAMPLES["mma_sync"])
        expect(blank_page.get_by_label("MLIR source")).to_have_value(SAMPLES["mma_sync"].source)
        expect(blank_page.locator(".drawing:not(.stale) svg")).to_contain_text("@mma_sync")


def test_an_install_from_git_has_every_file_and_works(install, tmp_path):
    listing = [
        program("git"),
        "ls-tree",
        "-r",
        "--name-only",
        "HEAD",
        "explorer",
        "samples",
        "app.py",
    ]
    names = subprocess.check_output(listing, cwd=ROOT, text=True).splitlines()
    command, folder = install(f"git+{ROOT.as_uri()}")
    homes = {
        name: folder.parent if name.startswith("explorer/") else folder / "_shipped"
        for name in names
    }
    assert "app.py" in homes
    assert [name for name, home in homes.items() if not (home / name).exists()] == []
    assert SOURCE in subprocess.check_output(
        [command, "opt", "-"], input=SOURCE, text=True, cwd=tmp_path, timeout=120
    )
