"""Whether any step changes what the program computes."""

import itertools

import streamlit as st

from explorer.analysis.check.verdict import Counterexample, Judgement, StepVerdict
from explorer.server.open_trace import OpenTrace
from explorer.ui.state import State
from explorer.ui.text import notice, sentence, table


def show(state: State, opened: OpenTrace, step: int) -> None:
    verdicts, trace = opened.verdicts, opened.trace()
    if verdicts is None:
        notice("info", "The check starts when the last step is here.")
        return
    verdict, wrong = verdicts.verdict, verdicts.first_wrong
    if wrong:
        rewrite = trace.steps[wrong.step - 1]
        words = f"Step {wrong.step} ({rewrite.rule}) is the first that changes a result."
        told = rewrite.summary if wrong.counterexample else sentence(wrong.reason)
        notice("error", f"{words} {told}")
        _jump(opened, wrong.step, "the first wrong step")
    elif verdict is None:
        notice("info", f"Checking: {len(verdicts.steps)} of {len(trace.steps)} steps so far.")
    else:
        kind = "success" if verdict.verdict is Judgement.AGREES else "warning"
        notice(kind, sentence(verdict.summary))
        if verdict.step:
            _jump(opened, verdict.step, "the first unchecked step")
    with st.container(horizontal=True, gap="large"):
        if wrong and wrong.counterexample:
            _show_counterexample(wrong.counterexample, wrong.step)
        if verdicts.steps:
            table(["Steps", "Verdict"], _rows(verdicts.steps[:]))
    st.caption(
        "Each function is evaluated before and after each step, on edge values and random ones. "
        "That a step agrees on them says nothing of other inputs."
    )


def _jump(opened: OpenTrace, step: int, words: str) -> None:
    st.button(f"Go to step {step}, {words}", type="primary", on_click=opened.go_to, args=(step,))


def _show_counterexample(example: Counterexample, step: int) -> None:
    results = [
        (f"{example.what}, before step {step}", example.before),
        (f"{example.what}, after step {step}", example.after),
    ]
    table([f"Counterexample in {example.function}", "Value"], [*example.inputs, *results])


def _rows(verdicts: list[StepVerdict]) -> list[tuple[str, str]]:
    """Steps in a row with the same verdict share a row."""
    runs = (
        (words, [verdict.step for verdict in run])
        for words, run in itertools.groupby(verdicts, str)
    )
    return [(f"{run[0]} to {run[-1]}" if run[1:] else str(run[0]), words) for words, run in runs]
