"""The order in which runs of the page's script start."""

import threading

import pytest

from explorer.server import turns


@pytest.mark.parametrize("gives_up", [False, True])
def test_a_run_waits_for_the_one_before_unless_that_waits_for_a_worker(monkeypatch, gives_up):
    monkeypatch.setattr(turns, "_TURN_SECONDS", 600)
    began = threading.Event()

    def second():
        with turns.in_turn():
            began.set()

    with turns.in_turn():
        threading.Thread(target=second, daemon=True).start()
        if gives_up:
            turns.give_up_turn()
        assert began.wait(60 if gives_up else 0.1) == gives_up
    assert began.wait(60)
