"""Follow descriptors through calls, launches and control flow: which must have one type."""

from collections.abc import Hashable

from explorer.hardware.ops import operands_of, row_of
from explorer.hardware.tensor_map import is_descriptor
from explorer.ir.ids import Id
from explorer.ir.lines import Line
from explorer.ir.read.listed import ListedOp, Tree
from explorer.ir.types import Type, types_in

_CALLS = ("func.call", "gpu.launch_func")


def descriptor_types(tree: Tree, text: str) -> list[Type]:
    text = tree.expanded(text) if "!" in text else text
    return list(filter(is_descriptor, types_in(text))) if "swizzle" in text else []


def declared(tree: Tree, line: Line) -> dict[Id, Type]:
    """The descriptors among the arguments that a line declares."""
    return {value: type_ for value, type_ in tree.declared(line).items() if is_descriptor(type_)}


class Flow:
    """Where it cannot tell two descriptors apart it joins them, so that a change to all that are
    joined always leaves the types in agreement."""

    def __init__(self, tree: Tree) -> None:
        self._leaders: dict[Hashable, Hashable] = {}
        self._counts = {op: len(descriptor_types(tree, op.text)) for op in tree.ops.values()}
        self.functions = [op for op in self._counts if op.is_function]
        self._typed: set[str] = {value for line in tree.lines for value in declared(tree, line)}
        ops = [op for op, count in self._counts.items() if count]
        for op in ops:
            if not row_of(op.name).has("descriptor") and not op.is_function:
                self._typed |= {op.id, *_inner_arguments(op)}
        self.slots = {op.id: self._connect(op) for op in ops}
        """For each op, what each descriptor type in its text belongs to, in order."""

    def leader(self, node: Hashable) -> Hashable:
        while (above := self._leaders.get(node, node)) != node:
            self._leaders[node] = node = self._leaders.get(above, above)
        return node

    def join(self, *nodes: Hashable) -> None:
        for node in nodes[1:]:
            self._leaders[self.leader(node)] = self.leader(nodes[0])

    def _parameters(self, function: ListedOp) -> list[Hashable]:
        """A function with no body names none, so there its results count among them."""
        if not function.regions:
            return [(function.id, index) for index in range(self._counts[function])]
        return [value for value in function.body.names if value in self._typed]

    def _results(self, function: ListedOp) -> list[Hashable]:
        first = len(self._parameters(function))
        return [(function.id, index) for index in range(first, self._counts[function])]

    def _connect(self, op: ListedOp) -> list[Hashable]:
        count, owner = self._counts[op], op.function
        if op.is_function:
            return [*self._parameters(op), *self._results(op)]
        if descriptor := operands_of(op).descriptor:
            return [descriptor.owner]
        used = [value.owner for value in op.operands if value.owner in self._typed]
        callee = op.find(op.reference) if op.reference else None
        callee = callee if callee and callee.is_function else None
        theirs = self._parameters(callee) if callee else []
        results = self._results(callee) if callee else []
        if op.name in _CALLS and callee and len(used) <= len(theirs):
            for pair in zip(used, theirs, strict=False):
                self.join(*pair)
            self.join(op.id, *results, *theirs[len(used) :])
            return [*used, *[op.id] * (count - len(used))]
        is_last = op.block.ops[-1] is op and not op.results
        returned = self._results(owner) if owner and is_last and op.parent is owner else []
        if not op.successors and len(used) == len(returned) == count:
            for pair in zip(used, returned, strict=True):
                self.join(*pair)
            return returned
        self.join(op.id, *used, *_inner_arguments(op), *theirs, *results)
        if op.parent and is_last:
            if op.successors:
                blocks = [block for region in op.parent.regions for block in region[1:]]
                self.join(op.id, *(value for block in blocks for value in block.names))
            else:
                self.join(op.id, op.parent.id, *returned)
        return [op.id] * count


def _inner_arguments(op: ListedOp) -> list[str]:
    return [argument.name for argument in op.inner_arguments()]
