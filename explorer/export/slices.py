"""Lift a few ops out into a function of their own. What they took from outside is its arguments."""

import itertools
from collections.abc import Iterator
from typing import Any

from explorer.engine.builtin import mlir
from explorer.engine.builtin.mlir import Op, ir
from explorer.engine.builtin.parse import Parsed, parse
from explorer.engine.listing.tags import arguments_of
from explorer.intake.disguise import restored
from explorer.ir.lexer import is_constant_op
from explorer.workers.child import announce

_DEPTHS = (0, 1, 2, 4)
"""Of producers that come along, since a rewrite may look at how its operands were made."""
_MOST_RESULTS = 32


def slices(text: str, lines: list[int]) -> list[str]:
    """Functions that hold the ops on these lines, the shortest first. This is a worker's task."""
    with mlir.new_context(), ir.Location.unknown():
        announce("reducing")
        parsed = parse(text)
        ops = mlir.walk(parsed.top)
        starts = {parsed.place(op.location)[0]: op for op in reversed(ops)}
        seeds = [starts[line] for line in lines if line in starts]
        _name_values(parsed, ops)
        order = {op: index for index, op in enumerate(ops)}
        found = set()
        for group, depth, has_users in itertools.product(_groups(seeds), _DEPTHS, (False, True)):
            kept = _with_producers(group | (_users(group) if has_users else set()), depth)
            function = _function(sorted(kept, key=order.__getitem__))
            if mlir.diagnostic(function) is None:
                found.add(restored(mlir.printed(function, use_name_loc_as_prefix=True)))
        return sorted(found, key=lambda text: (len(text), text))


def single_results(text: str) -> list[str]:
    """Of a lone function: one for each result, with only the ops and arguments that it needs. The
    shortest come first. This is a worker's task."""
    with mlir.new_context(), ir.Location.unknown():
        announce("reducing")
        parsed = parse(text)
        ops = mlir.walk(parsed.top)
        ends = [op for op in ops if op.name == "func.return"]
        if len(ends) != 1 or len(ends[0].operands) > _MOST_RESULTS:
            return []
        if len(ends[0].operands) == 1 and all(any(x.uses) for x in arguments_of(ends[0].parent)):
            return []
        _name_values(parsed, ops)
        found = set()
        for value in (v for v in ends[0].operands if not isinstance(v.owner, ir.Block)):
            kept = _with_producers({value.owner.operation}, len(ops))
            function = _function([op for op in ops if op in kept], value)
            if mlir.diagnostic(function) is None:
                found.add(restored(mlir.printed(function, use_name_loc_as_prefix=True)))
        return sorted(found, key=lambda text: (len(text), text))


def _name_values(parsed: Parsed, ops: list[Op]) -> None:
    def location(groups: Any) -> Any:
        is_named = groups and not groups[0][0][1].isdigit()
        return ir.Location.name(groups[0][0][1:]) if is_named else ir.Location.unknown()

    for op in ops:
        op.location = location(parsed.result_names(parsed.position(op.location)))
        for argument in arguments_of(op):
            name = parsed.argument_name(parsed.position(argument.location))
            argument.set_location(location(name))


def _chain(op: Op) -> list[Op]:
    """The op and those round it, from the outside in, below its function."""
    chain = []
    while op is not None and not op.name.endswith((".func", ".module")):
        chain.insert(0, op)
        op = op.parent
    return chain


def _groups(seeds: list[Op]) -> Iterator[set[Op]]:
    """The seeds, or the ops round them, at each depth where they share a block."""
    chains = [chain for chain in map(_chain, seeds) if chain]
    for level in zip(*chains, strict=False):
        if all(op.block == level[0].block for op in level):
            yield set(level)


def _inputs(op: Op) -> list[Any]:
    inside = mlir.walk(op)
    own = {value for inner in inside for value in (*inner.results, *arguments_of(inner))}
    return [value for inner in inside for value in inner.operands if value not in own]


def _users(group: set[Op]) -> set[Op]:
    users = (use.owner.operation for op in group for result in op.results for use in result.uses)
    block = next(iter(group)).block
    return {op for op in users if op.block == block and len(op.results)}


def _with_producers(group: set[Op], depth: int) -> set[Op]:
    kept, frontier = set(group), group
    for level in range(depth + 1):
        owners = (value.owner for op in frontier for value in _inputs(op))
        makers = {owner.operation for owner in owners if not isinstance(owner, ir.Block)}
        frontier = {op for op in makers - kept if level < depth or is_constant_op(op.name)}
        kept |= frontier
    return kept


def _function(ops: list[Op], result: Any = None) -> Op:
    """It returns `result`, or else what other ops used."""
    shell = ir.Module.parse("func.func @reduced() { return }")
    function = mlir.clone(mlir.walk(shell.operation)[1])
    block, end = function.regions[0].blocks[0], mlir.walk(function)[1]
    inside = {inner for op in ops for inner in mlir.walk(op)}
    copies, results = {}, []
    for op in ops:
        outer = set(_inputs(op)) | set(op.results)
        copy = op.clone(ip=ir.InsertionPoint(end)).operation
        for user in mlir.walk(copy):
            for index, value in enumerate(user.operands):
                if value in outer:
                    if value not in copies:
                        copies[value] = block.add_argument(value.type, value.location)
                    user.operands[index] = copies[value]
        for old, new in zip(op.results, copy.results, strict=True):
            copies[old] = new
            users = [use.owner.operation for use in old.uses]
            is_needed = any(user not in inside for user in users)
            if is_needed and (len(ops) == 1 or not is_constant_op(op.name)):
                results.append(new)
    results = results if result is None else [copies[result]]
    home = _chain(ops[0])[0].parent
    if home.name.endswith(".func"):
        function.attributes["sym_name"] = home.attributes["sym_name"]
    ir.Operation.create("func.return", operands=results, ip=ir.InsertionPoint(end))
    end.erase()
    types = [value.type for value in block.arguments], [value.type for value in results]
    function.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(*types))
    return function
