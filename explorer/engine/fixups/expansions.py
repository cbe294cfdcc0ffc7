"""Ops of the gpu dialect that neither wheel lowers to NVVM, written in ops that NVIDIA's does.

Each expansion is the body of a function from the op's operands `%a0`, `%a1`, ... to its results.
"""

import itertools
import math
from collections.abc import Callable

from explorer.engine.builtin import mlir
from explorer.engine.builtin.mlir import Op, ir
from explorer.engine.fixups import Fix, Fixes, Placer
from explorer.hardware.model import WARP
from explorer.ir.types import Type, written_type

_FLOATS = ("f16", "bf16", "f32", "f64")
_REDUX = {
    **{kind: kind for kind in ("add", "and", "or", "xor")},
    **{"minsi": "min", "maxsi": "max", "minui": "umin", "maxui": "umax"},
}


class _Code:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self._numbers = itertools.count()

    def name(self) -> str:
        return f"%v{next(self._numbers)}"

    def value(self, op: str) -> str:
        self.lines.append(f"{(name := self.name())} = {op}")
        return name

    def constant(self, number: int, type_: str = "i32") -> str:
        return self.value(f"arith.constant {number} : {type_}")

    def open(self, op: str) -> str:
        return self.value(f"{op} {{")

    def close(self, terminator: str, then: str = "") -> None:
        self.lines.append(f"{terminator} }} {then}")

    def words(self, value: str, type_: Type) -> list[str]:
        """Lanes can only trade 32 bits at a time."""
        bits, count = _width(type_)
        value = self.value(f"llvm.bitcast {value} : {type_.text} to i{bits}")
        if bits % 32:
            value = self.value(f"llvm.zext {value} : i{bits} to i{32 * count}")
        if count == 1:
            return [value]
        value = self.value(f"llvm.bitcast {value} : i{32 * count} to vector<{count}xi32>")
        parts = (
            f"vector.extract {value}[{at}] : i32 from vector<{count}xi32>" for at in range(count)
        )
        return list(map(self.value, parts))

    def joined(self, words: list[str], type_: Type) -> str:
        (bits, count), value = _width(type_), words[0]
        if count > 1:
            value = self.value(f"vector.from_elements {', '.join(words)} : vector<{count}xi32>")
            value = self.value(f"llvm.bitcast {value} : vector<{count}xi32> to i{32 * count}")
        if bits % 32:
            value = self.value(f"llvm.trunc {value} : i{32 * count} to i{bits}")
        return self.value(f"llvm.bitcast {value} : i{bits} to {type_.text}")

    def shuffled(self, kind: str, members: str, value: str, lane: str, type_: Type) -> str:
        last = self.constant(WARP - 1)
        words = [
            self.value(f"nvvm.shfl.sync {kind} {members}, {word}, {lane}, {last} : i32 -> i32")
            for word in self.words(value, type_)
        ]
        return self.joined(words, type_)

    def combined(self, kind: str, first: str, second: str, type_: Type) -> str:
        if kind in ("add", "mul", "and", "or", "xor"):
            kind += "f" if type_.element.text in _FLOATS else "i"
        return self.value(f"arith.{kind} {first}, {second} : {type_.text}")


