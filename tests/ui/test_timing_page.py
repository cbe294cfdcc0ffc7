"""Comparing, sweeping, queueing and tracing lines, in a browser."""

import os
import re
import sys

import pytest
from playwright.sync_api import expect

from benchmarks.browser import served
from explorer.run.turns import FOLDER_VARIABLE, turn
from tests.run.machines import ssh_server
from tests.support import ROOT, SAMPLES, need_lavapipe
from tests.ui.driving import choose_sample, click_line, command, downloaded, expect_step, open_view
from tests.ui.views import expect_verdict, field, fill, open_form, run, select, view_of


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


@pytest.fixture
def form(shared_page):
    need_lavapipe()
    open_form(shared_page)
    select(shared_page, "Device", "This machine")
    return shared_page


def times(page):
    return downloaded(page, "Download times as CSV").decode().splitlines()


def test_before_against_after_on_another_machine(form):
    page = form
    select(page, "Device", "ssh://far")
    expect(page.get_by_text("Device: ssh://far")).to_be_visible()
    select(page, "Mode", "Before against after")
    fill(page, "After: step", "0")
    page.get_by_role("button", name="Run step 0 against step 0").click()
    expect(page.locator(".tile b")).to_have_text(["The outputs agree", "Same code"])
    expect(
        page.get_by_text(re.compile("same SPIR-V binary.*Ran on llvmpipe.* at far"))
    ).to_be_visible()
    expect(page.get_by_test_id("stVegaLiteChart")).to_have_count(1)
    assert {"Before (step 0)", "After (step 0)"} <= {c for r in times(page) for c in r.split(",")}


def test_a_size_moves_the_form_and_can_be_swept(form):
    page = form
    fill(page, "Size `n`", "32")
    expect(field(page, "Grid")).to_have_value("4x4x1")
    select(page, "Mode", "Sweep a size")
    fill(page, "Values of", "16, 20, 8")
    page.get_by_role("button", name="Sweep the result").click()
    expect_verdict(page, re.compile("2 of 3 sizes ran.*20 is no multiple of 8"))
    expect(page.get_by_role("cell", name="matches")).to_have_count(2)
    expect(page.get_by_test_id("stVegaLiteChart")).to_have_count(2)
    assert len(times(page)) == 1 + 2 * 30


def test_a_visitor_sees_their_place_and_can_leave_it(form, folder, monkeypatch):
    page, place = form, form.get_by_text(re.compile("in the queue for llvm.*: 1 run ahead"))
    monkeypatch.setenv(FOLDER_VARIABLE, str(folder))
    with turn("cpu", "the CPU"):
        run(page)
        expect(place).to_be_visible()
        view_of(page).get_by_role("button", name="Stop").click()
        expect(page.locator(".working")).to_have_count(0)
        command(page, "Run the step on screen")
        expect(place).to_be_visible()
        open_view(page, "Check")  # the run outlasts a look elsewhere
        expect(place).to_have_count(0)
        open_view(page, "Run")
        page.keyboard.press("e")
        page.keyboard.press("ControlOrMeta+Home")
        page.keyboard.press("Enter")  # and an edit
        expect(page.get_by_text("Running an earlier text")).to_be_visible()
        page.keyboard.press("Backspace")
        page.keyboard.press("End")
        page.keyboard.type(" and more of this comment")
        expect(place).to_be_visible()
    expect_verdict(page, re.compile("^Step 1.*c: matches NumPy's a @ b"))
    expect(page.locator(".tile.plain")).to_contain_text(re.compile(r"\d µs.*a CPU, not a GPU"))


def test_an_op_lights_its_instructions_and_they_select_it(shared_page):
    page, lit = shared_page, shared_page.locator(".listing .lit").first
    choose_sample(page, SAMPLES["mma_sync"])
    open_view(page, "Code")
    page.locator(".step-tab").click()
    page.keyboard.press("Home")
    expect_step(page, 0)
    click_line(page, "gpu.thread_id")
    expect(lit).to_contain_text("%tid.x")
    for stage, instruction in {"LLVM IR": "sreg.tid.x", "SASS": "SR_TID.X"}.items():
        select(page, "Stage", stage)
        expect(lit).to_contain_text(instruction)
    expect(view_of(page)).to_contain_text(re.compile(r"Step 0: registers \d+"))
    expect(page.locator(".workbench")).to_be_focused()  # so the arrows step
    own = page.evaluate("irExplorerSelection.id")
    page.locator(".listing .traced:not(.lit)").first.click()
    assert page.evaluate("irExplorerSelection.id") not in ("", own)
    page.locator(".listing .line", has_text="SR_TID.X").first.click()
    assert page.evaluate("irExplorerSelection.id") == own


def test_a_whole_program_runs_on_the_cpu_reference(shared_page):
    page = shared_page
    choose_sample(page, SAMPLES["host_program"])
    open_form(page)
    expect(page.get_by_text("is evaluated, never run as native code")).to_be_visible()
    select(page, "Device", "CPU reference")
    run(page)
    expect(page.locator(".tile b")).to_have_text(["Not checked", "No time"])
    expect(page.get_by_label("What it printed")).to_contain_text("sum of squares: 85344")
    expect(page.locator("table.figures", has_text="Launch").locator("tr")).to_have_count(3)
