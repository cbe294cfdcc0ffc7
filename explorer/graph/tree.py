"""The ops of a step as a tree, each marked with what the step did to it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from explorer.ir.ids import NO_ID
from explorer.ir.lexer import SUFFIX, value_names
from explorer.ir.lines import Line, Listing
from explorer.ir.trace import Edit, apply_edits

Mark = Literal["", "added", "changed", "removed"]

_ALIAS = re.compile(rf"[!#]{SUFFIX}")
_LONGEST_EXPANSION = 5_000


@dataclass(eq=False)
class Block:
    label: Line | None = None
    arguments: list[str] = field(default_factory=list)
    ops: list["Op"] = field(default_factory=list)


@dataclass(eq=False)
class Op:
    lines: list[Line]
    parent: "Op | None"
    block: Block
    regions: list[list[Block]] = field(default_factory=list)
    operands: list[str] = field(default_factory=list)
    former_operands: list[str] = field(default_factory=list)
    mark: Mark = ""

    @property
    def id(self) -> str:
        return self.lines[0].id

    @property
    def name(self) -> str:
        return self.lines[0].op

    @property
    def text(self) -> str:
        return " ".join(line.text.strip() for line in self.lines)

    @property
    def results(self) -> str:
        """As written before the ` = `."""
        line = self.lines[0]
        defines = line.values and line.values[0].partition("#")[0] == line.id
        return line.text.partition(" = ")[0].strip() if defines else ""

    def children(self) -> list["Op"]:
        return [op for region in self.regions for block in region for op in block.ops]

    def walk(self) -> Iterator["Op"]:
        yield self
        for child in self.children():
            yield from child.walk()


@dataclass
class Tree:
    top: Op
    ops: dict[str, Op]
    names: dict[str, str]
    aliases: dict[str, str]
    argument_marks: dict[str, Mark] = field(default_factory=dict)

    def expanded(self, text: str) -> str:
        """`text` with its aliases written out."""
        return _expand(text, self.aliases)


def _expand(text: str, aliases: dict[str, str]) -> str:
    return _ALIAS.sub(lambda match: aliases.get(match[0], match[0]), text)[:_LONGEST_EXPANSION]


def _read(listing: Listing) -> Tree:
    top = Op([Line(NO_ID, "")], None, Block(), [[Block()]])
    tree = Tree(top, {}, {}, {})
    declared = {value for line in listing if line.id[0] == "b" for value in line.values}
    stack = [top]
    waiting: list[str] = []  # arguments named before the brace of their region
    for line in listing:
        if line.id[0] == "t":
            name, _, expansion = line.text.partition(" = ")
            tree.aliases[name] = _expand(expansion, tree.aliases)
        if line.id[0] not in "ob":
            continue
        for value, name in zip(line.values, value_names(line.text), strict=False):
            tree.names.setdefault(value, name)
        while len(stack) > 1 and stack[-1].lines[0].indent > line.indent - bool(line.op):
            stack.pop()
        op = stack[-1]
        if line.id[0] == "b":
            region = op.regions[-1]
            if region[-1].ops or region[-1].label:
                region.append(Block())
            region[-1].label = line
            region[-1].arguments += line.values
            continue
        if line.op:
            block = op.regions[-1][-1]
            tree.ops[line.id] = op = Op([], op, block)
            block.ops.append(op)
            stack.append(op)
        op.lines.append(line)
        for value in line.values:
            if value[0] == "a" and value not in declared and not (line.op and _is_whole(line)):
                declared.add(value)
                waiting.append(value)
            elif not _is_definition(line, value, op):
                op.operands.append(value)
        if line.text.endswith("{"):
            op.regions.append([Block(arguments=waiting)])
            waiting = []
    return tree


def _is_whole(line: Line) -> bool:
    return not line.text.endswith("{")


def _is_definition(line: Line, value: str, op: Op) -> bool:
    return bool(line.op) and not op.operands and value.partition("#")[0] == line.id


def op_tree(before: Listing, edits: Sequence[Edit]) -> Tree:
    """The tree after `edits`, with the removed ops left where they stood."""
    after = list(before)
    apply_edits(after, edits)
    tree = _read(after)
    if not edits:
        return tree
    old = _read(before)
    touched = {line.owner for edit in edits for line in edit.added}
    for edit in edits:
        touched |= {line.owner for line in before[edit.start : edit.start + edit.removed]}
    for tag in touched & tree.ops.keys():
        op, former = tree.ops[tag], old.ops.get(tag)
        if former is None:
            op.mark = "added"
        elif op.text != former.text or _parent_id(op) != _parent_id(former):
            op.mark = "changed"
            op.former_operands = [value for value in former.operands if value not in op.operands]
    tree.argument_marks = dict.fromkeys(tree.names.keys() - old.names.keys(), "added")
    tree.names = old.names | tree.names
    for former in old.ops.values():
        if former.id not in tree.ops:
            _put_back(former, tree)
    return tree


def _parent_id(op: Op) -> str:
    return op.parent.id if op.parent else ""


def _put_back(former: Op, tree: Tree) -> None:
    """Parents come before their children, and each op after the one above it."""
    assert former.parent is not None
    parent = tree.ops.get(former.parent.id, tree.top)
    shells = [[Block(b.label, b.arguments) for b in region] for region in former.regions]
    while not parent.regions:
        parent = parent.parent or tree.top
    region = next(i for i, blocks in enumerate(former.parent.regions) if former.block in blocks)
    blocks = parent.regions[min(region, len(parent.regions) - 1)]
    label = former.block.label
    block = next((b for b in blocks if label and b.label and b.label.id == label.id), blocks[0])
    if label and former.block is not former.parent.regions[region][0] and block is blocks[0]:
        blocks.append(block := Block(label))  # the block is gone as well
    place = former.block.ops.index(former)
    above = tree.ops.get(former.block.ops[place - 1].id) if place else None
    op = Op(former.lines, parent, block, shells, former.operands, mark="removed")
    block.ops.insert(block.ops.index(above) + 1 if above and above.block is block else 0, op)
    tree.ops[op.id] = op
    for shell in shells:
        for one in shell:
            gone = (value for value in one.arguments if value not in tree.argument_marks)
            tree.argument_marks |= dict.fromkeys(gone, "removed")
