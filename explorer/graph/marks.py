"""What a step did to each op and argument, laid over the tree of its listing."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from explorer.graph.model import Mark
from explorer.ir.ids import Id
from explorer.ir.lines import Listing
from explorer.ir.read.listed import ListedOp, Tree
from explorer.ir.trace import Edit, added_by, apply_edits, removed_by
from explorer.ir.tree import Block


@dataclass
class MarkedTree:
    tree: Tree
    marks: dict[str, Mark] = field(default_factory=dict)
    former_operands: dict[Id, list[Id]] = field(default_factory=dict)

    def mark(self, id_: str) -> Mark:
        return self.marks.get(id_, Mark.NONE)

    def is_removed(self, op: ListedOp) -> bool:
        return self.marks.get(op.id) is Mark.REMOVED


def marked_tree(before: Listing, edits: Sequence[Edit]) -> MarkedTree:
    """The tree after `edits`, with the removed ops left where they stood."""
    apply_edits(after := list(before), edits)
    lines = *added_by(edits), *removed_by(before, edits)
    return marked_between(before, after, [line.owner for line in lines])


def marked_between(before: Listing, after: Listing, touched: Sequence[Id]) -> MarkedTree:
    """Only the `touched` ops are compared."""
    marked = MarkedTree(tree := Tree(after))
    if not touched:
        return marked
    old = Tree(before)
    marked.marks = dict.fromkeys(tree.names.keys() - old.names.keys(), Mark.ADDED)
    for id_ in set(touched) & tree.ops.keys():
        op, former = tree.ops[id_], old.ops.get(id_)
        marked.marks.pop(id_, None)
        if former is None:
            marked.marks[id_] = Mark.ADDED
        elif op.text != former.text or _parent_id(op) != _parent_id(former):
            marked.marks[id_] = Mark.CHANGED
            marked.former_operands[id_] = [v for v in former.operands if v not in op.operands]
    tree.names = old.names | tree.names
    for former in [op for id_, op in old.ops.items() if id_ not in tree.ops]:
        _put_back(former, marked)
    return marked


def _parent_id(op: ListedOp) -> Id | None:
    return op.parent and op.parent.id


def _put_back(former: ListedOp, marked: MarkedTree) -> None:
    """Parents come before their children, and each op after the one above it."""
    assert former.parent is not None
    tree, home, regions = marked.tree, former.block, former.parent.regions
    parent = tree.ops.get(former.parent.id, tree.top)
    while not parent.regions:
        parent = parent.parent or tree.top
    region = next(index for index, blocks in enumerate(regions) if home in blocks)
    blocks, label = parent.regions[min(region, len(parent.regions) - 1)], home.line
    block = next((b for b in blocks if label and b.line and b.line.id == label.id), blocks[0])
    if label and home is not regions[region][0] and block is blocks[0]:
        blocks.append(block := Block(home.label, line=label))  # the block is gone as well
    shells = [[replace(inner, ops=[]) for inner in own] for own in former.regions]
    tree.ops[former.id] = op = replace(former, parent=parent, regions=shells)
    place = home.ops.index(former)
    above = tree.ops[home.ops[place - 1].id] if place else None
    block.ops.insert(block.ops.index(above) + 1 if above and above in block.ops else 0, op)
    for id_ in (op.id, *(argument.name for argument in op.inner_arguments())):
        marked.marks.setdefault(id_, Mark.REMOVED)
