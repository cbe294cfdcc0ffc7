"""What leaves the page is right, and has the launch that is on screen."""

from pathlib import Path

from playwright.sync_api import expect

from benchmarks.browser import paste
from explorer import Bundle, read_launch, run_bundle
from tests.commands.test_files import KERNEL
from tests.commands.test_wrong_results import FOLD
from tests.run import iree
from tests.support import DATA, SAMPLES
from tests.ui.conftest import opened


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_role("button", name=name).click()
    return Path(download.value.path()).read_bytes()


def at_the_end(page, source, words):
    paste(page, source)
    expect(page.locator(".stepper")).to_contain_text(words)
    expect(page.locator(".checked.agrees, .checked.wrong, .checked.unchecked")).to_have_count(1)
    page.get_by_role("button", name="Last step").click(force=True)  # there may be no step


def test_a_wrong_result_is_downloaded_compiled_and_run_only_if_asked_for(page):
    at_the_end(page, SAMPLES["wrong_carry"].source, "Step 2 is wrong")
    page.get_by_role("button", name="↓ IR").click()
    expect(page.locator(".refusal")).to_contain_text("after step 2, where in @wide_add with %n = 1")
    assert b"IAddCarry" not in downloaded(page, "Download MLIR's own result")

    expect(page.locator(".notice.error")).to_contain_text("the result was 1 and is now 0")
    expect(page.get_by_role("button", name="Compile step")).to_be_disabled()
    page.get_by_role("tab", name="Run").click()
    expect(page.get_by_role("button", name="Run step")).to_be_disabled()
    page.get_by_role("tabpanel", name="Run").get_by_text(
        "Use MLIR's own result all the same"
    ).click()
    page.get_by_role("button", name="Run step").click()
    expect(page.get_by_text("63 values differ")).to_be_visible()

    page.get_by_role("button", name="Switch it off").click()
    expect(page.locator(".checked.wrong")).to_have_count(0)
    page.get_by_role("button", name="Run step").click()
    expect(page.get_by_text("matches NumPy")).to_be_visible()


def test_the_downloads_other_way(page):
    at_the_end(page, FOLD, "Step 2 is wrong")
    page.get_by_role("button", name="↓ IR").click()
    assert b"multi_reduction" in downloaded(page, "Download step 1, the last right one")
    at_the_end(page, (DATA / "iaddcarry-plus-zero.mlir").read_text(), "Step 1 is wrong")
    page.get_by_role("button", name="↓ IR").click()
    page.get_by_role("button", name="Switch that rewrite off").click()
    expect(page.get_by_role("button", name="IAddCarryFold back on")).to_be_visible()


def test_a_wrong_lowering(page):
    paste(page, (DATA / "wgmma-store-128x64.mlir").read_text())
    expect(page.locator(".lines")).to_contain_text("warpgroup")
    page.get_by_role("button", name="Compile step").click()
    expect(page.locator(".notice.error")).to_contain_text("Line 47: MLIR lowers this")
    expect(page.get_by_role("button", name="Download PTX")).to_have_count(0)


def fill(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")


def test_the_form_goes_with_the_bundle_the_link_and_the_files(page):
    paste(page, KERNEL.replace("block=4", "block=1"))
    expect(page.locator(".lines")).to_contain_text("@k")
    page.get_by_role("tab", name="Run").click()
    fill(page, "Grid", "2 2")
    expect(page.locator(".notice.error")).to_contain_text("a space between sizes")
    fill(page, "Grid", "2x2")
    expect(page.locator(".notice.error")).to_have_count(0)
    before = page.url
    fill(page, "Block", "4")
    page.wait_for_url(lambda url: url.partition("&s=")[2] != before.partition("&s=")[2])
    page.get_by_role("button", name="Run step").click()
    expect(page.get_by_text("matches NumPy")).to_be_visible()

    page.get_by_role("tab", name="Compile").click()
    page.get_by_role("button", name="Compile step").click()
    bundle = Bundle.from_bytes(downloaded(page, "Download bundle"))
    assert run_bundle(bundle, "cpu").outputs[0].check.matches
    texts = [downloaded(page, "↓ IR").decode()]
    page.get_by_role("button", name="Share").click()
    texts.append(downloaded(page, "Download the state").decode())
    texts.append(opened(page, page.url).get_by_label("MLIR source").input_value())
    for launch in (bundle.launch, *map(read_launch, texts)):
        assert (launch.grid, launch.block) == ((2, 2, 1), (4, 1, 1))
        assert launch.expectations == (("b", "a + 1"),)


def test_a_matmul_from_iree_compile(page, tmp_path):
    at_the_end(page, iree.kernel("matmul", tmp_path), "spirv.")
    expect(page.locator(".drawing:not(.stale) svg")).to_contain_text("spirv.")
    page.get_by_role("button", name="Compile step 0").click()  # not the last text's button
    expect(page.get_by_role("button", name="Download bundle")).to_be_visible()
    expect(page.get_by_text("spirv-val rejects")).to_have_count(0)
    page.get_by_role("tab", name="Run").click()
    expect(page.get_by_label("Shape of").first).to_have_value("256x256xf16")
    page.get_by_role("button", name="Run step").click()
    expect(page.get_by_text("matches NumPy")).to_be_visible()
