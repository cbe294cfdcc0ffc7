"""Format 1 of links and lessons counted `cse` and its like as one step."""

import shutil
from urllib.parse import parse_qsl

import pytest

from explorer.lessons.catalogue import read_lesson
from explorer.lessons.checker import disagreements, trace_of
from explorer.lessons.fields import fields_of
from explorer.ui import address
from explorer.ui.state import State
from explorer.web import link
from tests.support import DATA

SOURCE = """func.func @f(%x: i32, %y: i32) -> (i32, i32, i32) {
  %a = arith.muli %x, %y : i32
  %b = arith.muli %x, %y : i32
  %c = arith.xori %x, %y : i32
  %d = arith.xori %x, %y : i32
  %e = arith.subi %a, %b : i32
  return %e, %c, %d : i32, i32, i32
}
"""


def lesson_of(name, folder):
    (folder / "twice.mlir").write_text(SOURCE)
    return read_lesson(shutil.copy(DATA / name, folder / "twice.md"))


@pytest.mark.parametrize("name", ["format1-whole-passes.md", "format2-lesson.md"])
def test_a_lesson_has_its_pages_at_the_same_states(name, tmp_path):
    trace = trace_of(lesson := lesson_of(name, tmp_path))
    assert disagreements(lesson, trace) == []
    pages = fields_of(lesson, trace)["pages"]
    assert [(page["step"], "mistake" in page) for page in pages] == [
        (step, False) for step in (0, 2, 3)
    ]


def test_new_numbers_in_the_old_format_get_a_hint(tmp_path):
    path = tmp_path / "twice.md"
    lesson_of("format2-lesson.md", tmp_path)
    path.write_text(path.read_text().replace("format: 2\n", ""))
    found = disagreements(lesson := read_lesson(path), trace_of(lesson))
    assert "set `format: 2`" in found[0].message


@pytest.mark.parametrize(
    ("version", "written", "opened"), [(1, 0, 0), (1, 1, 2), (1, 2, 3), (2, 1, 1)]
)
def test_a_link_opens_at_the_same_state(version, written, opened):
    query = link.to_query(link.Work(SOURCE, "cse,canonicalize"), link.View(step=str(written)))
    address.open_link(state := State(), dict(parse_qsl(query)) | {"v": str(version)})
    assert state.view == link.View(step=str(opened))
    state.opened().close()
