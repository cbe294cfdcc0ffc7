import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from explorer import EngineError, InputError
from explorer.workers.cache import SharedAnswers, digest, shared_cache
from explorer.workers.context import BusyError, CancelledError, JobContext, Visitor


def ask(cache, *arguments):
    return JobContext(Visitor()).run(cache.get, *arguments)


def test_those_who_ask_at_once_cost_one_computation():
    cache, calls, everyone = SharedAnswers(10**6), [], threading.Barrier(30)

    def student(_):
        everyone.wait()
        return ask(cache, "sample", lambda: calls.append(threading.Event().wait(0.1)) or ["svg"])

    with ThreadPoolExecutor(30) as room:
        answers = list(room.map(student, range(30)))
    assert (answers, len(calls)) == ([["svg"]] * 30, 1)
    assert len(set(map(id, answers))) == 30


@pytest.mark.parametrize(
    ("error", "is_kept"),
    [(InputError("bad", 3), True), (EngineError("hung"), False), (BusyError("full"), False)],
)
def test_of_failures_only_the_inputs_own_is_kept(error, is_kept):
    cache, calls = SharedAnswers(10**6), []

    def fail():
        calls.append(1)
        raise error

    for _ in range(2):
        with pytest.raises(type(error)) as raised:
            ask(cache, "key", fail)
        assert (raised.value.message, raised.value.line) == (error.message, error.line)
    assert len(calls) == (1 if is_kept else 2)


def test_when_the_first_visitor_leaves_the_next_takes_over():
    cache, started = SharedAnswers(10**6), threading.Event()

    def leave():
        started.set()
        threading.Event().wait(0.2)
        raise CancelledError

    with ThreadPoolExecutor(1) as room:
        first = room.submit(ask, cache, "key", leave)
        started.wait()
        assert ask(cache, "key", lambda: "mine") == "mine"
    assert isinstance(first.exception(), CancelledError)


def test_an_answer_that_ran_out_of_time_and_a_commands_answer_are_not_kept():
    cache = SharedAnswers(10**6)
    assert ask(cache, "why", lambda: "partial", 0) == "partial"
    assert cache.get("why", lambda: "a command's") == "a command's"
    assert ask(cache, "why", lambda: "whole") == "whole"


def test_a_cache_is_bounded_by_bytes_and_keeps_what_is_used():
    cache = shared_cache(100_000, len)
    for number in range(50):
        cache.put(number, f"{number:10000}")
        assert int(cache.get(0)) == 0
        assert sum(map(len, cache.values())) <= 100_000
    cache.put("huge", " " * 90_000)
    assert [cache.get(key) for key in (1, 49, "huge")] == [None, f"{49:10000}", None]


def test_a_key_depends_on_content_alone():
    word = "ab" * 3
    assert digest((word, word)) == digest((word, "".join(["aba", "bab"]))) != digest((word, "ab"))
