"""Whether any step changes what the program computes."""

import itertools

import streamlit as st

from explorer.analysis.check.verdict import Counterexample, Judgement, StepVerdict
from explorer.server.open_trace import OpenTrace
from explorer.ui.state import State
from explorer.ui.text import Tile, sentence, show_notes, show_tiles, table

_MOST_ROWS = 100
_METHOD = (
    "a step that is proved is right for every input",
    "any other is tried on edge values and random ones, which says nothing of other inputs",
)


def show(state: State, opened: OpenTrace, step: int) -> None:
    verdicts, trace = opened.verdicts, opened.trace()
    if verdicts is None:
        show_tiles(
            Tile("info", "Not checked yet", ["The check starts when the last step is here."])
        )
        return
    verdict, wrong = verdicts.verdict, verdicts.first_wrong
    if wrong:
        rewrite = trace.steps[wrong.step - 1]
        words = f"Step {wrong.step} ({rewrite.rule}) is the first that changes a result."
        told = rewrite.summary if wrong.counterexample else sentence(wrong.reason)
        show_tiles(Tile("error", "A step is wrong", [words, told]))
        _jump(opened, wrong.step, "the first wrong step")
        if wrong.counterexample:
            _show_counterexample(wrong.counterexample, wrong.step)
    elif verdict is None:
        words = f"{len(verdicts.steps)} of {len(trace.steps)} steps so far."
        show_tiles(Tile("info", "Checking", [words]))
    elif verdict.only_for_poison and verdict.step and verdict.counterexample:
        words = f"Step {verdict.step} ({verdict.rule}) is right unless an argument is poison."
        show_tiles(Tile("warning", "A step spreads poison", [words, "No result is held back."]))
        _jump(opened, verdict.step, "the first that does")
        _show_counterexample(verdict.counterexample, verdict.step)
    elif verdict.verdict is Judgement.AGREES:
        title = "Every step is proved" if verdict.is_proved else "No wrong step found"
        show_tiles(Tile("success", title, [sentence(verdict.summary)]))
    else:
        show_tiles(Tile("warning", "Not all is checked", [sentence(verdict.summary)]))
        if verdict.step:
            _jump(opened, verdict.step, "the first unchecked step")
    if verdicts.steps:
        _show_steps(opened, verdicts.steps[:], step)
    show_notes(_METHOD)


def _jump(opened: OpenTrace, step: int, words: str) -> None:
    st.button(f"Go to step {step}, {words}", type="primary", on_click=opened.go_to, args=(step,))


def _show_counterexample(example: Counterexample, step: int) -> None:
    results = [
        (f"{example.what}, before step {step}", example.before),
        (f"{example.what}, after step {step}", example.after),
    ]
    table([f"Counterexample in {example.function}", "Value"], [*example.inputs, *results])


def _show_steps(opened: OpenTrace, verdicts: list[StepVerdict], step: int) -> None:
    """Steps in a row with the same verdict share a row. Of many, those round `step` are shown."""
    count, runs = opened.results.get("verdicts") or (0, [])
    if count != len(verdicts):
        groups = ((words, list(run)) for words, run in itertools.groupby(verdicts, str))
        runs = [(run[0].step, run[-1].step, words) for words, run in groups]
        opened.results.put("verdicts", (len(verdicts), runs))
    current = next((at for at, (first, last, _) in enumerate(runs) if first <= step <= last), -1)
    start = max(current, 0) // _MOST_ROWS * _MOST_ROWS
    rows = [
        (f"{first} to {last}" if last > first else str(first), words)
        for first, last, words in runs[start : start + _MOST_ROWS]
    ]
    table(["Steps", "Verdict"], rows, current - start)
    show_notes(["these are the steps round the one on screen" * (len(runs) > len(rows))])
