"""The steps from one listing to another."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

from explorer import limits
from explorer.engine.cutting.alignment import Alignment
from explorer.engine.cutting.hybrid import Hybrid, Mint
from explorer.engine.cutting.model import Cut
from explorer.engine.cutting.order import Order
from explorer.engine.cutting.pairing import Pairs
from explorer.engine.cutting.side import Side
from explorer.engine.cutting.words import Teller
from explorer.errors import ConversionError, IllegalOp, InputError
from explorer.ir.change import compare
from explorer.ir.ids import Id
from explorer.ir.lines import Line, Listing, by_id
from explorer.ir.trace import Edit, Step, apply_edits, removed_by
from explorer.workers.child import announce


@dataclass(frozen=True)
class Tools:
    """What a cut needs of its engine."""

    source_of: Callable[[Id], Id]
    mint: Mint
    diagnostic: Callable[[Listing], str | None]
    verified_lines: int = limits.VERIFIED_LINES


def cut_steps(cut: Cut, tools: Tools, invalid: str | None = None) -> Iterator[Step]:
    """The last step ends exactly at the new listing, of which the verifier says `invalid`."""
    is_conversion = cut.patterns is not None
    new = _without_original(cut, tools.source_of) if is_conversion else cut.new
    alignment = Alignment(cut.old, new, tools.source_of)
    pairs = Pairs(alignment, is_conversion)
    ranks = {tag: rank for rank, tag in enumerate(cut.patterns or cut.rewrites)}
    units = _with_casts(alignment, Order(alignment, pairs, cut).steps(ranks), cut.illegal)
    if cut.is_part and not is_conversion:
        units = _with_constants_gathered(alignment, units)
    hybrid = Hybrid(alignment, pairs, is_conversion, tools.mint)
    teller = Teller(cut, alignment, pairs, has_parts=len(units) > 1 or cut.is_part)
    verifier, lines, done = _Verifier(tools, alignment), list(cut.old.lines), 0
    earlier: list[Line] | None = None  # that of the last step, while `lines` may not verify
    for count, unit in enumerate(units[:-1][: limits.STEPS_IN_A_PASS], 1):
        announce("cutting a pass into steps", location="cut")
        edits = hybrid.take(unit)
        gone, tries = removed_by(lines, edits), count - done
        if earlier is None and verifier.is_due(unit, len(lines)):
            earlier = lines.copy()
        apply_edits(lines, edits)
        if earlier is not None:
            # A listing that does not verify is no step. It is tried again less and less often.
            if (tries > 4 and tries.bit_count() > 1) or not verifier.accepts(unit, lines):
                continue
            edits, gone = _edits(earlier, lines) if tries > 1 else (edits, gone)
        earlier = None
        if edits:
            step = teller.step(list(itertools.chain(*units[done:count])), edits, gone)
            yield replace(step, is_cut=True)
            done = count
    edits, gone = _edits(earlier or lines, cut.new.lines)
    if edits:
        step = teller.step(list(itertools.chain(*units[done:])), edits, gone)
        remark = "; MLIR lowered a copy, and the original stays" * (new is not cut.new)
        if len(units) > limits.STEPS_IN_A_PASS + 1:
            remark += "; there are too many changes to step one by one, so this is all the rest"
        yield replace(step, summary=step.summary + remark, invalid=invalid)


def marked(
    error: InputError, start: Mapping[Id, Line], steps: list[Step], illegal: set[Id], tools: Tools
) -> ConversionError:
    """The error of a conversion, with the ops that are illegal after its steps from `start`."""
    lines = list(start.values())
    for step in steps:
        apply_edits(lines, step.edits)
    failure = ConversionError(error.message, error.line, error.column)
    failure.illegal = tuple(
        IllegalOp(line.id, line.op, line.origin)
        for line in lines
        if (source := line.id if line.id in start else tools.source_of(line.id)) in illegal
        if source in start and start[source].op == line.op and not line.is_cast
    )
    return failure


def _edits(before: Listing, after: Listing) -> tuple[tuple[Edit, ...], list[Line]]:
    change = compare(by_id(before), by_id(after))
    return change.edits, list(change.old)


def _without_original(cut: Cut, source_of: Callable[[Id], Id]) -> Side:
    """A conversion that works on a copy of a module is shown as if it worked in place."""
    old, new = cut.old, cut.new
    for line in [line for line in new.lines if line.is_module and line.id not in old.by_id]:
        source = source_of(line.id)
        if source in old.own_lines and source in new.own_lines and old.by_id[source].is_module:
            span = new.span(source)
            if new.index[line.id] not in span:
                new = new.without(span)
    if new is cut.new or not cut.illegal:
        return new
    copies = ((line, source_of(line.id)) for line in new.lines if line.op)
    return new.renamed(
        {
            line.id: tag
            for line, tag in copies
            if tag in cut.illegal and old.by_id[tag].op == line.op
        }
    )


def _with_casts(
    alignment: Alignment, units: list[list[Id]], illegal: frozenset[Id]
) -> list[list[Id]]:
    """Where ops are lowered too, a cast that comes or goes is no step of its own. Nor is an op that
    only gets casts for operands, as it cannot be lowered."""
    found: list[list[Id]] = []
    is_all_plumbing = True
    for unit in units:
        is_plumbing = all(group in illegal or alignment.is_incidental(group) for group in unit)
        if found and (is_plumbing or is_all_plumbing):
            found[-1] = found[-1] + unit
        else:
            found.append(unit)
        is_all_plumbing &= is_plumbing
    return units if is_all_plumbing else found


def _with_constants_gathered(alignment: Alignment, units: list[list[Id]]) -> list[list[Id]]:
    """The greedy driver merges and hoists constants all at once."""

    def is_of_constants(unit: list[Id]) -> bool:
        return all(line.is_constant for group in unit for line in alignment.old_lines(group))

    found: list[list[Id]] = []
    for is_gathered, run in itertools.groupby(units, is_of_constants):
        alike = list(run)
        found += [list(itertools.chain(*alike))] if is_gathered else alike
    return found


class _Verifier:
    """Verifying costs the whole listing. So past a budget it is spent on new kinds of change."""

    def __init__(self, tools: Tools, alignment: Alignment) -> None:
        self._tools, self._alignment = tools, alignment
        self._budget = tools.verified_lines
        self._verified: dict[object, bool] = {}

    def _kind(self, unit: list[Id]) -> object:
        alignment, old = self._alignment, self._alignment.old
        return frozenset(
            (
                old.by_id[parent].op
                if group in old.by_id and (parent := old.parent(group))
                else "",
                frozenset(line.op for line in alignment.old_lines(group)),
                frozenset(line.op for line in alignment.new_lines(group)),
            )
            for group in unit
        )

    def is_due(self, unit: list[Id], size: int) -> bool:
        return size <= self._budget or not self._verified.get(self._kind(unit))

    def accepts(self, unit: list[Id], lines: Listing) -> bool:
        self._budget -= len(lines)
        is_valid = self._tools.diagnostic(lines) is None
        kind = self._kind(unit)
        self._verified[kind] = is_valid and self._verified.get(kind, True)
        return is_valid
