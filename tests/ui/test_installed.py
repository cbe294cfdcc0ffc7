"""The package as users install it, away from the clone."""

import subprocess
import sys
import sysconfig
import venv

import pytest
from playwright.sync_api import expect

from benchmarks.browser import served
from tests.support import ROOT, SAMPLES, program


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_the_installed_command_serves_the_app_and_its_samples(way, blank_page, tmp_path):
    def pip(*words):
        subprocess.run(
            [sys.executable, "-m", "pip", "-q", *map(str, words)], check=True, cwd=tmp_path
        )

    venv.create(home := tmp_path / "home")
    # Borrow the large dependencies. A folder named in a .pth file brings no editable install along.
    site = next(home.glob("lib/*/site-packages"))
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    if way == "wheel":
        pip("wheel", "--no-deps", ROOT)
        package = next(tmp_path.glob("*.whl"))
    else:
        program("git")
        package = f"git+{ROOT.as_uri()}"
    pip("--python", home / "bin" / "python", "install", "--no-deps", "--ignore-installed", package)
    assert (site / "explorer" / "_shipped" / "app.py").exists()
    with served([home / "bin" / "ir-explorer", "--no-browser", "--port"], cwd=tmp_path) as (
        address,
        _,
    ):
        blank_page.goto(address)
        expect(blank_page.locator(".drawing:not(.stale) svg")).to_be_visible()
        blank_page.get_by_role("combobox", name="Sample").click()
        blank_page.get_by_role("option", name="mma.sync").click()
        expect(blank_page.get_by_label("MLIR source")).to_have_value(SAMPLES["mma_sync"].source)


def test_a_file_on_the_command_line_is_the_first_screen(blank_page, tmp_path):
    (tmp_path / "mine.mlir").write_text("func.func private @mine()\n")
    with served(
        [sys.executable, "-m", "explorer", tmp_path / "mine.mlir", "--no-browser", "--port"],
        cwd=ROOT,
    ) as (address, _):
        blank_page.goto(address)
        expect(blank_page.locator(".lines")).to_contain_text("@mine")
