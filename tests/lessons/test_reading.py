import re
from dataclasses import replace

import pytest

from explorer.lessons.catalogue import find_lessons, read_lesson
from explorer.lessons.markdown import block_html, inline_html
from explorer.lessons.model import Choice, LessonError
from tests.support import SAMPLES


def test_format_1_reads_as_it_always_did(folder):
    first, second = find_lessons([folder], with_shipped=False).lessons
    assert (first.title, first.summary) == ("A first lesson", "Every part of format 1.")
    assert first.pipeline == "fold,cse"
    assert [(page.line, page.step, page.ties) for page in first.pages] == [
        (8, 0, ()),
        (24, 1, ("2 * 3 -> 6",)),
        (40, 1, ()),
        (47, 3, ("x + 0 -> x", "fold")),
        (51, None, ()),
    ]
    opening, constants, more, _, end = first.pages
    assert opening.text == "Three ops can fold. The sum cannot."
    assert opening.question.choices[1:] == (
        Choice(18, "`%six is 6`", True, "Both operands are known."),
        Choice(21, "Nothing can fold at all", False, ""),
    )
    assert (opening.question.predicts, constants.question.predicts) == (True, False)
    assert [(quote.line, quote.text) for quote in constants.quotes][1] == (
        28,
        "%sum = arith.addi ... %six",
    )
    assert (constants.select, end.tab, more.claims, more.quotes) == ("%sum", "Check", (), ())
    assert end.claims[-2].edits == (("subi %x, %x", "muli %x, %x"),)
    assert end.claims[-1].pipeline == "cse"
    assert second.source == SAMPLES["wrong_carry"].source
    assert second.summary == "It needs no IR of its own."


@pytest.mark.parametrize("ending", [b"\r\n", b"\r"])
def test_a_bom_and_other_line_ends_change_nothing(folder, ending):
    before = read_lesson(folder / "first.md")
    for path in folder.iterdir():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", ending))
    assert read_lesson(folder / "first.md") == before


def test_spaces_from_a_web_page_change_nothing(folder):
    before = read_lesson(path := folder / "first.md")
    path.write_bytes(path.read_bytes().replace(b" ", "\u00a0".encode()))
    assert read_lesson(path) == before


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("format: 1\norder: 1", "colour: red\nformat: 3", 3, "has format 3, and .* reads up to 2"),
        ("pipeline:", "pipline:", 5, "did you mean 'pipeline'"),
        ("fold,cse", "fold,cze", 5, "there is no pass 'cze'"),
        ("order: 1", "order: first", 3, "a whole number"),
        ("order: 1", "order 1", 3, "written `name: value`"),
        ("order: 1", "pipeline: cse", 5, "set already, on line 3"),
        ("order: 1", "sample: wrong_cary", 3, "did you mean 'wrong_carry'"),
        ("cse\n---", "cse", 1, "lack the `---`"),
        ("# A *first*", "A *first*", 8, "starts with its title"),
        ("## Step 3", "## Step 0", 47, "step 0 comes after step 1"),
        ("- [x] `%six", "- [ ] `%six", 14, "0 are marked"),
        ("- [ ] `%zero", "- [x] `%zero", 14, "2 are marked"),
        ("Is 6 even?", "Is 6 even?\n```mlir\n%six\n```", 36, "above its heading"),
        ("- [ ] No\n", "", 35, "2 to 9 choices"),
        ("- [ ] No\n", "- [ ] Yes\n", 35, "the same"),
        ("- [ ] No\n", "- [ ] No\n- Maybe\n", 39, "only choices"),
        ("- [ ] No\n", "- [ ] No\n\nAnd then.\n", 40, "ends its section"),
        ("## More on that step", "### Question: Sure?", 40, "has one question"),
        ("### Question: Is 6 even?", "### Quiz", 37, "choices go under a heading"),
        ("### Question: Is 6 even?", "### Question", 35, "write the question"),
        ("### Question: Is", "### Predict: Is", 35, "ends the last section of step 1"),
        ("check: steps 3", "chek: steps 3", 55, "did you mean `<!-- check:"),
        ("check: steps 3", "check steps 3", 55, "did you mean `<!-- check:"),
        ("check: steps 3", "check: step 3", 55, "did you mean 'steps'"),
        ("check: steps 3", "check: steps three", 55, "write it as `check: steps 3`"),
        ("lacks arith.muli", "lacks arith.muli; passes: cse", 33, "`; pipeline: ...`"),
        ("%x => muli", "%x to muli", 58, "OLD => NEW"),
        ("pipeline: cse -->", "pipeline: cze -->", 59, "no pass 'cze'"),
        ("pipeline: cse -->", "pipeline: cse", 59, "lacks its `-->`"),
        ("no text.", "no text. <!-- check: steps 4 -->", 49, "a line of its own"),
        ("open: Check", "open: Chek", 53, "did you mean 'Check'"),
        ("select: %sum", "select: the sum", 31, "a value or an op"),
    ],
)
def test_a_mistake_has_its_file_and_line(edited, folder, old, new, line, words):
    with pytest.raises(LessonError, match=words) as raised:
        edited(old, new)
    assert raised.value.located("other").startswith(f"{folder / 'first.md'}:{line}:1: error: ")


