"""A transform script as any engine is given it: vetted, in one module, and with marks if wanted."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from explorer.engine.builds import builds_that_read
from explorer.engine.cutting.words import without_casts
from explorer.engine.listing import summary
from explorer.engine.manual import reaches_out
from explorer.errors import InputError, UsageError
from explorer.intake.text import without_locations
from explorer.ir.change import Change
from explorer.ir.lexer import fields, items, symbols
from explorer.ir.locations import place_of, without_last_location
from explorer.ir.pipeline import Pass, checked_pass
from explorer.ir.read.generic import read_program
from explorer.ir.read.printout import Printout
from explorer.ir.trace import Step, StepKind
from explorer.ir.tree import Op
from explorer.ir.types import written_type
from explorer.passes import INTERPRETER, Catalogue, Wheel

MAIN = "__transform_main"
MARKER = "explorer_marker"
_MARKER_OP = f"transform.named_sequence @{MARKER}() {{ transform.yield }}"
_SEQUENCES = ("transform.named_sequence", "transform.sequence")
_STEPPED_INTO = (*_SEQUENCES, "transform.foreach")
_ONLY_LOOK = ("transform.match.", "transform.get_", "transform.structured.match", "transform.print")
_PLACE = re.compile(r"script line (\d+):(\d+)")
_UNKNOWN_OP = re.compile(r"custom op '(.*?)' is unknown|unregistered operation '(.*?)'")


@dataclass(frozen=True)
class Script:
    rows: tuple[tuple[str, Op | None], ...]
    """Its lines in generic form, each with the op that has just run when it is reached."""

    def text(self, mark: Callable[[int], str] = lambda _: "") -> str:
        """`mark` gives the ops that tell, as the script runs, that a row is reached."""
        rows = (f"{mark(at) if op else ''}\n{row}" for at, (row, op) in enumerate(self.rows))
        return "\n".join(
            ["module attributes {transform.with_named_sequence} {", *rows, _MARKER_OP, "}"]
        )

    def step(self, row: int, change: Change) -> Step:
        op = self.rows[row][1]
        assert op is not None
        words = "; ".join(summary.overview(without_casts([*change.old], [*change.new], False)))
        return Step(
            "", StepKind.CHANGE, op.name, f"{op.name} (line {op.line}): {words}", change.edits
        )


def place_in_script(location: object) -> tuple[int | None, int | None]:
    found = _PLACE.search(str(location))
    return (int(found[1]), int(found[2])) if found else (None, None)


def refuse_missing(pass_: Pass, payload_has_script: bool) -> None:
    if pass_.anchors:
        raise InputError(f"{INTERPRETER} is not nested; its script says which ops it changes")
    if payload_has_script:
        raise InputError(
            f"{INTERPRETER} needs the script in custom form, as `ir-explorer opt -p ''` prints it"
        )
    if not pass_.script:
        raise InputError(
            f"{INTERPRETER} has no script to run: add a transform.named_sequence @{MAIN}"
        )


def unreadable(pass_: Pass, engine: str, message: str, location: str) -> InputError:
    """For the diagnostic of an engine that cannot parse the script."""
    line, column = place_of(location)
    if unknown := _UNKNOWN_OP.search(message):
        message = f"{engine} has no {unknown[1] or unknown[2]}, so the script cannot run. "
        message += builds_that_read(without_locations(pass_.script))
    return InputError(message, line or None, column or None)


def vetted(generic: str, catalogue: Catalogue, is_built_in: bool) -> Script:
    """`generic` is an engine's print of the script, with locations."""
    lines = generic.strip("\n").split("\n")
    ops = list(read_program(generic, written_type).walk())
    firsts = dict(zip(ops, (op.first for op in Printout(generic).ops), strict=True))
    roots = [op for op in ops if op.parent and op.parent.is_module and not op.is_module]
    for op in ops:
        try:
            _vet(op, catalogue, is_built_in)
        except UsageError as error:
            raise InputError(f"{op.name}: {error}", *place_of(op.location)) from None
    after = {
        firsts[following]: op
        for op, following in _neighbours(_without_matchers(roots))
        if not op.name.startswith(_ONLY_LOOK)
    }
    for at in (firsts[op] for op in ops if op.name == "transform.print"):
        lines[at] = ""  # the steps show the IR
    if not any(op.symbol for op in roots):
        for op in [op for op in roots if op.name == "transform.sequence"][:1]:
            lines[firsts[op]] = _as_main(op)
    rows = []
    for root in roots:
        indent = len(lines[first := firsts[root]]) - len(lines[first].lstrip())
        ends = (at for at in range(first, len(lines)) if lines[at].startswith("})", indent))
        last = next(ends) if lines[first].endswith("({") else first
        rows += [(_relocated(lines[at]), after.get(at)) for at in range(first, last + 1)]
    return Script(tuple(rows))


