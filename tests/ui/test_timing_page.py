"""Comparing, sweeping, queueing and tracing lines, in a browser."""

import os
import re
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from benchmarks.browser import served
from explorer.run.turns import FOLDER_VARIABLE, turn
from tests.run.machines import ssh_server
from tests.support import ROOT, SAMPLES, need_lavapipe
from tests.ui.choosing import choose, choose_sample


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("page")


@pytest.fixture(scope="module")
def address(folder):
    """The app has a queue of its own, and one other machine."""
    with ssh_server(folder) as server:
        flags = ["--device", server.machine(folder), "--no-browser", "--port"]
        app = [sys.executable, "-m", "explorer", "samples/coopmatrix_gemm_8.mlir", *flags]
        env = {**os.environ, "PATH": server.path, FOLDER_VARIABLE: str(folder)}
        with served(app, cwd=ROOT, env=env) as (address, _):
            yield address


def pick(page, sample, tab):
    if page.get_by_label("MLIR source").input_value() != sample.source:
        choose_sample(page, sample)
        expect(page.get_by_label("MLIR source")).to_have_value(sample.source)
    page.get_by_role("tab", name=tab).click()
    return page


@pytest.fixture
def run_tab(shared_page):
    need_lavapipe()
    page = pick(shared_page, SAMPLES["coopmatrix_gemm_8"], "Run")
    if page.get_by_role("combobox", name="Device").input_value() != "This machine":
        choose(page, "Device", "This machine")
    page.get_by_role("radio", name="One step").check()
    expect(page.get_by_text("Device: llvmpipe")).to_be_visible()
    return page


def times(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Download times as CSV").click()
    return Path(download.value.path()).read_text().splitlines()


def test_before_against_after_on_another_machine(run_tab):
    page = run_tab
    choose(page, "Device", "ssh://far")
    expect(page.get_by_text("Device: ssh://far")).to_be_visible()
    page.get_by_role("radio", name="Before against after").click()
    page.get_by_label("After: step").fill("0")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Run step 0 against step 0").click()
    expect(page.get_by_text("same machine code: the same SPIR-V binary")).to_be_visible()
    expect(page.get_by_text("The outputs agree: c is identical")).to_be_visible()
    expect(page.get_by_text(re.compile("Ran on llvmpipe.* at far"))).to_be_visible()
    expect(page.get_by_test_id("stVegaLiteChart")).to_have_count(1)
    assert {"Before (step 0)", "After (step 0)"} <= {c for r in times(page) for c in r.split(",")}


def test_a_size_moves_the_form_and_can_be_swept(run_tab):
    page = run_tab
    page.get_by_label("Size `n`", exact=True).fill("32")
    page.keyboard.press("Enter")
    # For a moment, the old field stands beside the new one.
    expect(page.get_by_label("Grid", exact=True).first).to_have_value("4x4x1")
    expect(page.get_by_label("Grid", exact=True)).to_have_count(1)
    page.get_by_role("radio", name="Sweep a size").click()
    page.get_by_label("Values of").fill("16, 8")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Sweep step").click()
    expect(page.get_by_role("cell", name="matches")).to_have_count(2)
    expect(page.get_by_test_id("stVegaLiteChart")).to_have_count(2)
    assert len(times(page)) == 1 + 2 * 30


def test_a_visitor_sees_their_place_and_can_leave_it(run_tab, folder, monkeypatch):
    page, place = run_tab, run_tab.get_by_text(re.compile("In the queue for llvm.*: 1 run ahead"))
    monkeypatch.setenv(FOLDER_VARIABLE, str(folder))
    with turn("cpu", "the CPU"):
        page.get_by_role("button", name="Run step").click()
        expect(place).to_be_visible()
        page.get_by_test_id("stMain").get_by_role("button", name="Stop").click()
        expect(page.get_by_text("Device: llvmpipe")).to_be_visible()
        page.get_by_role("button", name="Run step").click()
        expect(place).to_be_visible()
        page.get_by_role("tab", name="Compile").click()  # the run outlasts a look elsewhere
        expect(page.get_by_role("button", name="Compile step")).to_be_visible()
    page.get_by_role("tab", name="Run").click()
    expect(page.get_by_text("c: matches NumPy's a @ b")).to_be_visible()


def test_a_line_lights_up_its_instructions(shared_page):
    page = pick(shared_page, SAMPLES["mma_sync"], "Compile")
    expect(page.get_by_text("NVVM, LLVM IR and PTX")).to_be_visible()
    page.get_by_role("button", name="Compile step").click()
    page.locator(".origins .ir .line", has_text="gpu.thread_id").first.click()
    lit = page.locator(".origins .code .lit").first
    expect(lit).to_contain_text("%tid.x")
    for stage, instruction in {"LLVM IR": "sreg.tid.x", "SASS": "SR_TID.X"}.items():
        page.get_by_role("radio", name=stage).click()
        expect(lit).to_contain_text(instruction)
    expect(page.get_by_role("columnheader", name="Registers")).to_be_visible()


def test_a_whole_program_runs_on_the_cpu_reference(shared_page):
    page = pick(shared_page, SAMPLES["host_program"], "Run")
    expect(page.get_by_text("is evaluated, never run as native code")).to_be_visible()
    choose(page, "Device", "CPU reference")
    expect(page.get_by_text("It gives results and finds faults")).to_be_visible()
    page.get_by_role("button", name="Run step").click()
    expect(page.get_by_text("A reference reports no time")).to_be_visible()
    expect(page.get_by_test_id("stCode").last).to_contain_text("sum of squares: 85344")
    expect(page.locator("table.figures", has_text="Launch").locator("tr")).to_have_count(3)
