"""What leaves the page is right, and has the launch that is on screen."""

import re

from playwright.sync_api import expect

from benchmarks.browser import paste
from explorer import Bundle, read_launch, run_bundle
from tests.commands.test_files import KERNEL
from tests.commands.test_wrong_results import FOLD
from tests.run import iree
from tests.support import DATA, SAMPLES
from tests.ui.conftest import opened
from tests.ui.driving import downloaded, open_view, pasted, settled
from tests.ui.views import expect_verdict, field, fill, open_form, run, view_of


def at_the_end(page, source, words):
    pasted(page, source, "")
    expect(page.locator(".checked.wrong")).to_contain_text(words)
    page.keyboard.press("End")


def test_a_wrong_result_is_downloaded_compiled_and_run_only_if_asked_for(tidied_page):
    page, view = tidied_page, view_of(tidied_page)
    at_the_end(page, SAMPLES["wrong_carry"].source, "Step 2 is wrong")
    page.get_by_role("button", name="IR", exact=True).click()
    expect(page.locator(".refusal")).to_contain_text("after step 2, where in @wide_add with %n = 1")
    assert b"IAddCarry" not in downloaded(page, "Download MLIR's own result")

    open_view(page, "Code")
    expect(view.locator(".notice.error")).to_contain_text("the result was 1 and is now 0")
    expect(view.locator(".listing, .stDownloadButton")).to_have_count(0)
    run(page)
    view.locator(".st-key-view_run").get_by_text("Use MLIR's own result all the same").click()
    expect(view).to_contain_text("Not run yet")
    run(page)
    expect_verdict(page, "63 wrong values")

    view.get_by_role("button", name="Switch it off").click()
    expect(page.locator(".checked.wrong")).to_have_count(0)
    run(page)
    expect_verdict(page, "Matches NumPy")


def test_the_downloads_other_way(tidied_page):
    page = tidied_page
    at_the_end(page, FOLD, "Step 2 is wrong")
    page.get_by_role("button", name="IR", exact=True).click()
    assert b"multi_reduction" in downloaded(page, "Download step 1, the last right one")
    at_the_end(page, (DATA / "iaddcarry-plus-zero.mlir").read_text(), "Step 1 is wrong")
    page.get_by_role("button", name="IR", exact=True).click()
    page.get_by_role("button", name="Switch that rewrite off").click()
    expect(page.get_by_role("button", name="IAddCarryFold back on")).to_be_visible()


def test_tensor_maps_stay_by_value_and_a_wrong_lowering_is_refused(tidied_page):
    page, view = tidied_page, view_of(tidied_page)
    open_view(page, "Code")
    assert b".param .align 64" not in downloaded(page, "↓ .ptx")
    view.get_by_text("Tensor maps by value").click()
    open_form(page)
    expect(view.get_by_role("checkbox", name="Tensor maps by value")).to_be_checked()
    open_view(page, "Code")
    expect(view.locator(".st-key-code_foot")).to_contain_text("Step 1")
    assert b".param .align 64" in downloaded(page, "↓ .ptx")
    paste(page, (DATA / "wgmma-store-128x64.mlir").read_text())
    expect(view.locator(".notice.error")).to_contain_text("Line 47: MLIR lowers this")
    expect(view.locator(".listing, .stDownloadButton")).to_have_count(0)


def test_a_matmul_from_iree_compile(tidied_page, tmp_path):
    page = tidied_page
    paste(page, iree.kernel("matmul", tmp_path))
    settled(page)
    open_view(page, "Code")
    expect(field(page, "Stage")).to_have_value(re.compile("SPIR-V"))
    expect(page.get_by_role("button", name="↓ .bundle")).to_be_enabled()
    expect(page.get_by_text("spirv-val rejects")).to_have_count(0)
    open_form(page)
    expect(field(page, "Shape of")).to_have_value("256x256xf16")
    run(page)
    expect_verdict(page, "Matches NumPy")


def test_the_form_goes_with_the_bundle_the_link_and_the_files(tidied_page):
    page, error = tidied_page, tidied_page.locator(".notice.error")
    paste(page, KERNEL.replace("block=4", "block=1"))
    settled(page)
    open_form(page)
    expect(field(page, "Block")).to_have_value("1x1x1")
    fill(page, "Grid", "2 2")
    expect(error).to_contain_text("a space between sizes")
    fill(page, "Grid", "2x2")
    expect(error).to_have_count(0)
    fill(page, "Block", "4")
    run(page)
    expect_verdict(page, "b: matches NumPy")

    open_view(page, "Code")
    bundle = Bundle.from_bytes(downloaded(page, "↓ .bundle"))
    assert run_bundle(bundle, "cpu").outputs[0].check.matches
    page.locator(".step-tab").click()
    texts = [downloaded(page, "IR").decode()]
    open_view(page, "Graph")
    page.get_by_role("button", name="Share").click()
    texts.append(downloaded(page, "Download the state").decode())
    settled(page)
    texts.append(opened(page, page.url).get_by_label("MLIR source").input_value())
    for launch in (bundle.launch, *map(read_launch, texts)):
        assert (launch.grid, launch.block) == ((2, 2, 1), (4, 1, 1))
        assert launch.expectations == (("b", "a + 1"),)
