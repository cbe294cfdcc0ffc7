"""No text stands against a step that it does not describe."""

import json

import pytest

from explorer import trace_passes
from explorer.lessons.catalogue import find_lessons
from explorer.lessons.checker import disagreements, trace_of
from explorer.lessons.fields import fields_of


def fields(name, old="", new="", pipeline=None):
    lesson = find_lessons().find(name)
    assert old in lesson.source
    trace = trace_passes(lesson.source.replace(old, new), pipeline or lesson.pipeline)
    return json.loads(json.dumps(fields_of(lesson, trace)))


def outline(found):
    """The step of each page, with a mark where it asks."""
    return " ".join(f"{page['step']}{'?' * bool(page.get('question'))}" for page in found["pages"])


@pytest.mark.parametrize(
    ("old", "new", "pipeline", "changed", "until", "pages"),
    [
        ("", "", None, [], None, "0? 1? 2 3? 3"),
        ("func.func", "// A note\nfunc.func", None, ["source"], None, "0? 1? 2 3? 3"),
        ("", "", "canonicalize,cse,canonicalize,cse", ["passes"], None, "0? 1? 2 3? 3"),
        ("", "", "canonicalize,cse", ["passes"], 1, "0? 1"),
        ("", "", "cse,canonicalize", ["passes"], 0, "0"),
        ("cmpi eq", "cmpi ne", "cse", ["source", "passes"], -1, ""),
    ],
)
def test_the_text_goes_as_far_as_the_steps_are_its_own(old, new, pipeline, changed, until, pages):
    found = fields("pass-order", old, new, pipeline)
    assert (found["changed"], found["until"], outline(found)) == (changed, until, pages)


@pytest.mark.parametrize("swizzle", ["none", "swizzle_64b"])
def test_a_descriptors_settings_may_change(swizzle):
    own, found = fields("swizzles"), fields("swizzles", "swizzle_128b", swizzle)
    assert (found["changed"], found["until"], outline(found)) == (["source"], None, outline(own))
    assert fields("swizzles", "8x32", "16x32")["until"] == -1


def test_a_page_selects_its_op(edited):
    lesson = edited()
    trace = trace_of(lesson)
    selected = fields_of(lesson, trace)["pages"][1]["select"]
    assert next(line.text for line in trace.listing(1) if line.id == selected).split()[0] == "%sum"


def test_a_section_that_has_drifted_is_withheld(edited):
    lesson = edited("`%six is 6`", "`%six is 5`")
    pages = fields_of(lesson, trace_of(lesson))["pages"]
    assert pages[0] == {"step": 0, "mistake": "first.md, line 18"}
    assert "Constants" in pages[1]["heading"]


def test_the_order_of_choices_is_not_the_authors(edited):
    def question(lesson):
        return fields_of(lesson, trace_of(lesson))["pages"][1]["question"]

    before = question(edited())
    assert before["choices"][before["right"]]["text"] == "Yes"
    assert question(edited("- [x] Yes\n- [ ] No", "- [ ] No\n- [x] Yes")) == before
    assert question(edited("Is 6 even", "Is 6 round"))["id"] != before["id"]


def test_a_bare_prediction_takes_its_choices_from_the_trace(edited, folder):
    (folder / "first.md").write_text("---\npipeline: fold\n---\n# Bare\n### Predict\n")
    lesson = edited()
    trace = trace_of(lesson)
    question = fields_of(lesson, trace)["pages"][0]["question"]
    found = {
        choice["text"].split()[0].removeprefix("<code>"): choice["why"]
        for choice in question["choices"]
    }
    assert list(found)[question["right"]] == "%six"
    assert "2 * 3 -&gt; 6" in found.pop("%six")
    assert found == {
        "%zero": "Its turn comes in step 2.",
        "%result": "Its turn comes in step 3.",
        "%sum": "The next step leaves it as it is.",
    }
    assert disagreements(lesson, trace) == []

    edited("%zero = arith.subi %x, %x", "%zero = arith.muli %two, %three", "first.mlir")
    whole = edited("pipeline: fold", "pipeline: cse")
    (finding,) = disagreements(whole, trace_of(whole))
    assert (finding.line, finding.message[:17]) == (5, "write the choices")
