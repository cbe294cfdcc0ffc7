"""The passes that a log or a crash reproducer names. They are input, so the catalogue decides."""

from collections.abc import Iterator
from dataclasses import replace

from explorer import limits
from explorer.engine.builds import HOW_TO_GET, builds_with, catalogue_of, find_builds
from explorer.errors import UsageError
from explorer.intake.logs.log import Log
from explorer.ir.pipeline import Pass, Pipeline, format_pipeline, parse_pipeline, written_passes

_OLD_VALUES = {("region-simplify", "true"): "aggressive", ("region-simplify", "false"): "disabled"}


def own_pass(log: Log, number: int, mlir_opt: str | None) -> tuple[Pipeline, list[str]]:
    """For `Log.pass_input`; and what was left out. Raises if the engine cannot run it."""
    dump = log.dump(number)
    if not dump.title.pipeline:
        raise UsageError(f"the log gives no flag for {dump.pass_name}, so it cannot be run")
    passes, notes = recorded(dump.title.pipeline, mlir_opt)
    if not passes:
        raise UsageError(notes[-1] if notes else f"{dump.pass_name} cannot be run")
    own, *others = passes
    if others:
        raise UsageError(f"the header of dump {dump.number} names more than one pass")
    if not dump.title.has_options and catalogue_of(mlir_opt)[own.name].options:
        notes.append(
            f"the log does not give the options of {dump.pass_name}, so it has its defaults"
        )
    nested = replace(own, anchors=log.path(number))
    try:  # what stands round its op is only there to let that load
        return parse_pipeline(format_pipeline((nested,)), catalogue_of(mlir_opt)), notes
    except UsageError:
        return passes, notes


def recorded(text: str, mlir_opt: str | None) -> tuple[Pipeline, list[str]]:
    """As many of its first passes as the engine has, and a note on each thing left out."""
    passes: list[Pass] = []
    notes: list[str] = []
    try:
        for written in written_passes(text):
            if len(passes) == limits.PIPELINE_PASSES:
                raise UsageError(f"a pipeline may have {limits.PIPELINE_PASSES} passes")
            passes.append(_accepted(written, mlir_opt, notes))
    except UsageError as error:
        after = f"the passes after {passes[-1].name} are left out: " if passes else ""
        notes.append(after + error.message)
    return tuple(passes), list(dict.fromkeys(notes))


def _accepted(written: Pass, mlir_opt: str | None, notes: list[str]) -> Pass:
    def checked(pass_: Pass) -> Pass:
        (same,) = parse_pipeline(format_pipeline((pass_,)), catalogue_of(mlir_opt))
        return same

    name = written.name
    if name not in catalogue_of(mlir_opt):
        raise UsageError(f"the engine has no pass {name}. {_how_to_get(name, mlir_opt)}")
    accepted = checked(replace(written, options=()))
    for key, value in _options(written):
        try:
            accepted = checked(replace(accepted, options=(*accepted.options, (key, value))))
        except UsageError:
            if (older := _OLD_VALUES.get((key, value))) is not None:
                accepted = checked(replace(accepted, options=(*accepted.options, (key, older))))
            elif value != "false":
                notes.append(
                    f"{name} runs without {key}={value[:80]}, which the engine does not take"
                )
    return accepted


def _options(written: Pass) -> Iterator[tuple[str, str]]:
    """MLIR prints them all, and an empty one was not set."""
    return ((key, value) for key, value in written.options[:64] if value.strip())


def _how_to_get(name: str, mlir_opt: str | None) -> str:
    if name.startswith("iree-") and not (mlir_opt or "").endswith("iree-opt"):
        return "IREE's own tool is installed with the explorer: add --mlir-opt iree-opt"
    if any(name in build.catalogue for build in find_builds()):
        return builds_with(lambda build: name in build.catalogue)
    return f"Name the opt tool of the compiler that ran it with --mlir-opt. {HOW_TO_GET}"
