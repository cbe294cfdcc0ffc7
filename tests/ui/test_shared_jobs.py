"""Visitors' jobs, without a browser."""

import os
import uuid

import pytest

from explorer import limits
from explorer.engine.client import POOL
from explorer.ir.toolchain import Toolchain
from explorer.server import visitors
from explorer.server.job import TraceJob
from explorer.shipped import samples
from explorer.workers.claims import BusyError
from tests.support import SAMPLES, need_lavapipe
from tests.waiting import eventually

HANG = "%unit = arith.constant 1 : i16\n%loop = arith.muli %loop, %unit : i16\n"


def fresh(text=None):
    return f"// {uuid.uuid4()}\n{text or samples()[0].source}"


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
    jobs = [TraceJob(source, "canonicalize") for _ in range(30)]
    jobs[0].cancel()  # the one who began it
    assert all(job.wait(120) for job in jobs)
    eventually(lambda: all(job.check().verdict for job in jobs[1:]))
    for job in jobs:
        job.cancel()
    latecomer = TraceJob(source, "canonicalize")
    assert latecomer.trace().steps and latecomer.check().verdict.verdict == "agrees"
    assert tasks == ["trace", "lint", "verdicts"]
    assert len({job.id for job in jobs}) == 30


def test_a_saved_file_of_rules_makes_another_trace(tmp_path):
    (rules := tmp_path / "rules.py").write_text("")
    jobs = [TraceJob("", "", Toolchain(rules=(str(rules),))) for _ in range(2)]
    os.utime(rules, (1, 1))
    jobs += [TraceJob("", "", Toolchain(rules=(str(rules),))), TraceJob("", "")]
    assert len({job.content for job in jobs}) == 3
    assert jobs[0].content == jobs[1].content


def test_a_hang_ends_when_its_visitor_leaves_and_is_not_kept(tasks):
    job = TraceJob(source := fresh(HANG), "canonicalize")
    job.wait_for_parse()
    job.remember(("compiled",), "PTX")
    tracing = job._tracing
    job._tab.leave()
    assert tracing.finished.wait(120)
    assert "was stopped" in tracing.trace().error.message
    assert job.is_stale and job.results == {}
    again = TraceJob(source, "canonicalize")
    again.wait_for_parse()
    again.cancel()
    assert tasks == ["trace", "trace"]


def test_a_busy_server_is_not_remembered(monkeypatch):
    source = fresh("")
    with monkeypatch.context() as patch:
        patch.setattr(limits, "QUEUE_LENGTH", 0)
        refused = TraceJob(source, "cse")
        refused.wait()
    assert isinstance(refused.refusal, BusyError)
    job = TraceJob(source, "cse")
    assert job.wait(120) and job.refusal is None


def test_what_a_visitor_keeps_is_bounded_by_bytes(monkeypatch):
    monkeypatch.setattr(limits, "KEPT_BYTES", 2_500)
    job = TraceJob("", "")
    for step in range(5):
        job.remember((step,), "x" * 1_000)
    assert list(job.results) == [(3,), (4,)]


def test_old_uploads_make_room_for_new_ones(monkeypatch):
    from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
    from streamlit.runtime.uploaded_file_manager import UploadedFileRec

    monkeypatch.setattr(visitors.st, "get_option", lambda _: 1)
    uploads, names = MemoryUploadedFileManager(""), list("abcdef")
    for name in names:
        uploads.add_file("tab", UploadedFileRec(name, name, "", bytes(2**20)))
    visitors._trim_uploads(uploads, "tab")
    assert [file.name for file in uploads.get_files("tab", names)] == names[-limits.UPLOADS_KEPT :]


def test_a_shape_that_only_this_machine_lacks_is_a_warning():
    need_lavapipe()
    job = TraceJob(fresh(SAMPLES["coopmatrix_gemm_16"].source), "")
    eventually(lambda: job.marks)
    (mark,) = job.marks
    assert mark.severity == "warning" and "lists the matrix shape 16x16x16" in mark.message
