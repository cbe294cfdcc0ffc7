"""What a projector, a screen reader and a phone need."""

from playwright.sync_api import expect

from benchmarks.browser import paste
from explorer import export_html
from tests.support import ROOT, SAMPLES, missing, traced
from tests.ui.conftest import opened
from tests.ui.driving import choose_sample, command, explain_line, open_view

AXE = ROOT / ".tools" / "node_modules" / "axe-core" / "axe.min.js"
SERIOUS = """async () => {
  const { violations } = await axe.run({ resultTypes: ["violations"] });
  return violations.filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map((node) => [id, node.html, node.failureSummary]));
}"""


def expect_accessible(page):
    if not AXE.exists():
        missing("axe-core")
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE.read_text())
    assert page.evaluate(SERIOUS) == []


def test_axe_finds_nothing_serious_in_light(page):
    expect(page.locator(".checked")).to_contain_text("Agrees")
    expect_accessible(page)
    for key, part in {"s": ".card", "a": ".choice-row"}.items():
        page.keyboard.press(key)
        expect(page.locator(part).first).to_be_visible()
        expect_accessible(page)
        page.keyboard.press("Escape")
    open_view(page, "Picture")
    paste(page, "oops")
    page.locator(".step-tab").click()
    expect(page.locator(".banner.stale")).to_contain_text("Line 1")
    expect_accessible(page)


def test_axe_finds_nothing_serious_in_dark(blank_page, address):
    page = blank_page
    page.emulate_media(color_scheme="dark")
    opened(page, f"{address}/?sample=wrong_carry&step=2")
    expect(page.locator(".wrong-step")).to_be_visible()
    explain_line(page, "CompositeConstruct")
    expect(page.locator(".verdict")).to_be_visible()
    expect_accessible(page)
    choose_sample(page, SAMPLES["tma_matmul"])
    command(page, "Run the result")
    expect(page.locator(".st-key-view canvas").first).to_be_visible()
    page.keyboard.press("e")
    expect_accessible(page)


def test_axe_notices_faint_text_in_an_exported_file(blank_page, tmp_path):
    trace = traced(SAMPLES["mma_sync"].source, SAMPLES["mma_sync"].pipeline)
    (file := tmp_path / "steps.html").write_text(export_html(trace, 0), encoding="utf-8")
    blank_page.goto(file.as_uri())
    explain_line(blank_page, "nvgpu.mma.sync")
    expect(blank_page.locator(".picture")).to_contain_text("A[0, 0] is in lane 0")
    expect_accessible(blank_page)
    blank_page.locator(".summary").evaluate("part => part.style.color = '#ccc'")
    assert [fault[0] for fault in blank_page.evaluate(SERIOUS)] == ["color-contrast"]


def test_a_phone_has_one_pane_at_a_time(tidied_page):
    page = tidied_page
    page.set_viewport_size({"width": 390, "height": 844})
    parts = {"Passes": ".tree", "View": ".canvas", "Code": ".lines"}
    for name, shown in parts.items():
        page.get_by_role("group", name="Panes").get_by_role("button", name=name).click()
        for part in parts.values():
            expect(page.locator(part)).to_be_visible(visible=part == shown)
    for name in ("Next step", "Samples", "Commands", "Run", "Main menu"):
        expect(page.get_by_role("button", name=name, exact=True)).to_be_in_viewport(ratio=1)
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.locator(".st-key-view canvas").first).to_be_in_viewport(ratio=1)