def test_a_broken_lesson_spoils_no_other(folder):
    (folder / "first.mlir").unlink()
    (folder / "latin.md").write_bytes(b"# One\n\ncaf\xe9")
    (folder / "empty.md").write_text("")
    (folder / "folder.md").mkdir()
    (folder / "passes.md").write_text("# Passes")
    (folder / "passes.mlir").write_text("\n// pipeline: cze\n")
    (folder / "split.md").write_text("# Cases")
    (folder / "split.mlir").write_text("module {}\n\n// -----\nmodule {}")
    (folder / "README.md").write_text("No lesson.")
    catalogue = find_lessons([folder], with_shipped=False)
    assert [lesson.name for lesson in catalogue.lessons] == ["second"]
    said = [mistake.located("").removeprefix(f"{folder}/") for mistake in catalogue.mistakes]
    starts = [
        "empty.md:1:1: error: a lesson starts with its title",
        "first.md:1:1: error: it has no IR: put first.mlir beside it",
        "folder.md: error: cannot read it",
        "latin.md:3:1: error: this is not UTF-8",
        "passes.mlir:2:1: error: there is no pass 'cze'",
        "split.mlir:3:1: error: a lesson has one trace",
    ]
    assert [message[: len(start)] for message, start in zip(said, starts, strict=True)] == starts


def test_a_teachers_lessons_come_first_and_lead_to_one_another(folder, tmp_path):
    for name in ("week10", "week2", "folding"):
        (folder / f"{name}.md").write_text(f"---\nsample: tma_copy\n---\n# My {name}")
    catalogue = find_lessons([folder, folder])
    names = [lesson.name for lesson in catalogue.lessons]
    assert names[:6] == ["first", "folding", "second", "week2", "week10", "pass-order"]
    assert (catalogue.find("folding").title, catalogue.mistakes) == ("My folding", ())
    assert catalogue.after(catalogue.find("week2")).name == "week10"
    assert catalogue.after(catalogue.find("week10")) is None
    assert catalogue.find("../mine/first") is None

    (tmp_path / "week2.md").write_text("---\nsample: tma_copy\n---\n# Another")
    (clash,) = find_lessons([folder, tmp_path]).mistakes
    assert "has the same name" in clash.message


def test_an_edit_shows_at_once(edited):
    before = edited()
    assert edited("# A *first*", "# An edited") == replace(before, title="An edited lesson")


@pytest.mark.parametrize("render", [block_html, inline_html])
def test_markdown_makes_no_tag_that_runs_or_fetches(render):
    html = render(
        "<script>alert(1)</script> <img src=x onerror=alert(2)> [a](javascript:alert(3)) "
        "[b](JaVaScRiPt&colon;alert(4)) [c](data:text/html,x) [d](//host/x) [e](/x) <file:///x> "
        '![<b>f</b>](https://example.com/x.png) [g](https://example.com/?q="><b> "t\\"itle") '
        "[h](https://example.com) `<i>`"
    )
    assert set(re.findall(r"<(\w+)", html)) - {"p"} == {"a", "code"}
    assert {address[:19] for address in re.findall(r'<a href="([^"]*)"', html)} == {
        "https://example.com"
    }
    assert "[image: &lt;b&gt;f&lt;/b&gt;]" in html
