"""The editor, the one history, and what the browser keeps, in Chromium."""

import random
import re
from urllib.parse import urlsplit

from playwright.sync_api import expect

from benchmarks.browser import paste, served
from explorer import limits
from explorer.web import link
from tests.support import ROOT, SAMPLES
from tests.ui.conftest import watched
from tests.ui.driving import (
    BENCH,
    box_of,
    click_line,
    open_view,
    settled,
    type_pipeline,
    until,
    upload,
)
from tests.ui.test_sharing import FOLDS

STAYS = """func.func @stays(%x: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %sum = arith.addf %x, %zero : f32
  return %sum : f32
}
"""
TYPE_WHILE_A_SAMPLE_COMES = f"""async (area, name) => {{
  const bench = {BENCH};
  bench.showSource();
  area.setSelectionRange(0, 0);
  bench.order("sample", {{ name }});
  document.execCommand("insertText", false, "// meanwhile\\n");
}}"""
IS_KEPT = """({ work: { record: { written }, past } }) =>
  written.size === 1 && [...written.values()][0] === past.now.text"""


def editor_of(page):
    return page.get_by_label("MLIR source")


def link_to(address, source, pipeline="fold", **view):
    return f"{address}/?{link.to_query(link.Work(source, pipeline), link.View(**view))}"


def expect_step(page, number):
    expect(page.locator(".workbench.traced:not(.dimmed)")).to_have_attribute(
        "data-step", str(number)
    )


def expect_work(page, source, pipeline="fold"):
    """In the editor, and on the server, which packs the address."""
    expect(editor_of(page)).to_have_value(source)
    expect(page).to_have_url(re.compile(f"s={link.packed(link.Work(source, pipeline))}$"))
    settled(page)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def selected(page):
    return editor_of(page).evaluate(
        """({ value, selectionStart: start, selectionEnd: end }) =>
          [value.slice(0, start).split("\\n").length, value.slice(start, end)]"""
    )


def whole_text(page):
    """The textarea holds only a part of a long one."""
    page.get_by_role("tab", name="Source").click()
    press(page, "Control+a", "Control+c")
    return page.evaluate("navigator.clipboard.readText()")


def test_editing_and_a_text_that_does_not_parse(blank_page, address):
    page, editor = blank_page, editor_of(blank_page)
    page.goto(link_to(address, FOLDS, step="2", code="source"))
    expect_step(page, 2)
    line_of = {line.split()[0]: at for at, line in enumerate(FOLDS.split("\n"), 1) if line.strip()}

    press(page, "Control+f")
    page.keyboard.type("%ZERO")
    expect(page.locator(".editor-find output")).to_have_text("1 of 3")
    press(page, "Shift+Enter", "Escape")
    assert selected(page) == [line_of["%d"], "%zero"]
    expect(page.locator(".painted .used")).to_have_text(["%zero"] * 3)
    press(page, "F12")
    assert selected(page) == [line_of["%zero"], ""]
    press(page, "Control+a")
    name = box_of(page.locator(".painted .t-value", has_text="%one").last)
    page.keyboard.down("Control")
    page.mouse.click(name["x"] + 12, name["y"] + 8)
    page.keyboard.up("Control")
    expect(page.locator(".painted .with-caret")).to_contain_text("%one = ")
    press(page, "Control+h")
    page.keyboard.type("%zero")
    page.get_by_label("Replace with").fill("%nought")
    page.get_by_role("button", name="Replace all").click()
    expect_work(page, FOLDS.replace("%zero", "%nought"))
    press(page, "Escape", "Control+z")
    expect_work(page, FOLDS)

    press(page, "Control+g")
    page.keyboard.type(f"{line_of['%d']}\n")
    press(page, "End", "Enter")
    page.keyboard.type("%e = spirv.IAd")
    expect(page.get_by_role("option", name="spirv.IAdd", exact=True)).to_be_visible()
    press(page, "ArrowDown", "Enter")
    page.keyboard.type(" %z")
    expect(page.get_by_role("listbox", name="Completions")).to_have_text("%zero")
    press(page, "Enter")  # no entry is chosen
    broken = FOLDS.replace("  return", "  %e = spirv.IAdd %z\n  \n  return")
    expect(editor).to_have_value(broken)
    expect(page.locator(".problem.error")).to_contain_text("Line ")
    expect(page.locator(".workbench.dimmed")).to_have_attribute("data-step", "2")
    expect(editor).to_be_focused()
    assert selected(page) == [line_of["%d"] + 2, ""]
    press(page, "ArrowUp", "Control+/")
    expect_work(page, broken.replace("%e =", "// %e ="))
    expect_step(page, 2)

    press(page, "Control+End")
    page.keyboard.type("// ")
    keyboard = page.context.new_cdp_session(page)
    keyboard.send("Input.imeSetComposition", {"text": "に", "selectionStart": 1, "selectionEnd": 1})
    keyboard.send("Input.insertText", {"text": "日本"})
    expect_work(page, broken.replace("%e =", "// %e =") + "// 日本")
    press(page, "Tab")
    expect(editor).not_to_be_focused()

    long = FOLDS.replace("%b, %b", "%b, %nothing") + "// a line\n" * 3_000
    paste(page, long)
    expect(page.locator(".problem.error")).to_contain_text("undeclared")
    expect(page.locator(".editor-numbers")).to_contain_text("3000")  # not scrolled to the error
    scrolled = """() => [...bench.root.querySelectorAll("*")].map((node) => node.scrollTop)"""
    before, after = page.evaluate(f"""async () => {{
      const bench = {BENCH}, scrolled = {scrolled};
      return [scrolled(), (bench.moveTo(bench.root.parentElement), scrolled())];
    }}""")
    assert before == after and max(before) > 0
    page.keyboard.type("// end")
    page.locator(".problem").click()
    assert selected(page) == [line_of["%c"], ""]
    assert whole_text(page) == f"{long}// end"


