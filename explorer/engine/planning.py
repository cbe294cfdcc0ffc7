"""From the pipeline that was asked for to the passes that an engine is given."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace

from explorer import limits
from explorer.engine.builds import open_build, passes_in, read_pipeline
from explorer.errors import UsageError
from explorer.intake.logs.steps import last_state
from explorer.intake.scripts import script_in
from explorer.ir.lexer import code_only
from explorer.ir.pipeline import Pass, Pipeline, groups_of, parse_pipeline, with_user_rules
from explorer.ir.toolchain import Toolchain
from explorer.ir.trace import Finding, ScriptSetAside
from explorer.passes import CATALOGUE, DEFAULT_PIPELINE, INTERPRETER, KERNEL_BARRIERS, USER_PASS

_RESTORE_BOXES = Pass("nvgpu-restore-boxes")
_BARRIERS, _KERNEL_BARRIERS = Pass("gpu-eliminate-barriers"), Pass(KERNEL_BARRIERS)


def planned(pipeline: str, toolchain: Toolchain) -> Pipeline:
    """The passes that will run. The user's rules join in, and ours need the built-in engine."""
    passes = read_pipeline(pipeline, toolchain.mlir_opt)
    if toolchain.rules:
        passes = with_user_rules(passes)
    if not toolchain.mlir_opt:
        passes = tuple(_with_kernel_barriers(tuple(_with_boxes_restored(passes))))
    else:
        kept = (pass_ for pass_ in passes if not pass_.needs_built_in)
        passes = tuple(own for pass_ in kept for own in _spelled_out(pass_, toolchain.mlir_opt)[0])
    if len(passes) > limits.PIPELINE_PASSES:
        raise UsageError(f"a pipeline may have {limits.PIPELINE_PASSES} passes, not {len(passes)}")
    return passes


def _spelled_out(pass_: Pass, program: str) -> tuple[Pipeline, tuple[str, ...]]:
    build = open_build(program)
    is_pipeline = pass_.name in build.catalogue and build.catalogue[pass_.name].is_pipeline
    return passes_in(build, pass_) if is_pipeline else ((pass_,), ())


def _with_boxes_restored(passes: Pipeline) -> Iterator[Pass]:
    """`nvgpu-fold` makes a form that MLIR cannot lower."""
    has_boxes = False
    for pass_ in passes:
        if (
            has_boxes
            and pass_.name == "convert-nvgpu-to-nvvm"
            and "gpu.module" not in pass_.anchors
        ):
            yield _RESTORE_BOXES
            has_boxes = False
        has_boxes = pass_.name == "nvgpu-fold" or (has_boxes and pass_ != _RESTORE_BOXES)
        yield pass_


def _with_kernel_barriers(passes: Pipeline) -> Iterator[Pass]:
    """MLIR's patterns are written for a `gpu.func` too, but its pass does not go there."""
    for pass_, following in itertools.zip_longest(passes, passes[1:]):
        yield pass_
        if pass_ == _BARRIERS and following != _KERNEL_BARRIERS:
            yield _KERNEL_BARRIERS


def with_script(passes: Pipeline, source: str) -> Pipeline:
    return tuple(
        replace(pass_, script=script_in(last_state(source))) if pass_.name == INTERPRETER else pass_
        for pass_ in passes
    )


def unless_run(warnings: Iterable[Finding], passes: Pipeline) -> list[Finding]:
    """A script that a pass runs is not set aside."""
    is_run = any(pass_.name == INTERPRETER for pass_ in passes)
    return [each for each in warnings if not (is_run and isinstance(each, ScriptSetAside))]


def skipped_kernels(passes: Pipeline, ir: str) -> list[Finding]:
    """Or "changed nothing" would be taken for a verdict on the kernel."""
    bare = (pass_.name for pass_ in passes if not pass_.anchors and pass_.name in CATALOGUE)
    return [
        Finding("warning", f"MLIR runs {name} only on a func.func, so it skips each gpu.func")
        for name in dict.fromkeys(bare)
        if not (name == _BARRIERS.name and _KERNEL_BARRIERS in passes)
        if CATALOGUE[name].runs_on == ("func.func",) and "gpu.func" in code_only(ir)
    ]


def left_out(pipeline: str, toolchain: Toolchain) -> list[Finding]:
    """Said only of passes that the user asked for."""
    asked = () if pipeline == DEFAULT_PIPELINE else parse_pipeline(pipeline, None)
    return [Finding("warning", message) for message in omissions(asked, toolchain)]


def omissions(asked: Pipeline, toolchain: Toolchain) -> list[str]:
    """A sentence on each pass that will not run."""
    found = []
    for text, group in groups_of(asked):
        name = (first := group[0]).name
        if name == USER_PASS and not toolchain.rules:
            found.append(f"{name} has no rules to run; give them with --rules FILE.py")
        elif toolchain.mlir_opt and len(group) > 1:
            found.append(f"our own passes of {text} are left out, as they need the built-in engine")
        elif toolchain.mlir_opt and first.needs_built_in:
            found.append(f"{name} is left out, as it runs only on the built-in engine")
        elif toolchain.mlir_opt:
            found += [
                f"{refused} is left out of {name}, as it can use files or start programs"
                for refused in _spelled_out(first, toolchain.mlir_opt)[1]
            ]
    return list(dict.fromkeys(found))
