"""What an exported page holds. `tests/ui/test_sharing.py` opens one."""

import json
import re

import pytest

import explorer
from explorer.export import html as offline
from tests.support import DATA, function, traced

FOLDS = function(
    "%x: i32",
    """
  %zero = arith.constant 0 : i32
  %a = arith.addi %x, %zero : i32
  %b = arith.muli %a, %x : i32
  %c = arith.subi %b, %zero : i32
  return %c : i32""",
)
GRAPHS = "dataflow", "control", "dataflow.all", "control.all"


def held(page):
    data = json.loads(re.search('id="trace">(.*?)</script>', page)[1])
    return data | data["trace"]


def test_it_holds_every_step_with_both_graphs():
    trace = traced(FOLDS)
    data = held(explorer.export_html(trace, -1))
    assert [step["summary"] for step in data["steps"]] == [step.summary for step in trace.steps]
    assert data["view"] == {"step": "2"}
    assert set(data["packedGraphs"]) == {f"{n}:{v}" for n in range(3) for v in GRAPHS}
    assert data["check"]["verdict"] == "agrees"
    with pytest.raises(explorer.ExplorerError, match="step"):
        explorer.export_html(trace, 3)


def test_what_there_was_no_time_for_is_not_claimed(monkeypatch):
    monkeypatch.setattr(offline, "CHECK_SECONDS", 0)
    monkeypatch.setattr(offline, "GRAPH_SECONDS", 0)
    data = held(explorer.export_html(traced(FOLDS), 2))
    assert [verdict[1] for verdict in data["check"]["verdicts"]] == ["agrees", "unchecked"]
    assert data["check"]["verdict"] == "unchecked"
    assert set(data["packedGraphs"]) == {f"2:{kind}" for kind in GRAPHS}


def test_a_crash_is_exported_with_its_message():
    trace = explorer.trace_passes((DATA / "umod-chain-zero-divisor.mlir").read_text())
    assert "crashed" in held(explorer.export_html(trace))["error"]


@pytest.mark.parametrize(
    ("comment", "lesson", "title"),
    [
        ("// Three folds", None, "Three folds"),
        ("// launch: grid=1", None, "@f"),
        ("// pipeline: cse", None, "@f"),
        ("// Three folds", {"title": "A <lesson>"}, "A &lt;lesson&gt;"),
    ],
)
def test_the_title_is_words_and_no_setting(comment, lesson, title):
    page = offline.offline_page(traced(f"{comment}\nfunc.func private @f()", ""), 0, {}, lesson)
    assert f"<title>{title}" in page
