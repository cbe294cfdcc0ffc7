"""The shipped lessons agree with the engine, and the checker can tell when one does not."""

import functools
import json
import re
from dataclasses import replace

import pytest

from explorer.cli import main
from explorer.lessons.catalogue import find_lessons
from explorer.lessons.checker import disagreements, trace_of
from explorer.lessons.claims import objection_to, read_claim
from explorer.lessons.fields import fields_of
from explorer.lessons.markdown import plain
from explorer.lessons.matching import mentions, mismatches
from explorer.lessons.model import Quote
from tests.support import ROOT, function

SHIPPED = {lesson.name: lesson for lesson in find_lessons().lessons}
MANUAL = (ROOT / "docs/lessons.md").read_text()
traced = functools.cache(trace_of)


def test_every_file_is_a_lesson_and_the_manual_lists_it():
    assert {path.stem for path in (ROOT / "lessons").iterdir()} == set(SHIPPED)
    assert re.findall(r"^\| `([\w-]+)` \| [A-Z]", MANUAL.partition("## Writing")[0], re.M) == [
        *SHIPPED
    ]


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_lesson_agrees_with_the_engine(name):
    lesson = SHIPPED[name]
    trace = traced(lesson)
    assert disagreements(lesson, trace) == []
    if ",to-" not in lesson.pipeline:  # a named pipeline has more steps than are worth a page
        assert {page.step for page in lesson.pages} == {*range(len(trace.steps) + 1), None}
    questions = [page.question for page in lesson.pages if page.question]
    assert any(question.predicts for question in questions)
    assert all(choice.why for question in questions for choice in question.choices)


@pytest.mark.parametrize("name", SHIPPED)
def test_no_other_choice_would_pass_for_the_right_prediction(name):
    lesson = SHIPPED[name]
    for page in (page for page in lesson.pages if page.question and page.question.predicts):
        for wrong in (choice for choice in page.question.choices if not choice.is_right):
            choices = tuple(
                replace(choice, is_right=choice is wrong) for choice in page.question.choices
            )
            swapped = replace(page, question=replace(page.question, choices=choices))
            assert any(
                finding.line == wrong.line for finding in mismatches(swapped, traced(lesson))
            )


def test_neither_place_nor_length_tells_the_right_answer():
    pages = (
        page for lesson in SHIPPED.values() for page in fields_of(lesson, traced(lesson))["pages"]
    )
    places = [page["question"]["right"] for page in pages if page["question"]]
    assert max(map(places.count, places)) < len(places) / 2
    questions = [
        page.question for lesson in SHIPPED.values() for page in lesson.pages if page.question
    ]
    for pick in (min, max):
        guesses = [
            pick(question.choices, key=lambda choice: len(plain(choice.text)))
            for question in questions
        ]
        assert sum(guess.is_right for guess in guesses) < len(questions) / 2