def test_one_history_holds_every_change(blank_page, address):
    page, sample = blank_page, SAMPLES["tma_copy"]
    page.goto(link_to(address, ""))
    paste(page, FOLDS)
    expect_work(page, FOLDS)
    paste(page, STAYS)
    expect_work(page, STAYS)
    expect_step(page, 0)
    page.get_by_role("tab", name="Step").click()
    click_line(page, "%sum = arith.addf")
    open_view(page, "Why")
    page.get_by_role("button", name="Apply").first.click()
    expect(editor_of(page)).not_to_have_value(STAYS)
    applied = editor_of(page).input_value()
    page.get_by_role("tab", name="Source").click()
    press(page, "Control+z")
    expect_work(page, STAYS)
    expect(page.locator(".inspector .selection")).to_contain_text("%sum")
    press(page, "Control+z")
    expect_work(page, FOLDS)
    press(page, "Control+y", "Control+Shift+z")
    expect_work(page, applied)

    upload(page, "k.mlir", FOLDS.encode())
    expect_work(page, FOLDS)
    page.get_by_role("button", name="Last step").click()
    expect_step(page, 3)
    type_pipeline(page, "cse")
    expect_work(page, FOLDS, "cse")
    editor_of(page).evaluate(TYPE_WHILE_A_SAMPLE_COMES, sample.name)
    expect(editor_of(page)).to_have_value(sample.source)
    for source in (f"// meanwhile\n{FOLDS}", FOLDS):
        page.get_by_role("button", name="Undo", exact=True).first.click()
        expect_work(page, source, "cse")
    press(page, "Control+z")
    expect_work(page, FOLDS)
    expect_step(page, 3)

    page.reload()
    expect_step(page, 3)
    press(page, "Control+z")
    expect_work(page, applied)
    page.get_by_role("tab", name="Source").click()
    press(page, "Control+End")
    page.keyboard.insert_text("// left behind")  # a pause between keys would end the undo's entry
    page.evaluate("document.execCommand('undo')")  # as the browser's menu does
    expect(editor_of(page)).to_have_value(applied)
    page.keyboard.type("// instead")
    page.get_by_role("button", name="Open earlier work").click()
    page.locator(".card", has_text=f"{len(applied) + 14} characters").click()
    expect_work(page, f"{applied}// left behind")


def test_work_outlives_a_reload_and_a_restart(context):
    with watched(context) as page, watched(context) as other:
        with served(cwd=ROOT) as (address, _):
            page.goto(url := link_to(address, FOLDS, step="2", code="source"))
            expect_step(page, 2)
            editor_of(page).focus()
            press(page, "Control+End")
            page.keyboard.insert_text("not sent")
            page.reload()
            expect_work(page, f"{FOLDS}not sent")
            expect(page.locator(".problem.error")).to_be_visible()

            other.goto(address)
            other.get_by_role("button", name="Open it").click()
            expect_work(other, f"{FOLDS}not sent")
            large = f"{STAYS}// {random.Random(0).randbytes(60_000).hex()}\n"
            paste(other, large)
            expect(other).to_have_url(re.compile("kept="))
            settled(other)

            editor_of(page).focus()
            press(page, "Control+z")
            expect_work(page, FOLDS)
            expect_step(page, 2)
            editor_of(page).evaluate("area => area.onblur = () => globalThis.wasLeft = true")
        expect(page.get_by_text("The server does not answer")).to_be_visible()
        page.keyboard.type(typed := "// typed while the server was down")
        with served(cwd=ROOT, port=urlsplit(address).port):
            other.reload()
            expect(other.locator(".graph")).to_contain_text("arith.addf")
            expect(editor_of(other)).to_have_value(large)
            too_large = "// a line\n" * (limits.SOURCE_BYTES // 10) + "// and more"
            paste(other, too_large)
            until(other, IS_KEPT)
            other.reload()
            expect(other.locator(".problem.error")).to_contain_text("larger than the limit")
            assert whole_text(other) == too_large
            press(other, "Control+z")
            expect(editor_of(other)).to_have_value(large)
            other.goto(url)
            expect_work(other, FOLDS)

            expect_work(page, FOLDS + typed)
            expect_step(page, 2)
            expect(page.get_by_text("The server does not answer")).to_be_hidden()
            expect(editor_of(page)).to_be_focused()
            assert not page.evaluate("globalThis.wasLeft")