def _width(type_: Type) -> tuple[int, int]:
    """In bits, and in words."""
    bits = math.prod(type_.shape) * type_.element.bits
    return bits, -(-bits // 32)


def _operand_type(op: Op) -> Type | None:
    """None if LLVM has no such type."""
    type_ = written_type(str(op.operands[0].type))
    element = type_.element.text
    return type_ if element in _FLOATS or (element[0] == "i" and element[1:].isdigit()) else None


def _word(op: Op, key: str) -> str:
    return str(op.attributes[key]).removesuffix(">").split()[-1]


def _number(op: Op, key: str, default: int) -> int:
    return op.attributes[key].value if key in op.attributes else default


def _subgroup_size(code: _Code, _: Op) -> list[str]:
    return [code.constant(WARP, "index")]


def _subgroup_id(code: _Code, _: Op) -> list[str]:
    """Not `%warpid`, which is where the warp runs just now, and may change."""
    rank = code.value("gpu.thread_id z")
    for axis in "yx":
        rank = code.value(f"arith.muli {rank}, {code.value(f'gpu.block_dim {axis}')} : index")
        rank = code.value(f"arith.addi {rank}, {code.value(f'gpu.thread_id {axis}')} : index")
    return [code.value(f"arith.divui {rank}, {code.constant(WARP, 'index')} : index")]


def _num_subgroups(code: _Code, _: Op) -> list[str]:
    count = code.value("gpu.block_dim x")
    for axis in "yz":
        count = code.value(f"arith.muli {count}, {code.value(f'gpu.block_dim {axis}')} : index")
    count = code.value(f"arith.addi {count}, {code.constant(WARP - 1, 'index')} : index")
    return [code.value(f"arith.divui {count}, {code.constant(WARP, 'index')} : index")]


def _subgroup_reduce(code: _Code, op: Op) -> list[str]:
    """A butterfly needs every lane. With fewer, those that are there are read one by one."""
    size, stride = _number(op, "cluster_size", WARP), _number(op, "cluster_stride", 1)
    if not (type_ := _operand_type(op)) or size * stride > WARP:
        return []
    kind, everyone = _word(op, "op"), code.constant(-1)
    if "uniform" in op.attributes:
        members = code.value(f"nvvm.vote.sync ballot {everyone}, {code.constant(1, 'i1')} -> i32")
    else:
        members = code.value('llvm.call_intrinsic "llvm.nvvm.activemask"() : () -> i32')
    if type_.text == "i32" and size == WARP and kind in _REDUX:
        return [code.value(f"nvvm.redux.sync {_REDUX[kind]} %a0, {members} : i32 -> i32")]
    is_whole = code.value(f"arith.cmpi eq, {members}, {everyone} : i32")
    result, total = code.open(f"scf.if {is_whole} -> {type_.text}"), "%a0"
    for step in range(size.bit_length() - 1):
        other = code.shuffled("bfly", everyone, total, code.constant(stride << step), type_)
        total = code.combined(kind, total, other, type_)
    code.close(f"scf.yield {total} : {type_.text}", "else {")
    total = _lane_by_lane(code, kind, members, (size - 1) * stride, type_)
    code.close(f"scf.yield {total} : {type_.text}")
    return [result]


def _lane_by_lane(code: _Code, kind: str, members: str, varying: int, type_: Type) -> str:
    """The lanes of a cluster differ only in the bits of `varying`."""
    own = code.value("nvvm.read.ptx.sreg.laneid : i32")
    zero, one, end, fixed = map(code.constant, (0, 1, WARP, ~varying))
    result, lane, total, seen = (code.name() for _ in range(4))
    types = f"{type_.text}, i1"
    carried = f"iter_args({total} = %a0, {seen} = {code.constant(0, 'i1')}) -> ({types})"
    code.lines.append(
        f"{result}:2 = scf.for {lane} = {zero} to {end} step {one} {carried} : i32 {{"
    )
    shifted = code.value(f"arith.shrui {members}, {lane} : i32")
    is_there = code.value(f"arith.trunci {shifted} : i32 to i1")
    source = code.value(f"arith.select {is_there}, {lane}, {own} : i32")
    part = code.shuffled("idx", members, "%a0", source, type_)
    apart = code.value(f"arith.andi {code.value(f'arith.xori {lane}, {own} : i32')}, {fixed} : i32")
    is_near = code.value(f"arith.cmpi eq, {apart}, {zero} : i32")
    counts = code.value(f"arith.andi {is_there}, {is_near} : i1")
    both = code.combined(kind, total, part, type_)
    both = code.value(f"arith.select {seen}, {both}, {part} : {type_.text}")
    total = code.value(f"arith.select {counts}, {both}, {total} : {type_.text}")
    code.close(f"scf.yield {total}, {code.value(f'arith.ori {seen}, {counts} : i1')} : {types}")
    return f"{result}#0"


def _shuffle(code: _Code, op: Op) -> list[str]:
    if not (type_ := _operand_type(op)) or type_.text in ("i32", "f32"):
        return []
    mode, names = _word(op, "mode"), []
    for word in code.words("%a0", type_):
        names.append(code.name())
        code.lines.append(f"{names[-1]}:2 = gpu.shuffle {mode} {word}, %a1, %a2 : i32")
    return [code.joined([f"{name}#0" for name in names], type_), f"{names[0]}#1"]


def _all_reduce(code: _Code, op: Op) -> list[str]:
    """A narrow value travels in a word, and is combined in its own type."""
    type_ = _operand_type(op)
    if not type_ or type_.element.bits >= 32 or "op" not in op.attributes:
        return []
    (word,), sides = code.words("%a0", type_), (code.name(), code.name())
    result = code.open(f"gpu.all_reduce {word}{' uniform' * ('uniform' in op.attributes)}")
    code.lines.append(f"^combine({sides[0]}: i32, {sides[1]}: i32):")
    first, second = (code.joined([side], type_) for side in sides)
    (word,) = code.words(code.combined(_word(op, "op"), first, second, type_), type_)
    code.close(f"gpu.yield {word} : i32", ": (i32) -> i32")
    return [code.joined([result], type_)]


_EXPANSIONS: dict[str, tuple[Callable[[_Code, Op], list[str]], str]] = {
    "gpu.subgroup_size": (_subgroup_size, "a warp has 32 lanes"),
    "gpu.subgroup_id": (_subgroup_id, "the thread's rank in its block / 32"),
    "gpu.num_subgroups": (_num_subgroups, "the block's threads / 32, rounded up"),
    "gpu.subgroup_reduce": (_subgroup_reduce, "a reduction -> redux.sync, or shuffles"),
    "gpu.shuffle": (_shuffle, "a value -> its 32-bit words, each shuffled"),
    "gpu.all_reduce": (_all_reduce, "a narrow value travels in a 32-bit word"),
}
"""Each gives the names of the results, or none to leave the op as it is."""


def expand(top: Op, _: Placer) -> Fixes:
    inside = (op for module in mlir.find(top, "gpu.module") for op in mlir.walk(module))
    for op in [op for op in inside if op.name in _EXPANSIONS]:
        expansion, equation = _EXPANSIONS[op.name]
        if results := expansion(code := _Code(), op):
            fix = Fix(op.name.removeprefix("gpu.").replace("_", "-"), equation)
            location = op.location
            _replace(op, code, results)
            yield fix, location


def _replace(op: Op, code: _Code, results: list[str]) -> None:
    arguments = ", ".join(f"%a{at}: {operand.type}" for at, operand in enumerate(op.operands))
    types = ", ".join(str(result.type) for result in op.results)
    body = "\n".join([*code.lines, f"return {', '.join(results)} : {types}"])
    function = ir.Operation.parse(f"func.func @f({arguments}) -> ({types}) {{ {body} }}").operation
    for inner in mlir.walk(function):
        inner.location = op.location
    block = function.regions[0].blocks[0]
    *ops, end = block.operations
    for argument, operand in zip(block.arguments, op.operands, strict=True):
        argument.replace_all_uses_with(operand)
    for inner in ops:
        inner.move_before(op)
    for old, new in zip(op.results, end.operands, strict=True):
        old.replace_all_uses_with(new)
    end.erase()
    op.erase()
