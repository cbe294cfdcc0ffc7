"""Choose, order and set up the passes, and their engine.

An order names a pass by its place and its text, as the list may have changed since the click."""

import importlib
import os

from explorer import limits
from explorer.analysis.check.refusal import obstacle_to_switching
from explorer.engine.builds import read_pipeline
from explorer.errors import UsageError
from explorer.intake.unwrap import reproducer_pipeline, run_line_pipeline
from explorer.ir.pipeline import (
    Pass,
    Pipeline,
    checked_pass,
    extended,
    format_pipeline,
    groups_of,
    switched,
    with_user_rules,
)
from explorer.ir.trace import Trace
from explorer.passes import NAMED_PIPELINES, USER_PASS, PassInfo, by_topic
from explorer.server import tools
from explorer.ui.state import State

Fields = dict[str, object]


def pipeline_fields(state: State) -> Fields:
    engines = tools.engines()
    off = ((pass_.name, rule) for pass_ in state.pipeline for rule in pass_.switched_off)
    return {
        "text": format_pipeline(state.pipeline),
        "groups": [_group(state, text, passes) for text, passes in groups_of(state.pipeline)],
        "switchedOff": list(dict.fromkeys(off)),
        "offers": _offers(state),
        "engines": list(engines.values()),
        "engine": engines[state.engine],
    }


def _group(state: State, text: str, passes: Pipeline) -> Fields:
    members = [{"text": str(pass_), "isLeftOut": _is_left_out(state, pass_)} for pass_ in passes]
    return {"text": text, "isNamed": len(passes) > 1, "passes": members}


def _is_left_out(state: State, pass_: Pass) -> bool:
    return bool(state.program) and pass_.needs_built_in


def _info(state: State, pass_: Pass) -> PassInfo:
    if _is_left_out(state, pass_):
        return PassInfo(pass_.name, "Left out: it runs only on the built-in engine.")
    return state.catalogue().get(pass_.name, PassInfo(pass_.name, "This engine has no such pass."))


def _offers(state: State) -> list[tuple[str, str, str]]:
    """Other passes that the source or the command line suggests: a name, words, and a hint."""
    offers = []
    if (passes := _run_line(state)) and passes != state.pipeline:
        offers.append(("run-line", "Use the RUN line's passes", format_pipeline(passes)))
    if (written := reproducer_pipeline(state.source)) is not None:
        offers.append(("reproducer", "Use the reproducer's passes", written[:1_000]))
    if names := ", ".join(map(os.path.basename, tools.rule_files())):
        is_running = with_user_rules(state.pipeline) == state.pipeline
        words = f"Reload {names}" if is_running else f"The rules in {names} are off. Add them"
        offers.append(("rules", words, ""))
    return offers


def _run_line(state: State) -> Pipeline:
    written = run_line_pipeline(state.source) if "RUN:" in state.source else None
    return tools.with_rules(written) if written else ()


def take_offer(state: State, name: str) -> None:
    """Any request notices that a file of rules was saved."""
    if name == "rules":
        state.pipeline = with_user_rules(state.pipeline)
    elif name == "run-line":
        state.pipeline = _run_line(state) or state.pipeline
    elif (written := reproducer_pipeline(state.source)) is not None:
        state.use_recorded(written)


def offered(state: State) -> list[tuple[str, str, str]]:
    """Each pass that can be added, with its topic and what it does."""
    return [(name, "Pipelines", named.explanation) for name, named in NAMED_PIPELINES.items()] + [
        (info.name, info.topic, info.explanation)
        for info in by_topic(state.catalogue().values())
        if not info.refusal
        and (info.name != USER_PASS or tools.rule_files())
        and not _is_left_out(state, Pass(info.name))
    ]


def described(state: State, index: int, text: str) -> Fields:
    if text in NAMED_PIPELINES:
        return {
            "name": text,
            "about": NAMED_PIPELINES[text].explanation,
            "options": [],
            "rules": [],
        }
    pass_ = state.pipeline[_place(list(map(str, state.pipeline)), index, text)]
    info, values = _info(state, pass_), dict(pass_.options)
    options = [
        {"name": option.name, "about": option.explanation, "choices": option.choices}
        | {"value": values.get(option.name, option.default)}
        for option in info.options
        if not option.refusal
    ]
    rules = _rules(info.rules) if info.rules and pass_.name != USER_PASS else []
    return {"name": pass_.name, "about": info.explanation, "options": options, "rules": rules}


def _rules(module: str) -> list[tuple[str, str, str]]:
    """Not for a user's file, which is loaded only in a worker."""
    rules = importlib.import_module(f"explorer.rules.{module}").RULES
    return [(rule.name, rule.equation, "; or ".join(rule.reasons.values())) for rule in rules]


def _place(texts: list[str], index: int, text: str) -> int:
    """The nearest to `index` that has this text."""
    places = [at for at, each in enumerate(texts) if each == text]
    if not places:
        raise UsageError(f"{text} is no longer among the passes")
    return min(places, key=lambda at: abs(at - index))


def choose_engine(state: State, label: str) -> None:
    programs = (program for program, own in tools.engines().items() if own == label)
    state.engine = next(programs, state.engine)


def set_text(state: State, text: str) -> None:
    state.pipeline = read_pipeline(text, state.program)


def add(state: State, name: str) -> None:
    if name in NAMED_PIPELINES:
        passes = extended(state.pipeline, name)
    else:
        passes = (*state.pipeline, *read_pipeline(name, state.program))
    if len(passes) > limits.PIPELINE_PASSES:
        raise UsageError(f"a pipeline may have {limits.PIPELINE_PASSES} passes, and no more")
    state.pipeline = passes


def move(state: State, row: int, text: str, by: int) -> int:
    """A named pipeline is one row. Returns the row that it comes to."""
    groups = list(groups_of(state.pipeline))
    row = _place([name for name, _ in groups], row, text)
    to = max(0, min(row + by, len(groups) - 1))
    groups.insert(to, groups.pop(row))
    state.pipeline = tuple(pass_ for _, passes in groups for pass_ in passes)
    return to


def remove(state: State, index: int, texts: list[str]) -> None:
    """One pass, or all of a named pipeline. Without one of them, that is no longer named."""
    own = list(map(str, state.pipeline))
    runs = [",".join(own[at : at + len(texts)]) for at in range(len(own))]
    index = _place(runs, index, ",".join(texts))
    state.pipeline = state.pipeline[:index] + state.pipeline[index + len(texts) :]


def set_option(state: State, index: int, name: str, option: str, value: str) -> None:
    index = _place([pass_.name for pass_ in state.pipeline], index, name)
    pass_ = state.pipeline[index]
    options = dict(pass_.options) | {option: value.strip()}
    set_up = checked_pass(name, options.items(), pass_.anchors, state.catalogue())
    state.pipeline = (*state.pipeline[:index], set_up, *state.pipeline[index + 1 :])


def switch(state: State, name: str, rule: str, on: bool) -> None:
    state.pipeline = switched(state.pipeline, name, rule, on)


def switch_off(state: State, trace: Trace, number: int) -> None:
    if obstacle := obstacle_to_switching(trace, number):
        raise UsageError(obstacle)
    step = trace.steps[number - 1]
    switch(state, step.pass_name, step.rule, on=False)


def switch_step_off(state: State, trace: str, step: int) -> None:
    switch_off(state, state.current(trace).trace(), step)
