"""What a projector and a phone need: text that can be read, and a stepper that fits."""

import pytest
from playwright.sync_api import expect

from benchmarks.browser import paste
from explorer import export_html
from tests.support import SAMPLES, traced
from tests.ui.driving import choose_sample

# WCAG's ratio for each visible text, over the backgrounds of all that is round it.
CONTRASTS = """root => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (colours) => {
    for (const colour of colours) {
      pen.fillStyle = colour;
      pen.fillRect(0, 0, 1, 1);
    }
    const linear = (c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((c) => linear(c / 255));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (part) =>
    part ? [...behind(part.parentElement), getComputedStyle(part).backgroundColor] : [];
  return [...root.querySelectorAll(":not(svg *, [aria-disabled=true])")]
    .filter((part) => part.checkVisibility())
    .filter((part) => [...part.childNodes].some((node) => node.data?.trim()))
    .map((part) => {
      const paper = luminance(behind(part));
      const ink = luminance([...behind(part), getComputedStyle(part).color]);
      return [Math.max(paper / ink, ink / paper), part.className, part.textContent];
    });
}"""


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("looks")
    for name in ("wrong_carry", "mma_sync"):
        trace = traced(SAMPLES[name].source, SAMPLES[name].pipeline)
        (folder / f"{name}.html").write_text(export_html(trace), encoding="utf-8")
    return lambda name: (folder / f"{name}.html").as_uri()


def faint_texts(page):
    found = page.locator(".stepper").evaluate(CONTRASTS)
    assert len(found) > 100
    return [text for text in found if text[0] < 4.5]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_wrong_step_and_a_picture_can_be_read_offline(blank_page, exported, scheme):
    page = blank_page
    page.emulate_media(color_scheme=scheme)
    page.goto(exported("wrong_carry"))
    expect(page.locator(".cell mark").first).to_be_visible()
    assert faint_texts(page) == []
    page.goto(f"{exported('mma_sync')}#step=0")
    page.locator(".cell", has_text="nvgpu.mma.sync").click()
    expect(page.locator(".inspector")).to_contain_text("A[0, 0] is in lane 0")
    assert faint_texts(page) == []


def test_the_stepper_fits_a_projector_and_nothing_overflows_a_phone(page):
    page.set_viewport_size({"width": 1280, "height": 720})
    paste(page, "func.func private @mine()")
    expect(page.locator(".lines")).to_contain_text("@mine")
    choose_sample(page, SAMPLES["mma_sync"])
    for name in ("Back to my text", "Main menu"):
        expect(page.get_by_role("button", name=name)).to_be_in_viewport(ratio=1)
    expect(page.locator(".stepper")).to_be_in_viewport(ratio=1)
    page.set_viewport_size({"width": 390, "height": 844})
    expect(page.get_by_role("button", name="Next step")).to_be_visible()
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth") <= 390
