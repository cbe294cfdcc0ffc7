"""Why, history and the check, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.analysis import test_history
from tests.support import DATA, function
from tests.ui.driving import drawn, explain_line, open_view, pasted, settled

ZEROS = (DATA / "float-zero-does-not-fold.mlir").read_text()
CHAIN = test_history.CHAIN.replace("xori %a, %p", "remui %p, %a")


@pytest.fixture
def page(tidied_page):
    return tidied_page


def test_a_double_click_says_why_and_one_click_applies_a_probe(page):
    page.set_viewport_size({"width": 1280, "height": 720})
    source = f"{CHAIN}// -----\n{ZEROS}"
    pasted(page, source, "x + 0")
    page.get_by_role("combobox", name="Case").select_option("1")
    settled(page)
    explain_line(page, "%b = arith.mulf")
    expect(page.locator(".verdict")).to_contain_text("%b stays. It is still used by func.return")
    expect(page.locator(".fact")).to_contain_text("would be wrong for %x = -1.0")
    expect(page.locator(".evidence")).to_contain_text("MulFOfNegF")
    apply = page.get_by_role("button", name="Apply: folds to 0.0 with fastmath<nnan,nsz>")
    expect(apply).to_be_in_viewport(ratio=1)
    apply.click()
    editor = page.get_by_label("MLIR source")
    expect(editor).to_have_value(
        source.replace("mulf %x, %z :", "mulf %x, %z fastmath<nnan,nsz> :")
    )
    expect(page.locator(".verdict")).to_contain_text("%b did fold, in step 1")
    expect(page.locator(".summary")).to_contain_text("so %b is 0.0")
    expect(page.locator(".painted .pointed")).to_contain_text("%b = arith.mulf")
    page.locator(".applied").get_by_role("button", name="Undo").click()
    expect(editor).to_have_value(source)
    expect(page.locator(".summary")).to_contain_text("so %d is 0.0")


def test_a_node_is_asked_about_and_an_argument_too(page):
    pasted(page, (DATA / "tma-store-is-not-dead.mlir").read_text(), "The input")
    drawn(page, ".node.tma").click()
    page.keyboard.press("w")
    expect(page.locator(".verdict")).to_contain_text("it has side effects")
    expect(page.locator(".probe")).to_have_count(0)
    open_view(page, "Graph")
    drawn(page, ".node.argument").filter(has_text="%y").click()
    open_view(page, "Why")
    expect(page.locator(".verdict")).to_contain_text("%y is an argument of @flush")
    page.locator(".cell", has_text="func.func").get_by_text("%tile").click()
    expect(page.locator(".selection")).to_have_text("%tile in @flush")
    page.keyboard.press("Escape")
    expect(page.locator(".inspector")).to_contain_text("Click an op")


def test_a_history_leads_to_its_steps_and_to_the_source(page):
    pasted(page, CHAIN, "x + 0")
    explain_line(page, "%a = arith.addi")
    expect(page.locator(".event > b")).to_have_text(["Line 5", "Step 0", "Step 1", "Step 2"])
    page.locator(".event", has_text="%q is replaced by %p").click()
    expect(page.locator(".position")).to_have_text("Step 2 of 2")
    expect(page.locator(".cell.selected")).to_contain_text("%p = arith.muli")
    page.locator(".event", has_text="Line 5").click()
    expect(page.locator(".painted .pointed", has_text="%a = arith.addi")).to_be_visible()


CARRY = function(
    "%n: i32",
    """
  %zero = spirv.Constant 0 : i32
  %m = spirv.IAdd %n, %zero : i32
  %pair = spirv.IAddCarry %m, %zero : !spirv.struct<(i32, i32)>
  %sum = spirv.CompositeExtract %pair[0 : i32] : !spirv.struct<(i32, i32)>
  return %sum : i32""",
)


def test_a_wrong_step_is_marked(page):
    pasted(page, CARRY, "x + 0")
    expect(page.locator(".entry.wrong .count")).to_have_text("2")
    expect(page.locator(".step-verdict")).to_contain_text("agrees, proved")
    page.get_by_role("button", name="Step 2 is wrong").click()
    expect(page.locator(".wrong-step")).to_contain_text("%n = 1, the result was 1 and is now 0")
    page.get_by_role("button", name="Last step").click()
    page.get_by_role("tab", name="Check").click()
    expect(page.locator(".st-key-view .error").first).to_be_in_viewport()
    expect(page.get_by_role("row", name="the result, after step 2 0")).to_be_visible()
    page.get_by_role("button", name="the first wrong step").click()
    expect(page.locator(".position")).to_have_text("Step 2 of 3")

    pasted(page, CHAIN, "arith.addi")
    expect(page.locator(".st-key-view .success")).to_contain_text("Each of 2 steps agrees, proved")
    expect(page.locator(".entry.wrong, .wrong-step:visible")).to_have_count(0)


def test_the_tree_and_the_keys_follow_the_filter(page):
    other = CHAIN.replace("@f", "@g").replace("addi", "subi")
    pasted(page, CHAIN + other + CHAIN.replace("@f", "@h"), "x + 0")
    position, listed = page.locator(".position"), page.locator(".entry .count")
    expect(position).to_have_text("Step 1 of 6")
    box = page.get_by_label("Filter the steps")
    for words, steps in {"@g": "025", "cse": "0456", "addi @h": "03", "ADDI": "013"}.items():
        box.fill(words)
        expect(listed).to_have_text(list(steps))
    box.press("Enter")
    for key, step in [("ArrowRight", 3), ("ArrowRight", 3), ("ArrowLeft", 1)]:
        page.keyboard.press(key)
        expect(position).to_have_text(f"Step {step} of 6")
    box.fill("")
    pasted(page, CARRY, "x + 0")  # before the server has heard of that
    expect(box).to_have_value("")


def test_a_step_shows_before_its_verdict_which_says_proved_or_tried(page):
    body = """%v = memref.load %m[] : memref<i32>
  %r = arith.ori %early, %early : i32
  memref.store %r, %m[] : memref<i32>
  return"""
    page.locator(".checked").evaluate(
        """(badge) => new MutationObserver((_, observer) => {
          const row = [...badge.getRootNode().querySelectorAll(".entry")].find((e) => /%early/.test(e.title));
          if (!row) return;
          window.firstSign = row.querySelector(".sign").textContent;
          observer.disconnect();
        }).observe(badge.getRootNode(), { childList: true, subtree: true })"""
    )
    pasted(page, function("%m: memref<i32>, %early: i32", body, ""), "")
    expect(page.locator(".sign.agrees, .sign.tried")).to_have_count(2)
    expect(page.locator(".entry .sign.agrees")).to_have_text("✓")
    expect(page.locator(".entry .sign.tried")).to_have_text("≈")
    expect(page.locator(".checked")).to_contain_text("Agrees on the inputs tried")
    assert page.evaluate("window.firstSign") == ""
    pasted(page, CHAIN, "arith.addi")
    expect(page.locator(".checked")).to_contain_text("Agrees, proved")
