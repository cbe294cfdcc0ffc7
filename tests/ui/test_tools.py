"""Engines, rules, comparing and exporting, on the real page."""

import re
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from benchmarks.browser import paste, served
from tests.analysis.test_compare import SOURCE
from tests.engine.test_builds import SELF_SUBTRACT
from tests.rules.test_user import EXAMPLES, TIMES_EIGHT
from tests.support import DATA, ROOT, program


def pasted(page, text, summary):
    paste(page, text)
    expect(page.locator(".summary")).to_contain_text(summary)
    page.keyboard.press("Escape")


def typed(page, label, text):
    page.get_by_role("textbox", name=label).fill(text)
    page.get_by_role("textbox", name=label).press("Enter")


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


def test_a_pattern_is_switched_off_and_on(shared_page):
    page = shared_page
    pasted(page, SOURCE, "x + 0 -> x")
    expect(page.locator(".st-key-command")).to_contain_text("can switch off patterns only")
    expect(page.locator(".st-key-command")).to_contain_text("mlir-opt input.mlir --canonicalize")
    pasted(page, re.sub(r".*%zero.*\n", "", SOURCE).replace("%a,", "%x,"), "x + 4")
    page.get_by_role("button", name="Switch this pattern off").click()
    expect(page.locator(".summary")).not_to_contain_text("x + 4")
    page.get_by_role("button", name=re.compile("AddIAddConstant back on")).click()
    expect(page.locator(".summary")).to_contain_text("x + 4")


def test_a_users_rule_is_stepped_reloaded_and_switched_off(page, rules):
    pasted(page, TIMES_EIGHT, "your rule at shift.py:4")
    rules.write_text(EXAMPLES[0].replace("x * 2^n", "x times 2^n"))
    page.get_by_role("button", name="Reload shift.py").click()
    expect(page.locator(".summary")).to_contain_text("x times 2^n")
    page.get_by_role("button", name="Switch this rule off").click()
    expect(page.get_by_role("button", name="multiply-to-shift back on")).to_be_visible()
    expect(page.locator(".summary")).not_to_contain_text("your rule")
    typed(page, "The pipeline as text", "cse")
    page.get_by_role("button", name="are not running").click()
    expect(page.locator(".summary")).to_contain_text("your rule")


def test_engines_and_pipelines_are_compared(shared_page):
    page = shared_page
    pasted(page, SELF_SUBTRACT, "x + 0 -> x")
    page.get_by_role("tab", name="Compare").click()
    expect(page.get_by_text("They part at step 2, and B stops with an error.")).to_be_visible()
    expect(page.locator(".notice.error")).to_contain_text("crashed (SIGSEGV) on spirv.ISub")
    typed(page, "B: the pipeline to compare with", "sccp")
    expect(page.get_by_text("They part at step 1")).to_be_visible()


def test_another_engine_brings_its_passes(page):
    pasted(page, SOURCE, "x + 0 -> x")
    page.get_by_role("combobox", name=re.compile(r"Engine$")).click()
    page.get_by_role("option", name="mlir-opt-16").click()
    expect(page.locator(".st-key-command")).to_contain_text("mlir-opt-16 input.mlir")
    expect(page.locator(".st-key-passes")).to_contain_text("Left out")
    typed(page, "The pipeline as text", "sccp,cse")
    expect(page.locator(".st-key-passes")).to_contain_text("Sparse Conditional")
    expect(page.locator(".st-key-command")).to_contain_text("--sccp")


def test_a_wrong_rewrite_is_exported(shared_page):
    page = shared_page
    pasted(page, (DATA / "iaddcarry-plus-zero.mlir").read_text(), "IAddCarry")
    page.get_by_role("tab", name="Export a test").click()
    expect(page.get_by_role("button", name="Export step 1")).to_be_visible()
    page.get_by_role("button", name="Export the first wrong step (1)").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the test").click()
    test = Path(download.value.path()).read_text()
    assert test.startswith("// RUN: mlir-opt %s --canonicalize | FileCheck %s")
    assert "// Counterexample: in @wide_add with %n = " in test
