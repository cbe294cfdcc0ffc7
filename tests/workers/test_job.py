import threading

from explorer import EngineError, InputError
from explorer.workers.context import BusyError, CancelledError, JobContext, Visitor
from explorer.workers.job import Job
from tests.waiting import eventually


def started(work):
    return Job(JobContext(Visitor()), work)


def failing(error):
    def work(_):
        raise error

    (job := started(work)).outcome(60)
    return job


def test_a_job_reports_its_status_and_then_its_result():
    go = threading.Event()
    job = started(lambda report: report("waiting") or go.wait(60))
    eventually(lambda: job.status == "waiting")
    assert job.outcome() is None
    go.set()
    assert job.outcome(60) is True
    job.stop()
    assert not job.is_halted


def test_a_stopped_job_ends_at_its_next_report():
    def work(report):
        while True:
            report("spinning")
            threading.Event().wait(0.01)

    (job := started(work)).stop()
    assert job.is_halted
    assert isinstance(job.outcome(60), CancelledError)


def test_only_a_halt_is_worth_another_try():
    errors = InputError("bad"), BusyError("full"), KeyError("oops")
    jobs = list(map(failing, errors))
    assert [job.is_halted for job in jobs] == [False, True, False]
    assert [type(job.outcome()) for job in jobs] == [InputError, BusyError, EngineError]
    assert jobs[2].outcome().message == "internal error: KeyError: 'oops'"
