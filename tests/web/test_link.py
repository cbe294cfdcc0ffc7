"""Links and saved states."""

import base64
import json
import tracemalloc
import zlib
from dataclasses import replace
from urllib.parse import parse_qsl

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import explorer
from explorer import limits
from explorer.web import link
from explorer.web.link import View, Work
from tests.support import DATA, SAMPLES

SOURCE = """// é, "quotes" & a + sign
func.func @f(%x: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %sum = arith.addi %x, %zero : i32
  return %sum : i32
}
"""
WORK = Work(SOURCE, "canonicalize{max-iterations=3},cse", 0, "mlir-opt-22 (LLVM 22.1)", "order")
VIEW = View(
    step="1",
    graph="control",
    layout="split",
    lines="all",
    pane="diff",
    filter="addi @f",
    op="o3",
    value="a0",
    answers='{"1":2}',
    present="1",
    tab="Export a test",
    versus="=fold",
    versus_engine="=",
)
PANED = replace(VIEW, code="source", left="0", right="45", target="step", reach="wide")


def opened(query):
    return link.from_query(dict(parse_qsl(query)))


def holding(data):
    return {"v": "1", "s": base64.urlsafe_b64encode(zlib.compress(data)).decode()}


def test_formats_1_and_2_open_whole():
    """They were presenting, which hid the tab; and the selection's panel stood beside the diff."""
    now = replace(VIEW, tab="", pane="")
    for number, view in {1: link.Format1View(**vars(now)), 2: now}.items():
        assert opened((DATA / f"format{number}-link.txt").read_text().strip()) == (WORK, view)
        assert link.from_file((DATA / f"format{number}-state.txt").read_text()) == (WORK, view)


@pytest.mark.parametrize(
    ("old", "now"),
    [
        (View(pane="diff"), View(pane="diff")),
        (View(pane="diff", tab="Check"), View(tab="Check")),
        (View(step="2", tab="Run"), View(step="2", tab="Run", target="step")),
        (View(op="o3", panel='{"wide":true}'), View(op="o3", panel='{"wide":true}', pane="graph")),
    ],
)
def test_what_format_2_had_in_sight_stays_in_sight(old, now):
    assert opened(link.to_query(WORK, old).replace("v=3", "v=2", 1)) == (WORK, now)


def test_format_3_opens_whole():
    assert opened((DATA / "format3-link.txt").read_text().strip()) == (WORK, PANED)
    assert link.from_file((DATA / "format3-state.txt").read_text()) == (WORK, PANED)


@settings(derandomize=True, max_examples=60, database=None, deadline=None)
@given(st.text(), st.text(), st.integers(0, 999))
def test_any_work_comes_back(source, pipeline, case):
    work = Work(source, pipeline, case)
    assert opened(link.to_query(work, VIEW)) == (work, VIEW)
    assert link.from_file(link.to_file(work, VIEW)) == (work, VIEW)


def test_a_link_cut_anywhere_is_refused():
    query = link.to_query(WORK, VIEW)
    for end in range(len(query)):
        with pytest.raises(explorer.InputError, match="damaged"):
            opened(query[:end])


def test_what_mail_and_chat_add_is_ignored():
    query = link.to_query(WORK, VIEW)
    for more in ("&utm_source=mail", ").", "%0A", "="):
        assert opened(query + more) == (WORK, VIEW)


@pytest.mark.parametrize(
    "data",
    [
        b"[]",
        b"[" * 100_000,
        b"\xff",
        b'{"source": ""}',
        b'{"source": 1, "pipeline": ""}',
        b'{"source": "", "pipeline": "", "case": true}',
        b'{"source": "\\ud800", "pipeline": ""}',
        b'{"source": "", "pipeline": "", "run": "ssh://somewhere"}',
    ],
    ids=lambda data: repr(data[:50]),
)
def test_other_contents_are_damage(data):
    with pytest.raises(explorer.InputError, match="damaged"):
        link.from_query(holding(data))


def test_a_wrong_view_or_a_later_version_is_named():
    query = link.to_query(WORK, View())
    with pytest.raises(explorer.InputError, match="`step` cannot be '-1'"):
        opened(f"step=-1&{query}")
    with pytest.raises(explorer.InputError, match="format 4, from a later"):
        opened(query.replace("v=3", "v=4", 1))


def test_a_link_is_not_expanded_past_the_limit():
    just_over = json.dumps(
        {"source": "é" * (limits.SOURCE_BYTES // 2) + " ", "pipeline": ""}, ensure_ascii=False
    )
    links = holding(just_over.encode()), holding(b" " * 20 * limits.SOURCE_BYTES)
    tracemalloc.start()
    for query in links:
        with pytest.raises(explorer.InputError, match="more than the limit of 5 MB"):
            link.from_query(query)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * limits.SOURCE_BYTES


def test_every_sample_fits_the_8_kb_that_proxies_allow():
    assert (
        max(len(link.to_query(Work(s.source, s.pipeline), VIEW)) for s in SAMPLES.values()) < 7000
    )


def test_a_saved_state_is_mlir_and_outlives_windows():
    text = link.to_file(WORK, VIEW)
    assert explorer.run_passes(text) == explorer.run_passes(SOURCE)
    work, view = link.from_file(text.replace("\n", "\r\n"))
    assert (work.source, work.pipeline, view) == (SOURCE.replace("\n", "\r\n"), WORK.pipeline, VIEW)
    work, view = link.from_file(text.replace("\n", "\r"))
    assert (work.source, view) == (SOURCE.replace("\n", "\r"), VIEW)
    assert link.from_file(text + "func.func private @added()\n") is None
