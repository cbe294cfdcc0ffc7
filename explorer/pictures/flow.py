"""Follow descriptors through calls, launches and control flow: which must have one type."""

import re
from collections.abc import Hashable, Iterator

from explorer.graph.tree import Op
from explorer.intake.patching import TYPE
from explorer.ir.ids import Id
from explorer.ir.lexer import STRING, SUFFIX, VALUE
from explorer.ir.lines import Line
from explorer.pictures.reader import Reader, function_of, is_function, is_generic, operands

DESCRIPTOR = re.compile(rf"<tensor = (?P<tile>{TYPE})(?P<settings>(?:, \w+ = \w+){{4}})>")
"""As MLIR prints it, which is without the type's name where an op takes no other."""
CREATE, LOAD, STORE = (
    "nvgpu.tma.create.descriptor",
    "nvgpu.tma.async.load",
    "nvgpu.tma.async.store",
)
USES = {
    LOAD: 0,
    STORE: 1,
    "nvgpu.tma.prefetch.descriptor": 0,
    "nvgpu.tma.fence.descriptor": 0,
    "nvgpu.warpgroup.generate.descriptor": 1,
}
"""Which operand is the descriptor. Coordinates follow it."""

_CALLS = ("func.call", "gpu.launch_func")
_DECLARED = re.compile(rf"({VALUE}): ![\w.]+({DESCRIPTOR.pattern})")
_SYMBOL = re.compile(rf"sym_name = ({STRING})|((?:@(?:{STRING}|{SUFFIX})(?:::)?)+)")


def descriptor_place(line: Line) -> int:
    return 2 if line.op == LOAD and is_generic(line) else USES[line.op]


def declared(reader: Reader, line: Line) -> dict[str, tuple[str, str]]:
    """The name and the type of each descriptor argument that a line declares."""
    ids = {name: value for value, name in operands(line)}
    found = _DECLARED.finditer(reader.code(line))
    return {ids[one[1]]: (one[1], one[2]) for one in found if one[1] in ids}


def symbol_path(op: Op) -> tuple[str, ...]:
    """The first symbol on an op's line: its own name, or that of its callee."""
    match = _SYMBOL.search(op.text)
    names = (match[1] or match[2]).split("::") if match else []
    return tuple(name.lstrip("@").strip('"') for name in names)


class Flow:
    """Where it cannot tell two descriptors apart it joins them, so that a change to all that are
    joined always leaves the types in agreement."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._leaders: dict[Hashable, Hashable] = {}
        ops = list(reader.tree.ops.values())
        self._counts = {
            op.id: sum(len(DESCRIPTOR.findall(reader.code(line))) for line in op.lines)
            for op in ops
        }
        self.functions = list(filter(is_function, ops))
        named = (op for op in ops if is_function(op) or op.name.endswith(".module"))
        self._symbols = {(op.parent, *symbol_path(op)): op for op in named}
        self._typed = {value for line in reader.lines for value in declared(reader, line)}
        for op in ops:
            if self._counts[op.id] and op.name not in USES and not is_function(op):
                self._typed |= {op.id, *self._inner_arguments(op)}
        self.slots = {op.id: self._connect(op) for op in ops if self._counts[op.id]}
        """For each op, what each descriptor type in its text belongs to, in order."""

    def leader(self, node: Hashable) -> Hashable:
        while (above := self._leaders.get(node, node)) != node:
            self._leaders[node] = node = self._leaders.get(above, above)
        return node

    def join(self, *nodes: Hashable) -> None:
        for node in nodes[1:]:
            self._leaders[self.leader(node)] = self.leader(nodes[0])

    def parameters(self, function: Op) -> list[Hashable]:
        """A function with no body names none, so there its results count among them."""
        if not function.regions:
            return [(function.id, index) for index in range(self._counts[function.id])]
        return [one for one in function.regions[0][0].arguments if one in self._typed]

    def _results(self, function: Op) -> list[Hashable]:
        first = len(self.parameters(function))
        return [(function.id, index) for index in range(first, self._counts[function.id])]

    def _inner_arguments(self, op: Op) -> Iterator[str]:
        return (one for region in op.regions for block in region for one in block.arguments)

    def _callee(self, op: Op) -> Op | None:
        """Of the functions with that name, the one in the nearest module."""
        path, scope = symbol_path(op), op.parent
        while scope and path:
            found: Op | None = scope
            for name in path:
                found = found and self._symbols.get((found, name))
            if found and is_function(found):
                return found
            scope = scope.parent
        return None

    def _connect(self, op: Op) -> list[Hashable]:
        count, line = self._counts[op.id], op.lines[0]
        if is_function(op):
            return [*self.parameters(op), *self._results(op)]
        if op.name in USES:
            return [
                Id.parse(value).owner for value, _ in operands(line)[descriptor_place(line) :][:1]
            ]
        used = [
            Id.parse(value).owner for value in op.operands if Id.parse(value).owner in self._typed
        ]
        callee, owner = self._callee(op), function_of(op)
        theirs = self.parameters(callee) if callee else []
        results = self._results(callee) if callee else []
        if op.name in _CALLS and callee and len(used) <= len(theirs):
            for pair in zip(used, theirs, strict=False):
                self.join(*pair)
            self.join(op.id, *results, *theirs[len(used) :])
            return [*used, *[op.id] * (count - len(used))]
        is_last = op.block.ops[-1] is op and not op.results
        returned = self._results(owner) if owner and is_last and op.parent is owner else []
        if "^" not in op.text and len(used) == len(returned) == count:
            for pair in zip(used, returned, strict=True):
                self.join(*pair)
            return returned
        self.join(op.id, *used, *self._inner_arguments(op), *theirs, *results)
        if op.parent and is_last:
            if "^" in op.text:
                blocks = [block for region in op.parent.regions for block in region[1:]]
                self.join(op.id, *(one for block in blocks for one in block.arguments))
            else:
                self.join(op.id, op.parent.id, *returned)
        return [op.id] * count