@pytest.mark.parametrize(
    ("old", "new", "severity", "line", "words"),
    [
        ("`2 * 3 -> 6`", "`2 * 3 -> 60`", "error", 24, "but step 1 is `arith.muli: 2 * 3 -> 6"),
        ("in `fold`", "in `cse`", "error", 47, "the heading says `cse`"),
        ("## Step 3", "## Step 2", "error", 47, "but step 2 is `arith.subi"),
        ("## Step 3", "## Step 4", "error", 47, "there is no step 4: the trace has 0 to 3"),
        ("constant 6 :", "constant 7 :", "error", 27, "step 1 has no line"),
        ("```mlir", "```ptx", "error", 27, "step 1 does not compile: there is no kernel"),
        ("`%six is 6`", "`%six is 5`", "error", 18, "the right answer says `%six is 5`"),
        ("select: %sum", "select: %two", "error", 24, "step 1 has no %two to select"),
        ("has arith.subi", "has arith.muli", "error", 32, "step 1 has no `arith.muli"),
        ("lacks arith.muli", "lacks arith.subi", "error", 33, "step 1 has `arith.subi`"),
        ("stays %sum", "stays %six", "error", 54, "%six does not stay"),
        ("stays %sum", "stays %other", "error", 54, "the input has no %other"),
        ("steps 3", "steps 2", "error", 55, "there are 3 steps"),
        ("steps 3", "fails refuses", "error", 55, "does not fail"),
        ("verdict agrees", "verdict wrong", "error", 56, "the check says `agrees"),
        ("lint nothing", "lint too wide", "error", 57, "lint says nothing"),
        ("=> muli %x, %x", "=> xori %x, %x", "error", 58, "%zero does not stay"),
        ("=> muli %x, %x", "=> muli %x, %y", "error", 58, "undeclared"),
        ("edit: subi %x, %x", "edit: subi %y, %y", "error", 58, "the source has no"),
        ("pipeline: cse -->", "pipeline: fold -->", "error", 59, "there are 3 steps"),
        ("`x + 0 -> x`, in `fold`", "Zero", "warning", 47, "nothing ties this section"),
        ("`%six is 6`", "The product", "warning", 18, "the right answer is unchecked"),
        ("`%zero is 0`", "`arith.muli`", "warning", 16, "may be right"),
        ("[x] Yes", "[x] Yes, since it is twice three", "warning", 35, "gives it away"),
        ("has no text", "has no `%sun`", "warning", 47, "names %sun"),
    ],
)
def test_drift_is_found(edited, old, new, severity, line, words):
    lesson = edited(old, new)
    claims = [
        replace(page, claims=tuple(c for c in page.claims if c.line == line))
        for page in lesson.pages
    ]
    (finding,) = disagreements(replace(lesson, pages=tuple(claims)), trace_of(lesson))
    assert (finding.severity, finding.line) == (severity, line)
    assert words in finding.message


@pytest.mark.parametrize(
    ("name", "claim", "objection"),
    [
        ("swizzles", "banks %swizzled column 0: 0 0 0", "the banks are 0 4 8"),
        ("swizzles", "banks %plain column 32: 0", "the box has 8 rows of 32"),
        ("swizzles", "banks %t column 0: 0", "has no descriptor %t"),
        ("swizzles", "banks %swizzled column 0: 0; edit: _128b => _32b", "would refuse"),
        ("mma-lanes", "lane %d A[9, 10]: 4", "the lane is 5"),
        ("mma-lanes", "lane %d C[16, 0]: 0", "the lane is none"),
        ("mma-lanes", "lane %fa A[0, 0]: 0", "has no mma.sync %fa"),
        ("miscompile", "verdict wrong: step 3", "wrong: step 2"),
        ("nv-to-khr", "fails two roles; pipeline: coopmatrix-nv-to-khr", "not a constant"),
        ("nv-to-khr", "steps 0; pipeline: coopmatrix-nv-to-khr", "not a constant"),
    ],
)
def test_a_false_claim_is_told_what_is_so(name, claim, objection):
    trace = traced(SHIPPED[name])
    assert objection in objection_to(read_claim(claim, 1), trace, len(trace.steps))


def test_misquoted_ptx_is_found():
    lesson = SHIPPED["tma-to-ptx"]
    quotes = Quote(1, "ptx", "cp.async.bulk.tensor.2d"), Quote(2, "ptx", "cp.async.bulk.tensor.3d")
    page = replace(lesson.pages[-1], quotes=quotes)
    assert [
        other.line for other in disagreements(replace(lesson, pages=(page,)), traced(lesson))
    ] == [2]


@pytest.mark.parametrize(
    ("text", "words", "found"),
    [
        ("a  =\tb", "a = b", True),
        ("%c32 = 32", "%c3", False),
        ("%x1", "x1", False),
        ("is 2.5", "is 2", False),
        ("is 2.", "is 2", True),
        ("a b c", "a ... c", True),
        ("a b c", "c ... a", False),
        ("a\nc", "a ... c", False),
    ],
)
def test_words_match_whole(text, words, found):
    assert mentions(text, words) == found


