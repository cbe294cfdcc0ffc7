"""A log in the page: one dump at a time, while the rest stays on the server."""

from playwright.sync_api import expect

from explorer import limits
from tests.intake.logs import foreign_log, log_text
from tests.intake.test_binaries import bytecode
from tests.ui.driving import upload

FAR_AWAY = "a remark that only the last dump has"


def test_a_long_log_is_walked_and_a_pass_of_it_stepped(tidied_page):
    page = tidied_page
    text = log_text("after-all") + f"remark: {FAR_AWAY}" + "\n" * limits.SHORT_LOG
    editor, summary = page.get_by_label("MLIR source"), page.locator(".summary")
    upload(page, "long.log", text.encode())
    page.get_by_role("button", name="Next change").click()
    expect(summary).to_contain_text("canonicalize: as the log shows, removes")
    assert "lower-affine" not in editor.input_value()
    page.get_by_role("button", name="Step through its pass").click()
    expect(summary).to_contain_text("arith.addi: x + 0 -> x")
    expect(page.get_by_label("The pipeline as text")).to_have_value("func.func(canonicalize)")
    dumps = page.get_by_role("combobox", name="Dump")
    dumps.select_option(
        dumps.locator("option", has_text="after lower-affine").get_attribute("value")
    )
    expect(page.get_by_role("group", name="Messages")).to_contain_text(FAR_AWAY)
    expect(page.locator(".lines .new").first).to_contain_text("arith.constant 1")

    upload(page, "toy.log", foreign_log().encode())
    expect(summary).to_contain_text("grow-0: as the log shows, 1 line came")
    expect(page.get_by_role("status").filter(has_text="lacks the dialect `toy`")).to_be_visible()
    expect(page.locator(".graph .note")).to_contain_text("has no graph")

    upload(page, "k.mlirbc", bytecode("mlir-opt-22"))
    expect(page.locator(".lines")).to_contain_text("func.func @f")
    expect(page.get_by_role("button", name="Next change")).to_have_count(0)
