"""A function of a file, with a few changes. Some mutants do not verify, and are dropped later."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from random import Random

from explorer.hunt.generate.domains import element, is_float
from explorer.hunt.generate.functions import drawn
from explorer.hunt.generate.signatures import FLOAT, INT, ROWS, Signature
from explorer.hunt.generate.writer import Row, Value, Writer, declared, statement
from explorer.ir.lexer import symbols, tokens
from explorer.ir.read.generic import read_program
from explorer.ir.tree import Block, Op
from explorer.ir.types import written_type


class _Mutant:
    def __init__(self, random: Random, function: Op, dialects: Sequence[str]) -> None:
        self.random, self.function = random, function
        self.added: dict[Op, list[str]] = {}
        """The lines that go before an op."""
        self.retyped: dict[str, str] = {}
        self._dialects = dialects

    def _scope(self, op: Op) -> list[Value]:
        """What is sure to dominate it."""
        outer = [] if op.parent in (None, self.function) else self._scope(op.parent or op)
        earlier = op.block.ops[: op.block.ops.index(op)]
        entry = self.function.body.arguments * (not outer and op.block is not self.function.body)
        arguments = [Value(each.name, each.type.text) for each in (*entry, *op.block.arguments)]
        return outer + arguments + [value for each in earlier for value in _results(each)]

    def _writer(self, op: Op, rows: Sequence[Row]) -> Writer:
        writer = Writer(self.random, rows, prefix=f"%m{self.random.getrandbits(32)}_")
        writer.scope, writer.lines = self._scope(op), self.added.setdefault(op, [])
        writer.is_closed, writer.is_spirv = True, op.name.startswith("spirv.")
        return writer

    def _use(self, op: Op, index: int, value: Value) -> None:
        op.operands = (*op.operands[:index], value.name, *op.operands[index + 1 :])

    def other_operand(self, op: Op) -> None:
        index = self.random.randrange(len(op.operands))
        self._use(op, index, self._writer(op, ROWS).operand(op.operand_types[index].text))

    def swapped_operands(self, op: Op) -> None:
        first, second = (self.random.randrange(len(op.operands)) for _ in range(2))
        values = _operands(op)
        if values[first].type == values[second].type:
            self._use(op, first, values[second])
            self._use(op, second, values[first])

    def sibling(self, op: Op) -> None:
        """Another op of its row, with other flags."""
        if rows := [row for row in ROWS if op.name in row.names]:
            op.name, write = self.random.choice(rows[0].names), rows[0].write
            for key, values in write.attributes.items() if isinstance(write, Signature) else ():
                if (value := self.random.choice(values)) is not None:
                    op.attributes = {**op.attributes, key: value}

    def new_ops(self, op: Op) -> None:
        """Between an operand and its use."""
        old = _operands(op)[index := self.random.randrange(len(op.operands))]
        present = {each.name for each in self.function.walk()}
        is_spirv = op.name.startswith("spirv.")
        rows = [row for row in ROWS if row.dialect in self._dialects and not row.has_regions]
        rows = [r for r in rows if r.domain.holds(old.type) and is_spirv == (r.dialect == "spirv")]
        if rows:
            rows += [row for row in rows if present.intersection(row.names)] * 8
            writer = self._writer(op, drawn(self.random, rows, 2))
            writer.scope.append(old)
            writer.grow(self.random.randint(1, 2))
            self._use(op, index, next(v for v in reversed(writer.scope) if v.type == old.type))

    def other_width(self, op: Op) -> None:
        old = element(self.random.choice(op.operand_types).text)
        if old not in ("", "i1", "index"):
            self.retyped[old] = self.random.choice((FLOAT if is_float(old) else INT).elements)

    def constant_operand(self, op: Op) -> None:
        index = self.random.randrange(len(op.operands))
        if constant := self._writer(op, ROWS).constant(op.operand_types[index].text):
            self._use(op, index, constant)

    def lines(self, op: Op) -> Iterator[str]:
        yield from self.added.get(op, ())
        regions = ["\n".join(["{", *map(self._block, blocks), "}"]) for blocks in op.regions]
        between = f"[{', '.join(op.successors)}]" * bool(op.successors)
        between += f" ({', '.join(regions)})" * bool(regions)
        head = op.results[0].partition("#")[0] + f":{len(op.results)} = " if op.results else ""
        types = [type_.text for type_ in op.types]
        yield head + statement(op.name, _operands(op), types, op.attributes, between)

    def _block(self, block: Block) -> str:
        arguments = declared(Value(each.name, each.type.text) for each in block.arguments)
        lines = (line for op in block.ops for line in self.lines(op))
        return "\n".join([f"{block.label}({arguments}):", *lines])

    def text(self, top: Op) -> str:
        text = "\n".join(self.lines(top)) + "\n"
        for token in reversed(tokens(text)) if self.retyped else ():
            for old, new in self.retyped.items():
                if token.text == old or token.text.endswith(f"x{old}"):
                    text = text[: token.end - len(old)] + new + text[token.end :]
                    break
        return text


_CHANGES: tuple[Callable[[_Mutant, Op], None], ...] = (
    *(_Mutant.other_operand, _Mutant.constant_operand, _Mutant.new_ops) * 2,
    *(_Mutant.swapped_operands, _Mutant.sibling, _Mutant.other_width),
)


def _operands(op: Op) -> list[Value]:
    return [Value(n, type_.text) for n, type_ in zip(op.operands, op.operand_types, strict=True)]


def _results(op: Op) -> list[Value]:
    return [Value(name, type_.text) for name, type_ in zip(op.results, op.types, strict=True)]


def functions_of(top: Op) -> list[Op]:
    return [op for op in top.walk() if op.is_function and op.regions[0]]


def seeds_in(generic: str) -> list[str]:
    """For each function, the module with only the other functions that it needs."""
    top = read_program(generic, written_type)
    functions, seeds = functions_of(top), []
    names = {op: _named_in(op) for op in functions}
    outside = {name for op in top.walk() if not op.function for name in _names(op)}
    for function in functions:
        kept, wanted = {function}, outside | names[function]
        while more := {op for op in functions if op.symbol in wanted} - kept:
            kept |= more
            wanted = wanted.union(*(names[op] for op in more))
        seeds.append(_Mutant(Random(), function, ()).text(_with_only(top, kept)))
    return list(dict.fromkeys(seeds))


def _names(op: Op) -> set[str]:
    return {name.strip('"') for name in symbols(op.signature)}


def _named_in(function: Op) -> set[str]:
    return {name for op in function.walk() for name in _names(op)}


def _with_only(op: Op, functions: set[Op]) -> Op:
    if not op.is_module:
        return op
    parts = (p for p in op.body.ops if p in functions or not (p.is_function and p.regions[0]))
    return replace(op, regions=[[replace(op.body, ops=[_with_only(p, functions) for p in parts])]])


def mutated(random: Random, seed: str, dialects: Sequence[str], changes: int) -> str:
    """`seed` is in generic form."""
    top = read_program(seed, written_type)
    mutant = _Mutant(random, random.choice(functions_of(top)), dialects)
    users = [op for op in mutant.function.walk() if op.operands]
    for _ in range(changes * bool(users)):
        random.choice(_CHANGES)(mutant, random.choice(users))
    return mutant.text(top)
