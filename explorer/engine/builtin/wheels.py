"""Run a pass in the wheel that holds it. IR lives in IREE's MLIR, and visits NVIDIA's."""

import contextlib
import ctypes
import functools
import importlib
import importlib.util
import itertools
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from explorer.engine import handover, libraries
from explorer.engine.bridge import rule_driver
from explorer.engine.builtin import mlir
from explorer.engine.builtin.mlir import Op
from explorer.engine.fixups import Placer
from explorer.engine.transform import own
from explorer.ir.pipeline import Pass, for_mlir, nested_text
from explorer.passes import CATALOGUE, Wheel

_IN_BOTH = (
    *("canonicalize", "cse", "convert-scf-to-cf", "expand-strided-metadata", "lower-affine"),
    "reconcile-unrealized-casts",
)
"""The way between the wheels costs more than these passes, so they run where the IR is."""
_UNREADABLE = {
    Wheel.NVIDIA: "it is in NVIDIA's MLIR, which has no SPIR-V and cannot read this op: ",
    Wheel.IREE: "it is in NVIDIA's MLIR, and the engine cannot read what it made of this op: ",
}
_resources: dict[str, Any] = {}


@dataclass(frozen=True)
class Bindings:
    ir: Any
    passmanager: Any


def wheel_of(pass_: Pass) -> Wheel:
    return CATALOGUE[pass_.name].wheel


@functools.cache
def bindings(wheel: Wheel) -> Bindings:
    """With all its passes registered."""
    library = libraries.load(wheel)
    if wheel is Wheel.IREE:
        return Bindings(mlir.ir, mlir.passmanager)
    ctypes.CDLL(library._name.replace("CAPI", "Support"), libraries.APART)
    # The package's own `__init__` imports all of Numba, which takes ten times as long as MLIR.
    spec = importlib.util.find_spec(wheel.value)
    assert spec is not None
    sys.modules.setdefault(wheel.value, importlib.util.module_from_spec(spec))
    ir, passmanager, inner = (
        importlib.import_module(f"{wheel.value}._mlir.{name}")
        for name in ("ir", "passmanager", "_mlir_libs")
    )
    inner._mlir.globals.dialect_search_modules = []
    return Bindings(ir, passmanager)


@contextlib.contextmanager
def nvidia_session() -> Iterator[None]:
    """Inside an `mlir.session`. A failure leaves it as IREE's `MLIRError`."""
    ir = bindings(Wheel.NVIDIA).ir
    with ir.Context() as context, ir.Location.unknown():
        context.enable_multithreading(False)
        context.allow_unregistered_dialects = True
        try:
            yield
        except ir.MLIRError as error:
            raise iree_error(error) from None
        finally:
            _resources.clear()


def iree_error(error: Any) -> Exception:
    """Either wheel's `MLIRError` as IREE's, with IREE's locations."""
    if not error.error_diagnostics:
        return mlir.error_at(error.message or "MLIR gave no reason", "loc(unknown)")
    first = error.error_diagnostics[0]
    notes = [
        SimpleNamespace(message=note.message, location=handover.location_in(mlir.ir, note.location))
        for note in first.notes
    ]
    return mlir.error_at(first.message, first.location, notes)


def to_nvidia(top: Op) -> Op:
    """A copy of IREE's module, with every location. It needs a `nvidia_session`."""
    return _carry(top, Wheel.IREE, Wheel.NVIDIA)


def to_iree(top: Op) -> Op:
    """A copy of NVIDIA's module, with every location."""
    return _carry(top, Wheel.NVIDIA, Wheel.IREE)


def _carry(top: Op, source: Wheel, target: Wheel) -> Op:
    try:
        return handover.carry(top, bindings(source).ir, bindings(target).ir, _resources)
    except handover.UnreadableError as error:
        reason, location = error.args
        raise mlir.error_at(_UNREADABLE[target] + reason, location) from None


def pipeline_text(pass_: Pass, top: Op) -> str:
    """A pass that is named bare is nested under each op of `top` that it can run on."""
    if pass_.anchors or not (kinds := CATALOGUE[pass_.name].runs_on):
        return for_mlir(pass_)

    def paths(op: Op, path: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
        for child in op.regions[0].blocks[0].operations if op.regions[0].blocks else ():
            if (name := child.operation.name) in kinds:
                yield (*path, name)
            elif name.endswith(".module"):
                yield from paths(child.operation, (*path, name))

    return nested_text(pass_, [()] if top.name in kinds else paths(top, ()))


def manager(pass_: Pass, top: Op, verify: bool = True, wheel: Wheel | None = None) -> Any:
    """Of the pass's own wheel, to be run on `top` or on IR with the same modules and functions."""
    if CATALOGUE[pass_.name].script:
        return SimpleNamespace(run=functools.partial(own.run, pass_, verify))
    passes = bindings(wheel or wheel_of(pass_)).passmanager.PassManager.parse(
        f"any({pipeline_text(pass_, top)})"
    )
    passes.enable_verifier(verify)
    return passes


def run(
    top: Op,
    *passes: Pass,
    place: Placer = lambda _: (None, None),
    verify: bool = True,
    after: Callable[[int, Op], object] = lambda *_: None,
) -> float:
    """On IREE's module, in place. Raises IREE's `MLIRError`. Returns the passes' seconds on a core,
    so that no wait counts, nor the way to the other wheel.

    `after` gets the count of the passes done, and the module in the wheel where it then is."""
    seconds, done = 0.0, 0
    while done < len(passes):
        wheel = wheel_of(passes[done])
        with contextlib.nullcontext(top) if wheel is Wheel.IREE else _visiting(top) as here:
            for pass_ in itertools.takewhile(functools.partial(_holds, wheel), passes[done:]):
                if pass_.is_ours:
                    list(rule_driver.rewrites(here, pass_, place, ()))
                else:
                    seconds += _timed(pass_, here, wheel, verify)
                after(done := done + 1, here)
    return seconds


def _holds(wheel: Wheel, pass_: Pass) -> bool:
    return wheel_of(pass_) is wheel or (pass_.name in _IN_BOTH and not pass_.options)


@contextlib.contextmanager
def _visiting(top: Op) -> Iterator[Op]:
    with nvidia_session():
        yield (visitor := to_nvidia(top))
        _take_over(top, to_iree(visitor))


def _timed(pass_: Pass, top: Op, wheel: Wheel, verify: bool) -> float:
    passes = manager(pass_, top, verify, wheel)
    if pass_.name in ("canonicalize", "fold") and wheel is Wheel.IREE:
        passes.run(mlir.ir.Module.create().operation)  # the first run collects the patterns
    start = time.thread_time()
    passes.run(top)
    return time.thread_time() - start


def _take_over(top: Op, other: Op) -> None:
    for key in list(mlir.attributes_of(top)):
        del top.attributes[key]
    for key, value in mlir.attributes_of(other).items():
        top.attributes[key] = value
    body = top.regions[0].blocks[0]
    for op in list(body.operations)[::-1]:
        op.operation.erase()
    for op in list(other.regions[0].blocks[0].operations):
        body.append(op)
