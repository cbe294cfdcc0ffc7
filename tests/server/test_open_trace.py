"""Visitors' open traces, without a browser."""

import os
import uuid
from types import SimpleNamespace

import pytest

from explorer import limits
from explorer.engine.client import POOL
from explorer.ir.toolchain import Toolchain
from explorer.server import internals, visitors
from explorer.server.open_trace import OpenTrace
from explorer.workers.context import BusyError
from explorer.workers.job import Job
from tests.support import SAMPLES, need_lavapipe
from tests.waiting import eventually

HANG = "%unit = arith.constant 1 : i16\n%loop = arith.muli %loop, %unit : i16\n"


def fresh(text=None):
    return f"// {uuid.uuid4()}\n{text or SAMPLES['tma_copy'].source}"


@pytest.fixture
def tasks(monkeypatch):
    """The name of each task that reaches a worker."""
    names, perform = [], POOL._perform

    def noting(ticket, task, *rest):
        names.append(task.function)
        return perform(ticket, task, *rest)

    monkeypatch.setattr(POOL, "_perform", noting)
    return names


def test_a_class_costs_one_trace_one_lint_and_one_check(tasks):
    source = fresh()
    traces = [OpenTrace(source, "canonicalize") for _ in range(30)]
    traces[0].close()  # the one who began it
    assert all(opened.wait(120) for opened in traces)
    eventually(lambda: all(opened.check().verdict for opened in traces[1:]))
    for opened in traces:
        opened.close()
    latecomer = OpenTrace(source, "canonicalize")
    assert latecomer.trace().steps and latecomer.check().verdict.verdict == "agrees"
    assert tasks == ["trace", "lint", "verdicts"]
    assert len({opened.id for opened in traces}) == 30


def test_a_saved_file_of_rules_makes_another_trace(tmp_path):
    (rules := tmp_path / "rules.py").write_text("")
    traces = [OpenTrace("", "", Toolchain(rules=(str(rules),))) for _ in range(2)]
    os.utime(rules, (1, 1))
    traces += [OpenTrace("", "", Toolchain(rules=(str(rules),))), OpenTrace("", "")]
    assert len({opened.shared.key for opened in traces}) == 3
    assert traces[0].shared.key == traces[1].shared.key


def test_a_hang_ends_when_its_visitor_leaves_and_is_not_kept(tasks):
    opened = OpenTrace(source := fresh(HANG), "canonicalize")
    opened.shared.parsed.wait()
    opened.results.put(("compiled",), "PTX")
    shared = opened.shared
    opened._tab.leave()
    assert shared.finished.wait(120)
    assert "was stopped" in shared.trace().error.message
    assert opened.is_stale and opened.results.values() == []
    again = OpenTrace(source, "canonicalize")
    again.shared.parsed.wait()
    again.close()
    assert tasks == ["trace", "trace"]


def test_a_busy_server_is_not_remembered(monkeypatch):
    source = fresh("")
    with monkeypatch.context() as patch:
        patch.setattr(limits, "QUEUE_LENGTH", 0)
        refused = OpenTrace(source, "cse")
        refused.wait()
    assert isinstance(refused.refusal, BusyError)
    opened = OpenTrace(source, "cse")
    assert opened.wait(120) and opened.refusal is None


def test_what_a_visitor_keeps_is_bounded_by_bytes(monkeypatch):
    monkeypatch.setattr(limits, "KEPT_BYTES", 2_500)
    opened = OpenTrace("", "")
    for step in range(5):
        opened.results.put(step, str(step) * 1_000)
    assert opened.results.values() == ["3" * 1_000, "4" * 1_000]
    opened.results.put("large", "x" * 9_000)
    assert opened.results.values() == ["x" * 9_000]
    for step in range(100):
        opened.results.put(step, step)
    assert opened.results.values() == list(range(76, 100))


def test_old_uploads_make_room_for_new_ones(monkeypatch):
    from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
    from streamlit.runtime.uploaded_file_manager import UploadedFileRec

    monkeypatch.setattr(visitors.st, "get_option", lambda _: 1)
    uploads, names = MemoryUploadedFileManager(""), list("abcdef")
    for name in names:
        uploads.add_file("tab", UploadedFileRec(name, name, "", bytes(2**20)))
    server = SimpleNamespace(uploaded_file_mgr=uploads)
    monkeypatch.setattr(internals.runtime, "exists", lambda: True)
    monkeypatch.setattr(internals.runtime, "get_instance", lambda: server)
    visitors._trim_uploads("tab")
    assert [file.name for file in uploads.get_files("tab", names)] == names[-limits.UPLOADS_KEPT :]


def test_a_shape_that_only_this_machine_lacks_is_a_warning():
    need_lavapipe()
    opened = OpenTrace(fresh(SAMPLES["coopmatrix_gemm_16"].source), "")
    eventually(lambda: opened.marks)
    (mark,) = opened.marks
    assert mark.severity == "warning" and "lists the matrix shape 16x16x16" in mark.message


def test_a_view_gets_all_that_it_needs_however_large_one_part_is():
    opened, made = OpenTrace("module {}", ""), []

    def obtained(name, size):
        found = opened.obtain((name,), lambda _: made.append(name) or bytes(size))
        return found.result() if isinstance(found, Job) else found

    for _ in range(3):
        assert (len(obtained("small", 1)), len(obtained("large", limits.KEPT_BYTES))) == (
            1,
            limits.KEPT_BYTES,
        )
    assert made == ["small", "large"]
    opened.close()
