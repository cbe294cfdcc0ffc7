"""Engines, rules, comparing and exporting, on the real page."""

import re
import sys

import pytest
from playwright.sync_api import expect

from benchmarks.browser import served
from tests.analysis.test_compare import SOURCE
from tests.engine.test_builds import SELF_SUBTRACT
from tests.rules.test_user import EXAMPLES, TIMES_EIGHT
from tests.support import DATA, ROOT, program
from tests.ui.conftest import tidy
from tests.ui.driving import downloaded, open_view, pasted, settled, type_pipeline
from tests.ui.views import field, fill, view_of


@pytest.fixture(scope="module")
def rules(tmp_path_factory):
    (file := tmp_path_factory.mktemp("rules") / "shift.py").write_text(EXAMPLES[0])
    return file


@pytest.fixture(scope="module")
def address(rules):
    tools = "--rules", rules, "--mlir-opt", "built-in", "--mlir-opt", program("mlir-opt-16")
    line = sys.executable, "-m", "explorer", *tools, "--no-browser", "--port"
    with served(line, cwd=ROOT) as (address, _):
        yield address


@pytest.fixture
def own_page(shared_page):
    """As `tidied_page`, whose first step the user's rule would change."""
    tidy(shared_page, "fold_iadd")
    return shared_page


def test_a_pattern_is_switched_off_and_on(own_page):
    page, switch = own_page, own_page.get_by_role("button", name="Switch it off")
    pasted(page, SOURCE, "x + 0 -> x")
    expect(switch).to_have_count(0)  # MLIR can switch off patterns only
    pasted(page, re.sub(r".*%zero.*\n", "", SOURCE).replace("%a,", "%x,"), "x + 4")
    switch.click()
    settled(page)
    expect(page.locator(".summary")).not_to_contain_text("x + 4")
    page.get_by_role("button", name=re.compile("AddIAddConstant back on")).click()
    expect(page.locator(".tree")).to_contain_text("x + 4")


def test_a_users_rule_is_stepped_reloaded_and_switched_off(own_page, rules):
    page = own_page
    pasted(page, TIMES_EIGHT, "your rule at shift.py:4")
    rules.write_text(EXAMPLES[0].replace("x * 2^n", "x times 2^n"))
    page.get_by_role("button", name="Reload shift.py").click()
    expect(page.locator(".summary")).to_contain_text("x times 2^n")
    page.get_by_role("button", name="Switch it off").click()
    expect(page.get_by_role("button", name="multiply-to-shift back on")).to_be_visible()
    expect(page.locator(".summary")).not_to_contain_text("your rule")
    type_pipeline(page, "cse")
    page.get_by_role("button", name="are off. Add them").click()
    expect(page.locator(".tree")).to_contain_text("your rule")


def test_engines_and_pipelines_are_compared(own_page):
    page, view = own_page, view_of(own_page)
    pasted(page, SELF_SUBTRACT, "x + 0 -> x")
    open_view(page, "Compare")
    expect(view).to_contain_text("They part at step 2, and B stops with an error.")
    expect(view).to_contain_text("In B, coopmatrix-fold is left out")
    expect(view.locator(".notice.error")).to_contain_text("crashed (SIGSEGV) on spirv.ISub")
    fill(page, "B: the pipeline", "sccp")
    expect(view).to_contain_text("They part at step 1")
    expect(view).not_to_contain_text("In B, ")
    expect(field(page, "B: the pipeline")).to_be_focused()


def test_another_engine_brings_its_passes(own_page):
    page, line = own_page, own_page.locator(".st-key-command")
    pasted(page, SOURCE, "x + 0 -> x")
    open_view(page, "Test")
    expect(line).to_contain_text("mlir-opt input.mlir --canonicalize")
    engines = page.get_by_label("Engine", exact=True)
    engines.select_option(engines.locator("option", has_text="mlir-opt-16").inner_text())
    expect(line).to_contain_text("mlir-opt-16 input.mlir")
    expect(page.locator(".tree")).to_contain_text("left out")
    type_pipeline(page, "sccp,cse")
    expect(line).to_contain_text("--sccp")


def test_a_wrong_rewrite_is_exported(own_page):
    page = own_page
    pasted(page, (DATA / "iaddcarry-plus-zero.mlir").read_text(), "IAddCarry")
    open_view(page, "Test")
    expect(page.get_by_role("button", name="Export step 1")).to_be_visible()
    page.get_by_role("button", name="Export the first wrong step (1)").click()
    test = downloaded(page, "Download the test").decode()
    assert test.startswith("// RUN: mlir-opt %s --canonicalize | FileCheck %s")
    assert "// Counterexample: in @wide_add with %n = " in test