def _without_matchers(roots: list[Op]) -> list[Op]:
    """A matcher changes nothing, may hold no mark, and runs on every op of the IR."""

    def named(root: Op, *keys: str) -> set[str]:
        texts = (op.attributes.get(key, "") for op in root.walk() for key in keys)
        return {name for text in texts for name in symbols(text)}

    matchers = {name for root in roots for name in named(root, "matcher", "matchers")}
    while found := [root for root in roots if root.symbol in matchers]:
        matchers = {name for root in found for name in named(root, "target")}
        roots = [root for root in roots if root not in found]
    return roots


def _neighbours(ops: list[Op]) -> Iterator[tuple[Op, Op]]:
    for op in ops:
        if op.name in _STEPPED_INTO:
            yield from zip(inner := op.children(), inner[1:], strict=False)
            yield from _neighbours(inner)


def _as_main(sequence: Op) -> str:
    """Older scripts are a bare transform.sequence."""
    types = [argument.type.text for argument in sequence.body.arguments]
    marks = ", ".join("{transform.readonly}" for _ in types)
    signature = f"function_type = ({', '.join(types)}) -> (), arg_attrs = [{marks}]"
    indent = "  " * len(list(sequence.ancestors()))
    return f'{indent}"transform.named_sequence"() <{{sym_name = "{MAIN}", {signature}}}> ({{'


def _relocated(row: str) -> str:
    """A place in a text would be taken for one in the IR, and a program would quote that file."""
    rest, location = without_last_location(row)
    line, column = place_of(location)
    return f'{rest} loc("script line {line}:{column}")' if line else row


def _vet(op: Op, catalogue: Catalogue, is_built_in: bool) -> None:
    if op.name.startswith("transform.") and (why := reaches_out(op.name, op.attributes)):
        raise UsageError(f"it may not run here: {why}")
    if op.name != "transform.apply_registered_pass":
        return
    name = op.attributes["pass_name"][1:-1]
    info = catalogue.get(name)
    if info and is_built_in and info.wheel is not Wheel.IREE:
        raise UsageError(f"{name} is in another build of MLIR than scripts; put it in the pipeline")
    if info and (name in (INTERPRETER, "fold") or info.is_pipeline or not Pass(name).is_in_mlir):
        raise UsageError(f"a script cannot run {name}; put it in the pipeline")
    checked_pass(name, _options(op.attributes.get("options", "{}")), (), catalogue)


def _options(written: str) -> Iterator[tuple[str, str]]:
    """A dictionary; before LLVM 21, a string."""
    if written.startswith('"'):
        for word in written[1:-1].split():
            key, _, value = word.partition("=")
            yield key, value or "true"
        return
    for key, value in fields(written).items():
        if "param_operand" in value:
            raise UsageError(f"the option {key} must be written out, so that it can be checked")
        parts = items(value) if value.startswith("[") else [value or "true"]
        plain = (part[1:-1] if part[0] == '"' else part.partition(" : ")[0] for part in parts)
        yield key.strip('"'), ",".join(plain)