def test_the_manuals_lesson_agrees(tmp_path, capsys):
    (tmp_path / "double.mlir").write_text(re.search(r"```mlir\n(.*?)```", MANUAL, re.S)[1])
    text = "".join(body for _, body in re.findall(r"(`{3,4})markdown\n(.*?)\1", MANUAL, re.S))
    (tmp_path / "double.md").write_text(text)
    assert text.count("<!-- check:") == 3
    assert main(["lessons", str(tmp_path)]) == 0
    assert capsys.readouterr()[0] == "double: Doubling (1 step, 1 question): agrees\n"


def test_the_command_reports_each_lesson(edited, folder, capsys):
    assert main(["lessons", str(folder), "--json"]) == 0
    first, second = map(json.loads, capsys.readouterr()[0].splitlines())
    assert (first["name"], first["steps"], first["questions"], first["findings"]) == (
        "first",
        3,
        2,
        [],
    )
    assert (second["format"], second["title"]) == (1, "On a sample")

    edited("constant 3", "constant 4", "first.mlir")
    (folder / "second.md").write_text("# Broken IR")
    (folder / "second.mlir").write_text("\nfunc.func @f() {\n  return %x\n}")
    assert main(["lessons", str(folder)]) == 1
    out, errors = capsys.readouterr()
    assert out == "first: A first lesson (3 steps, 2 questions): disagrees with the engine\n"
    assert f"{folder}/first.md:24:1: error: the heading says `2 * 3 -> 6`" in errors
    assert re.search(r"second\.mlir:[34]:1: error: ", errors)


def test_serve_does_not_start_on_a_bad_folder(folder, tmp_path, capsys, monkeypatch):
    monkeypatch.delattr("os.execv")
    (folder / "third.md").write_text("\nNo title")
    (folder / "fourth.md").write_text("# No IR")
    for given, status, words in [
        (tmp_path / "none", 2, ["there is no folder"]),
        (folder / "first.md", 2, ["give the folder"]),
        (tmp_path, 2, ["has no lesson"]),
        (folder, 1, ["third.md:2:1: error: a lesson starts", "fourth.md:1:1: error: it has no IR"]),
    ]:
        assert main(["serve", "--no-browser", "--lessons", str(given)]) == status
        errors = capsys.readouterr()[1]
        assert [word for word in words if word not in errors] == []


def test_a_lesson_can_be_about_the_teachers_rules(tmp_path, capsys):
    (tmp_path / "drop.py").write_text(
        "from explorer.rules import Rule\n"
        "class Drop(Rule):\n"
        "    name, ops = 'drop-and', ['arith.andi']\n"
        "    def apply(self, op, changes):\n"
        "        return changes.replace(op, op.operands[0])\n"
        "RULES = [Drop()]\n"
    )
    body = "%y = arith.andi %x, %x : i32\nreturn %y : i32"
    (tmp_path / "own.mlir").write_text("// pipeline: user-rules\n" + function("%x: i32", body))
    (tmp_path / "own.md").write_text("# Mine\n## Step 1: `drop-and`\n<!-- check: steps 1 -->")
    assert main(["lessons", str(tmp_path), "--rules", str(tmp_path / "drop.py")]) == 0
    assert main(["lessons", str(tmp_path)]) == 1
    assert "give the rules with --rules" in capsys.readouterr()[1]


@pytest.mark.parametrize(
    ("name", "claim", "objection"),
    [
        ("bank-conflicts", "wavefronts %w =: 1", "takes 32 wavefronts"),
        ("bank-conflicts", "sectors %v =: 32", "takes 4 sectors"),
        ("bank-conflicts", "wavefronts %v =: 1", "no request to shared memory"),
        ("bank-conflicts", "wavefronts %u =: 1", "the source has no"),
        ("bank-conflicts", "hazard race", "finds none"),
        ("bank-conflicts", "matches a", "no `// expect:`"),
        ("bank-conflicts", "matches out; edit: a.T => a", "values differ"),
        ("race", "hazard none", "finds race on line 18 and 20"),
        ("race", "hazard race: store %w and %w =", "finds race"),
        ("race", "hazard fence", "finds race"),
    ],
)
def test_a_false_claim_about_a_run_is_found(name, claim, objection):
    assert objection in objection_to(read_claim(claim, 1), traced(SHIPPED[name]), 1)
