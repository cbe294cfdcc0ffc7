"""The shell command that does what a trace did, up to a step."""

import functools
import shlex

from explorer.intake.disguise import disguise
from explorer.intake.patching import Source
from explorer.intake.text import clean
from explorer.ir.lines import Listing
from explorer.ir.pipeline import (
    Pass,
    Pipeline,
    for_mlir_opt,
    format_pipeline,
    groups_of,
    parse_pipeline,
)
from explorer.ir.toolchain import Toolchain
from explorer.ir.trace import Trace
from explorer.passes import USER_PASS


def is_in_mlir_opt(pass_: Pass, toolchain: Toolchain) -> bool:
    return pass_.is_in_mlir and bool(toolchain.mlir_opt or not pass_.name.startswith("iree-"))


def passes_until(trace: Trace, step: int) -> Pipeline:
    """Up to the step's pass; after the last step, all. Passes of ours that did nothing are left
    out, so that `mlir-opt` can run the rest."""
    number, passes = trace.number(step), parse_pipeline(trace.pipeline, None)
    if step < 0:
        end = len(trace.passes) + 1
    else:
        end = trace.steps[number - 1].pass_index + 1 if number else 0
    busy = {taken.pass_index for taken in trace.steps} | {len(trace.passes)}
    kept = tuple(pass_ for at, pass_ in enumerate(passes[:end]) if at in busy or pass_.is_in_mlir)
    is_named = any(len(group) > 1 for _, group in groups_of(passes[:end]))
    return passes[:end] if is_named and not all(pass_.is_in_mlir for pass_ in kept) else kept


@functools.lru_cache(4)  # the page asks at every step
def has_own_forms(text: str, toolchain: Toolchain) -> bool:
    return not toolchain.mlir_opt and disguise(Source(text))


def mlir_opt_flags(passes: Pipeline, lines: Listing) -> list[str]:
    flags = ["--allow-unregistered-dialect"] * any(line.is_generic for line in lines)
    return flags + for_mlir_opt(passes, any(line.op.startswith("gpu.") for line in lines), True)


def tools_for(passes: Pipeline, toolchain: Toolchain) -> Toolchain:
    """Given files of rules, a pipeline that does not name them would gain them."""
    has_rules = any(pass_.name == USER_PASS for pass_ in passes)
    return toolchain if has_rules else Toolchain(toolchain.mlir_opt)


def explorer_flags(passes: Pipeline, toolchain: Toolchain) -> list[str]:
    flags = ["-p", format_pipeline(passes)]
    for file in tools_for(passes, toolchain).rules:
        flags += ["--rules", file]
    return flags + (["--mlir-opt", toolchain.mlir_opt] if toolchain.mlir_opt else [])


def _source(file: str, split: bool) -> list[str]:
    name = f"./{file}" if file.startswith("-") and file != "-" else file
    return [name] + ["--split-input-file"] * split


def own_command(
    passes: Pipeline, toolchain: Toolchain, file: str, split: bool, is_wrong: bool = False
) -> str:
    """For passes of which some are in Python."""
    words = ["ir-explorer", "opt", *_source(file, split), *explorer_flags(passes, toolchain)]
    words += ["--allow-wrong"] * is_wrong
    ours = dict.fromkeys(
        text if group[1:] else group[0].name
        for text, group in groups_of(passes)
        if not all(is_in_mlir_opt(pass_, toolchain) for pass_ in group)
    )
    return f"{shlex.join(words)}  # mlir-opt has no {' or '.join(ours)}"


def command(
    trace: Trace,
    step: int = -1,
    file: str = "input.mlir",
    split: bool = False,
    is_wrong: bool = False,
) -> str:
    """One line. A comment at its end says how it differs from the step."""
    passes, lines, tools = passes_until(trace, step), trace.input, trace.toolchain
    source, notes = _source(file, split), []
    if ours := not all(is_in_mlir_opt(pass_, tools) for pass_ in passes):
        line = own_command(passes, tools, file, split, is_wrong)
    elif _is_plain(trace):
        line = shlex.join([tools.mlir_opt or "mlir-opt", *source, *mlir_opt_flags(passes, lines)])
    else:
        first = ["ir-explorer", "opt", *source, *explorer_flags((), tools), "--upstream"]
        second = [tools.mlir_opt or "mlir-opt", *source[1:], *mlir_opt_flags(passes, lines)]
        line = f"{shlex.join(first)} | {shlex.join(second)}"
        notes.append("the first part makes the input plain MLIR")
    if any(pass_.name == "fold" for pass_ in passes) and not ours:
        notes.append("fold is canonicalize with no patterns")
    number = trace.number(step)
    if step >= 0 and number and passes:
        index = trace.steps[number - 1].pass_index
        if [later.pass_index for later in trace.steps[number : number + 1]] == [index]:
            notes.append(f"this runs all of {passes[-1].name}, past step {number}")
    return f"{line}{'; ' if ours else '  # '}{'; '.join(notes)}" if notes else line


def _is_plain(trace: Trace) -> bool:
    """Whether `mlir-opt` reads the source as it is."""
    text = trace.ir(0)
    is_wrapped = "@fragment(" in text and "@fragment(" not in trace.source
    is_quoted = "```" in trace.source and "```" not in clean(trace.source)
    is_upgraded = trace.start > 0 or "IR Dump" in trace.source
    return not (is_wrapped or is_quoted or is_upgraded or has_own_forms(text, trace.toolchain))
