"""A log in the page: one dump at a time, while the rest stays on the server."""

from playwright.sync_api import expect

from explorer import limits
from tests.intake.logs import foreign_log, log_text
from tests.intake.test_binaries import bytecode
from tests.ui.choosing import choose

FAR_AWAY = "a remark that only the last dump has"


def upload(page, name, data):
    was = (editor := page.get_by_label("MLIR source")).input_value()
    page.get_by_role("button", name="Upload").first.click()
    page.locator("input[type=file]").set_input_files(
        {"name": name, "mimeType": "x/y", "buffer": data}
    )
    expect(editor).not_to_have_value(was)
    page.keyboard.press("Escape")


def test_a_long_log_is_walked_and_a_pass_of_it_stepped(page):
    text = log_text("after-all") + f"remark: {FAR_AWAY}" + "\n" * limits.SHORT_LOG
    editor, summary = page.get_by_label("MLIR source"), page.locator(".summary")
    upload(page, "long.log", text.encode())
    page.get_by_role("button", name="Next change").click()
    expect(summary).to_contain_text("canonicalize: as the log shows, removes")
    assert "lower-affine" not in editor.input_value()
    page.get_by_role("button", name="Step through its pass").click()
    expect(summary).to_contain_text("arith.addi: x + 0 -> x")
    expect(page.get_by_label("The pipeline as text").first).to_have_value("func.func(canonicalize)")
    choose(page, "Dump", "after lower-affine")
    expect(page.get_by_test_id("stCode").filter(has_text=FAR_AWAY)).to_be_visible()
    expect(page.locator(".lines .new").first).to_contain_text("arith.constant 1")

    upload(page, "toy.log", foreign_log().encode())
    expect(summary).to_contain_text("grow-0: as the log shows, 1 line came")
    expect(page.get_by_role("status").filter(has_text="lacks the dialect `toy`")).to_be_visible()
    expect(page.locator(".canvas .note")).to_contain_text("has no graph")

    upload(page, "k.mlirbc", bytecode("mlir-opt-22"))
    expect(page.locator(".lines")).to_contain_text("func.func @f")
    expect(page.get_by_role("button", name="Next change")).to_have_count(0)
