"""Prove a step that changes ops with effects, by showing that the same events happen.

An *event* is an op with its operands, under *guards*: its predicate, and the conditions of the
`scf.if`s round it that hold nothing but such ops. The proof pairs each op after the step with one
before it, in order. Paired ops say the same, and have the same guards and operands, so by induction
they give the same for every input, whatever they mean. What is left over before the step must have
no effect, or a guard that is never true.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from explorer.analysis.proof import prover
from explorer.analysis.proof.slices import Definition, Side, build
from explorer.evaluate.ops import PURE
from explorer.evaluate.ops.matrices import is_signed
from explorer.hardware.ops import CREATE_DESCRIPTOR, operands_of, row_of
from explorer.hardware.tensor_map import BOX, DYNAMIC
from explorer.intake.disguise import NAMELESS
from explorer.ir.attributes import flags, integers, word
from explorer.ir.lexer import items, replace_terms
from explorer.ir.lines import Line
from explorer.ir.tree import Block, Op
from explorer.ir.types import NoSemanticsError, type_of

NV_MATRIX, _KHR_MATRIX = "!spirv.NV.coopmatrix", "!spirv.coopmatrix"
_CONSTANTS = ("arith.constant", "index.constant", "spirv.Constant")
_SEGMENTS = "operandSegmentSizes"
_REQUIREMENTS = ("vce_triple", "spirv.target_env")
"""They say where a module may run, and not what it does."""
_BY_LANE = ("CompositeExtract", "CompositeInsert", "AccessChain", "Length", "Bitcast")
"""These can tell which lane holds which element of a matrix."""
_BOOL = type_of("i1")


class _Constant(NamedTuple):
    text: str


_Operand = str | _Constant
_TRUTHS = {True: _Constant("true"), False: _Constant("false")}


class _Event(NamedTuple):
    op: Op
    name: str
    said: str
    """Its attributes and types."""
    operands: Sequence[_Operand]
    guards: Sequence[_Operand]
    """Each is looked at only if those before it are true."""


def may_help(lines: Iterable[Line]) -> bool:
    """For the lines that a step takes away."""
    return any(
        row_of(line.op).has("predicate") or line.op == CREATE_DESCRIPTOR or "NV" in line.text
        for line in lines
    )


def is_spirv_module(op: Op) -> bool:
    """One with NV matrices is disguised as another module."""
    return op.is_module and "addressing_model" in op.attributes


def has_same_events(before: Op, after: Op) -> bool:
    """Of a function or a module, in generic form."""
    pairing = _Pairing(before, after)
    try:
        return pairing.pairs([before], [after]) and pairing.keeps_layouts()
    except NoSemanticsError:
        return False


class _Side:
    def __init__(self, top: Op) -> None:
        self.makers = {name: op for op in top.walk() for name in op.results}

    def operand(self, name: str) -> _Operand:
        maker = self.makers.get(name)
        is_constant = maker and _is_constant(maker)
        return _Constant(maker.attributes["value"]) if maker and is_constant else name

    def events(self, ops: Sequence[Op], guards: tuple[_Operand, ...] = ()) -> Iterator[_Event]:
        for op in ops:
            if _is_guard(op):
                yield from self.events(op.body.ops[:-1], (*guards, self.operand(op.operands[0])))
            elif not _is_constant(op):
                yield self._event(op, guards)

    def _event(self, op: Op, guards: tuple[_Operand, ...]) -> _Event:
        name, operands = op.name, list(map(self.operand, op.operands))
        said: dict[str, Hashable] = dict(op.attributes)
        types = [type_.text for type_ in op.operand_types]
        if row_of(name).has("predicate"):
            said[_SEGMENTS] = integers(op, _SEGMENTS)[:-1]
            if operands_of(op).predicate:
                guards, types = (*guards, operands.pop()), types[:-1]
        elif name == CREATE_DESCRIPTOR:
            if said.pop(BOX, None):
                given = iter(operands[1:])
                sizes = integers(op, BOX)
                operands[1:] = [
                    next(given) if n == DYNAMIC else _Constant(f"{n} : index") for n in sizes
                ]
            types = types[:1]
        elif op.is_module:
            said = {key: text for key, text in said.items() if key not in _REQUIREMENTS}
            if is_spirv_module(op):
                name = "spirv.module"
                said["sym_name"] = "" if op.symbol.startswith(NAMELESS) else op.symbol
        elif "CooperativeMatrix" in name:
            name, types = name.replace(".NV.", ".KHR."), _as_one_dialect(op, said, operands, types)
        results = [type_.text for type_ in op.types]
        text = str((sorted(said.items()), types, results, op.successors))
        return _Event(op, name, text, operands, [own for own in guards if own != _TRUTHS[True]])


def _is_constant(op: Op) -> bool:
    return (
        op.name in _CONSTANTS
        and op.attributes.keys() == {"value"}
        and not op.types[0].shape
        and bool(op.types[0].scalar)
    )


def _is_guard(op: Op) -> bool:
    if op.name != "scf.if" or op.results or op.regions[1] or op.attributes:
        return False
    inside = [own for own in op.body.ops[:-1] if not _is_constant(own)]
    return bool(inside) and all(
        row_of(own.name).has("predicate") or _is_guard(own) for own in inside
    )


def _as_one_dialect(
    op: Op, said: dict[str, Hashable], operands: list[_Operand], types: list[str]
) -> list[str]:
    """NV says with an operand and with types what KHR says with attributes."""
    if op.name.endswith("MulAdd"):
        roles = zip(("A", "B", "C", "Result"), (*op.operand_types, *op.types), strict=True)
        signs = {f"{role}Signed" for role, type_ in roles if is_signed(op, role, type_)}
        said["matrix_operands"] = tuple(sorted(signs | flags(op, "matrix_operands") - {"None"}))
    elif op.name.endswith(("Load", "Store")) and ".KHR." in op.name:
        layout = {"RowMajor": False, "ColumnMajor": True}.get(word(op, "matrix_layout"))
        if layout is not None:
            del said["matrix_layout"]
            operands.append(_TRUTHS[layout])
            types = [*types, _BOOL.text]
        if "memory_operand" in said:
            said["memory_access"] = said.pop("memory_operand")
    return types


def _without_uses(text: str) -> tuple[str, list[str]]:
    """With each matrix as NV writes it; and the matrices as they were."""
    found = []

    def plain(matrix: str) -> str:
        found.append(matrix.replace(f"{_KHR_MATRIX}<NV ", f"{NV_MATRIX}<"))
        return f"{NV_MATRIX}<{', '.join(items(found[-1])[:2])}>"

    marked = text.replace(f"{NV_MATRIX}<", f"{_KHR_MATRIX}<NV ")
    return replace_terms(marked, _KHR_MATRIX, plain), found


class _Pairing:
    def __init__(self, before: Op, after: Op) -> None:
        self._before, self._after = _Side(before), _Side(after)
        self._same: dict[_Operand, _Operand] = {}
        """For each value after the step, the one before it that it equals."""
        self._retyped: dict[str, set[str]] = {}
        self._shows_lanes = False

    def keeps_layouts(self) -> bool:
        """Matrices of one NV type lie alike in the lanes, and those of two uses need not."""
        return not (self._shows_lanes and any(len(own) > 1 for own in self._retyped.values()))

    def pairs(self, old: Sequence[Op], new: Sequence[Op]) -> bool:
        left = self._before.events(old)
        for event in self._after.events(new):
            for earlier in left:
                if self._is_pair(earlier, event):
                    self._same.update(zip(event.op.results, earlier.op.results, strict=True))
                    break
                if not self._is_idle(earlier):
                    return False
            else:
                return False
            if not self._regions_pair(earlier.op, event.op):
                return False
        return all(map(self._is_idle, left))

    def _regions_pair(self, old: Op, new: Op) -> bool:
        if list(map(len, old.regions)) != list(map(len, new.regions)):
            return False
        blocks = [
            pair
            for regions in zip(old.regions, new.regions, strict=True)
            for pair in zip(*regions, strict=True)
        ]
        for then, now in blocks:
            if not self._says_the_same(_heading(then), _heading(now)):
                return False
            self._same.update(zip(now.names, then.names, strict=True))
        return all(self.pairs(then.ops, now.ops) for then, now in blocks)

    def _earlier(self, operand: _Operand) -> _Operand | None:
        return operand if isinstance(operand, _Constant) else self._same.get(operand)

    def _is_pair(self, old: _Event, new: _Event) -> bool:
        if old.name != new.name or old.operands != list(map(self._earlier, new.operands)):
            return False
        wanted = list(map(self._earlier, new.guards))
        if not self._says_the_same(old.said, new.said):
            return False
        for guard in old.guards:
            if wanted and guard == wanted[0]:
                del wanted[0]
            elif not self._is_always(guard, True):
                return False
        self._shows_lanes |= old.name.endswith(_BY_LANE) and NV_MATRIX in old.said
        return not wanted

    def _says_the_same(self, old: str, new: str) -> bool:
        if NV_MATRIX not in old:
            return old == new
        (then, olds), (now, news) = _without_uses(old), _without_uses(new)
        if then != now:
            return False
        for matrix, other in zip(olds, news, strict=True):
            self._retyped.setdefault(matrix, set()).add(other)
        return all(a == b or a.startswith(NV_MATRIX) for a, b in zip(olds, news, strict=True))

    def _is_idle(self, event: _Event) -> bool:
        """If its results are used after all, their users find no pair."""
        is_pure = event.op.name in PURE or event.name == CREATE_DESCRIPTOR
        return (is_pure and not event.op.regions) or any(
            self._is_always(own, False) for own in event.guards
        )

    def _is_always(self, guard: _Operand, truth: bool) -> bool:
        """Or poison, on which the old IR is undefined."""
        if isinstance(guard, _Constant):
            return guard == _TRUTHS[truth]
        text = _TRUTHS[truth].text
        stated = Op(
            "arith.constant", (), (text,), (), None, [], text, {"value": text}, (), (_BOOL,)
        )

        def definition(name: str, _: Side) -> Definition | None:
            if name == text:
                return Definition(stated, (), 0, Side.AFTER)
            maker = self._before.makers.get(name)
            if maker is None or maker.name not in PURE or maker.regions:
                return None
            return Definition(maker, maker.operands, maker.results.index(name), Side.KEPT)

        built = build(definition, [(guard, text, _BOOL)])
        return built.leaves.get(0) != guard and prover.decide(built.slice).is_proved


def _heading(block: Block) -> str:
    return str((block.label, [argument.type.text for argument in block.arguments]))
