"""Run a script on the built-in engine. A remark after each transform op calls back from the run."""

import contextlib
import time
from collections.abc import Callable, Generator
from dataclasses import replace
from typing import Any

from explorer import limits
from explorer.engine import libraries
from explorer.engine.builtin import mlir
from explorer.engine.builtin.mlir import Op, ir
from explorer.engine.listing import summary
from explorer.engine.listing.recorder import Recorder, same_ir
from explorer.engine.manual import BUILT_IN_PASSES
from explorer.engine.tracer import ENDS_ELSEWHERE
from explorer.engine.transform.script import (
    MARKER,
    Script,
    place_in_script,
    refuse_missing,
    unreadable,
    vetted,
)
from explorer.errors import InputError
from explorer.intake.disguise import disguise
from explorer.intake.patching import Source
from explorer.intake.respell import respell
from explorer.intake.text import without_locations
from explorer.ir.pipeline import Pass
from explorer.ir.read.source import Place
from explorer.ir.trace import Step
from explorer.passes import Wheel
from explorer.workers.child import announce

_ROOT_OPTION, _ROOT_TAG, _OURS = "debug-payload-root-tag", "transform.target_tag", "explorer"
_MARK = "explorer row"


def _read(top: Op, pass_: Pass) -> Script:
    refuse_missing(pass_, any(op.name.startswith("transform.") for op in mlir.walk(top)))
    libraries.load(Wheel.IREE)
    respell(source := Source(without_locations(pass_.script)))
    disguise(source)
    try:
        module = ir.Module.parse(source.text)
    except ir.MLIRError as error:
        first = error.error_diagnostics[0]
        raise unreadable(pass_, "the built-in engine", first.message, str(first.location)) from None
    flags = {"print_generic_op_form": True, "use_local_scope": True, "enable_debug_info": True}
    return vetted(mlir.printed(module.operation, **flags), BUILT_IN_PASSES, is_built_in=True)


def _interpret(
    top: Op, pass_: Pass, text: str, place: Callable[[Any], Place], at_row: Callable[[int], object]
) -> None:
    """The script lies beside `top` meanwhile, so that it cannot match its own ops."""
    is_tagged = bool(pass_.option(_ROOT_OPTION))
    options = pass_.options if is_tagged else (*pass_.options, (_ROOT_OPTION, _OURS))

    def untag() -> None:
        if not is_tagged and _ROOT_TAG in top.attributes:
            del top.attributes[_ROOT_TAG]

    def remarked(diagnostic: Any) -> bool:
        if diagnostic.message.startswith(_MARK):
            untag()
            at_row(int(diagnostic.message.split()[2]))
        return diagnostic.severity != ir.DiagnosticSeverity.ERROR

    try:
        with mlir.housed(top), ir.Context.current.attach_diagnostic_handler(remarked):
            top.parent.regions[0].blocks[0].append(ir.Operation.parse(text))
            if not is_tagged:
                top.attributes[_ROOT_TAG] = ir.StringAttr.get(_OURS)
            mlir.manager(str(Pass(pass_.name, options))).run(top.parent)
    except ir.MLIRError as error:

        def either(location: Any) -> Place:
            return own if (own := place_in_script(location))[0] else place(location)

        raise mlir.input_error(error, either, f"{pass_.name} failed: ") from None
    finally:
        untag()


def run_whole(top: Op, pass_: Pass, place: Callable[[Any], Place]) -> float:
    """In place. Returns its seconds on a core."""
    text, start = _read(top, pass_).text(), time.thread_time()
    _interpret(top, pass_, text, place, lambda _: None)
    return time.thread_time() - start


def _mark(row: int) -> str:
    """A remark needs an op to be about, and the script may have used up all its own handles."""
    ops = (
        f"%row{row} = transform.util.lookup_nearest_symbol_from_self @{MARKER}",
        f'transform.iree.emit_remark "{_MARK} {row}" at %row{row}',
    )
    return "".join(f"{op} : !transform.any_op\n" for op in ops)


def steps(top: Op, pass_: Pass, recorder: Recorder) -> Generator[Step, None, tuple[Op, float]]:
    """Returns the IR to go on from, and the seconds of the script run whole. One that fails keeps
    the steps before the failure."""
    script, real, found = _read(top, pass_), mlir.clone(top), list[Step]()
    deadline, failure, seconds = time.monotonic() + limits.STEPPING_SECONDS, None, 0.0
    raised: list[Exception] = []

    def is_spent() -> bool:
        return len(found) >= limits.STEPS_IN_A_PASS or time.monotonic() > deadline

    def record(row: int) -> None:
        announce(f"running {pass_.name}", limits.TASK_SECONDS)
        try:
            if not (raised or is_spent()) and (change := recorder.capture(top)).edits:
                found.append(replace(script.step(row, change), invalid=mlir.diagnostic(top)))
        except Exception as error:  # it cannot pass through MLIR
            raised.append(error)

    announce(f"running {pass_.name}", limits.pass_seconds(len(recorder.tagged)))
    try:
        seconds = run_whole(real, pass_, recorder.tags.place)
    except InputError as error:
        failure = error
    with contextlib.suppress(InputError):
        _interpret(top, pass_, script.text(_mark), recorder.tags.place, record)
    yield from found
    if failure or raised:
        raise failure or raised[0]
    top = top if same_ir(top, real) else real
    if (change := recorder.capture(top)).edits:
        remark = ENDS_ELSEWHERE if top is real else "the rest of the script at once: "
        yield summary.of_pass(change, pass_.name, remark)
    return top, seconds
