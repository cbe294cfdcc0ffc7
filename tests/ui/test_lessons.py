"""Take lessons in Chromium: a teacher's, with markup in its text and its IR, and shipped ones."""

import re

import pytest
from playwright.sync_api import expect

from benchmarks.browser import APP, paste, served
from tests.support import ROOT
from tests.ui.conftest import watched
from tests.ui.driving import explain_line

MARKUP = "<script>alert(1)</script><img src=x onerror=alert(2)>"
LINKS = "[run](javascript:alert(3)) ![far](https://example.com/a.png)"
SOURCE = f"""// {MARKUP} {LINKS}
func.func @"f{MARKUP}"(%x: i32) -> i32 attributes {{note = "{LINKS}"}} {{
  %zero = arith.constant 0 : i32
  %pair = arith.addi %x, %zero : i32
  %secret = arith.subi %pair, %pair : i32
  return %secret : i32
}}
"""
LESSON = f"""---
summary: {MARKUP} :red[x] :smile: $y$ www.example.com {LINKS}
pipeline: fold
---
# Mine {MARKUP}

{MARKUP} {LINKS} [MLIR](https://mlir.llvm.org/)

### Predict: {MARKUP}

- [x] `%pair is %x`
  > Zero adds nothing. {MARKUP}
- [ ] The other {MARKUP}
  > It comes later. {LINKS}

## Step 1: `x + 0 -> x` {MARKUP}

```mlir
func.func @"f{MARKUP}"
```

## A second page

### Question: Go on?

- [x] Yes
- [ ] No

## The end
"""


@pytest.fixture(scope="module")
def teaching(context, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lessons")
    (folder / "mine.mlir").write_text(SOURCE)
    (folder / "mine.md").write_bytes(LESSON.replace("\n", "\r\n").encode("utf-8-sig"))
    command = *APP[:-1], "--lessons", folder, APP[-1]
    with served(command, cwd=ROOT) as (address, _), watched(context) as page:
        page.set_viewport_size({"width": 1280, "height": 720})
        page.goto(f"{address}?lesson=mine")
        yield page, folder


def expect_page(page, step, words):
    expect(page.locator(".position")).to_have_text(re.compile(rf"^Step {step} of \d+$"))
    expect(page.locator(".lesson-text")).to_contain_text(words)


def expect_only_text(place):
    expect(place).to_contain_text(MARKUP)
    expect(place.locator("script, img, a:not([href^='https://'])")).to_have_count(0)


def pick(page, title):
    page.get_by_role("button", name="Lessons").click()
    page.get_by_role("dialog").get_by_role("button", name=title).click()
    expect(page.locator(".lesson h2")).to_contain_text(title)


def test_a_teachers_lesson(teaching):
    page, folder = teaching
    lesson = page.locator("section.lesson")
    expect_page(page, 0, "[image: far]")
    expect_only_text(lesson)
    expect(lesson.get_by_role("link")).to_have_attribute("href", "https://mlir.llvm.org/")

    page.keyboard.press("End")
    expect(lesson).to_contain_text("Choose an answer to go on.")
    expect_page(page, 0, MARKUP)
    expect(page.locator(".entry[data-step]")).to_have_count(1)
    explain_line(page, "%pair =")
    expect(page.locator(".inspector .history")).to_be_attached()
    expect(page.locator(".inspector .history")).to_be_hidden()
    expect(page.locator(".checked")).to_be_hidden()

    page.keyboard.press(lesson.locator(".answer", has_text="The other").locator("kbd").inner_text())
    expect(lesson.locator(".feedback")).to_contain_text(re.compile("Not so.*later.*Zero adds"))
    expect_only_text(lesson)
    page.keyboard.press("Enter")
    expect_page(page, 1, f'func.func @"f{MARKUP}"')
    expect_only_text(lesson)
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    expect_page(page, 1, "A second page")

    # The address has the page and the answers, and the file is read again.
    (folder / "mine.md").write_text(LESSON.replace("second page", "page, edited"))
    page.wait_for_url(re.compile(r"page%22%3A2"))
    page.reload()
    expect_page(page, 1, "A page, edited")
    lesson.get_by_role("button", name="Yes").click()
    expect(lesson.locator(".feedback")).to_have_text("Right.")
    page.keyboard.press("ArrowRight")
    expect_page(page, 2, "The end")
    expect(lesson).to_contain_text("You had 1 of 2 right.")
    expect(page.locator(".checked")).to_contain_text("Agrees")

    page.get_by_role("button", name="Lessons").click()
    first = page.locator(".card").first
    expect(first).to_contain_text("Mine")
    assert f"{MARKUP} :red[x] :smile: $y$" in first.inner_text()
    expect(first.locator("script, img, a")).to_have_count(0)
    page.keyboard.press("Escape")


def test_shipped_lessons(teaching):
    page, _ = teaching
    lesson = page.locator("section.lesson")
    pick(page, "The static TMA box")
    for step, words in enumerate(["Tensor Memory", "Both sizes", "part of the op", "can mix"]):
        expect_page(page, step, words)
        if step:
            lesson.get_by_role("button", name="Show the answer").click()
            for part in (".lesson-text", ".onward", ".cell.new >> nth=-1"):
                expect(page.locator(part)).to_be_in_viewport(ratio=0.5)
        if step == 2:
            expect(page.locator(".picture")).to_contain_text("%known")
        page.keyboard.press("ArrowRight")
    lesson.get_by_role("button", name="Next: Swizzles").click()
    expect_page(page, 0, "32 banks")
    expect(lesson.locator(".prompt .kind")).not_to_have_css("margin-right", "0px")
    lesson.get_by_role("button", name="%columns is 32").click()

    paste(page, "func.func private @other()")
    expect(lesson).to_contain_text("does not describe this IR")
    expect(lesson).not_to_contain_text("32 banks")
    lesson.get_by_role("button", name="Restore the lesson").click()
    expect_page(page, 0, "32 banks")
    expect(lesson.locator(".feedback")).to_contain_text("Right.")
    lesson.get_by_role("button", name="Start again").click()
    expect(lesson.locator(".feedback")).to_contain_text("Click an answer")
    lesson.get_by_role("button", name="Leave the lesson").click()
    expect(lesson).to_be_hidden()
    expect(page.locator(".entry[data-step]")).to_have_count(4)


def test_a_clicker_gets_past_a_question(teaching):
    page, _ = teaching
    page.goto(f"{page.url.partition('?')[0]}?lesson=swizzles&present=1")
    feedback = page.locator(".feedback")
    for words in ("Click an answer", "Choose an answer", "It is number"):
        expect(feedback).to_contain_text(words)
        page.keyboard.press("PageDown")
    expect(page.locator(".position")).to_contain_text("Step 1")
    expect(page.locator(".cell mark").first).to_be_visible()
    for mark in page.locator(".cell mark").all():
        expect(mark).to_be_in_viewport(ratio=0.99)
