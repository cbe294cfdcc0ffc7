"""Lowerings, in Chromium."""

from playwright.sync_api import expect

from tests.engine.test_lowerings import TWO_VIEWS
from tests.support import SAMPLES
from tests.ui.driving import choose_sample, explain_line, pasted, type_pipeline


def test_history_ends_at_ptx_and_a_failed_conversion_marks_its_ops(tidied_page):
    page = tidied_page
    choose_sample(page, SAMPLES["contract_to_mma"])
    expect(page.locator(".summary")).to_contain_text("%d becomes nvgpu.mma.sync")
    explain_line(page, "%d = vector.contract")
    expect(page.locator(".event.compiled")).to_contain_text("mma.sync.aligned.m16n8k16")
    page.locator(".event", has_text="becomes nvvm.mma.sync").click()
    expect(page.locator(".facts .kind")).to_have_text("lowering")
    expect(page.locator(".facts .rule")).to_contain_text("MmaSyncOptoNVVM")
    page.keyboard.press("Escape")

    type_pipeline(page, "convert-gpu-to-spirv")
    pasted(page, TWO_VIEWS, "")
    expect(page.locator(".failure")).to_contain_text("Marked as illegal: 2 ops.")
    expect(page.locator(".cell.illegal")).to_contain_text(["%top = memref.subview", "%again = "])
    page.locator(".entry", has_text="becomes spirv.CompositeExtract").click()
    expect(page.locator(".cell.cast code").first).to_contain_text("unrealized_conversion_cast")
