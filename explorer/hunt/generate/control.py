"""Branches, and loops that end after a few laps."""

from collections.abc import Sequence

from explorer.hunt.generate.domains import bits
from explorer.hunt.generate.literals import wrapped
from explorer.hunt.generate.writer import Value, Writer, array

_LESS_THAN = "2 : i64"


def _carried(w: Writer, x: Value) -> list[Value]:
    return w.beside(x, w.random.choice((1, 1, 2, 3)))


def _types(values: Sequence[Value]) -> list[str]:
    return [value.type for value in values]


def _results(w: Writer, types: Sequence[str]) -> list[Value]:
    """After a few more ops."""
    w.grow(w.random.choice((0, 1, 1, 2)))
    found = []
    for type_ in types:
        known = [value for value in w.scope if value.type == type_]
        found.append(w.recent(known) if known and w.chance(0.6) else w.operand(type_))
    return found


def _yielding(
    w: Writer, types: Sequence[str], arguments: Sequence[str] = (), name: str = "scf"
) -> str:
    return w.region(arguments, lambda _: w.emit(f"{name}.yield", _results(w, types), ()))


def _condition(w: Writer) -> Value:
    known = [value for value in w.scope if value.type == "i1"]
    return w.recent(known) if known and w.chance(0.7) else w.operand("i1")


def branch(w: Writer, name: str, x: Value) -> None:
    types = [x.type] * w.random.choice((1, 1, 2))
    if name == "scf.execute_region":
        w.emit(name, [], types, [_yielding(w, types)])
    elif name == "scf.if":
        w.emit(name, [_condition(w)], types, [_yielding(w, types), _yielding(w, types)])
    else:
        cases = dict.fromkeys(w.literals.integer("index") for _ in range(w.random.randint(0, 2)))
        regions = [_yielding(w, types) for _ in range(len(cases) + 1)]
        w.emit(name, [w.operand("index")], types, regions, cases=array(cases))


def _few(w: Writer, type_: str) -> Value:
    """A number from 0 to 3 that is not known before the run."""
    return w.emit("arith.andi", [w.operand(type_), w.number(3, type_)], [type_])[0]


def counted_loop(w: Writer, name: str, x: Value) -> None:
    type_, carried = w.random.choice(("index", "index", "i32", "i8")), _carried(w, x)
    start, laps = w.literals.integer(type_), w.random.randint(-1, 3)
    step = w.random.choice((1, 1, 2, 3, 1 << bits(type_) - 2))
    if name == "affine.for":
        start, step = w.random.randint(-2, 2), min(step, 4)
        ends = {"lowerBoundMap": start, "upperBoundMap": start + laps * step - w.chance(0.3)}
        maps = {key: f"affine_map<() -> ({end})>" for key, end in ends.items()}
        body = _yielding(w, _types(carried), ["index", *_types(carried)], "affine")
        sizes = array([0, 0, len(carried)], "i32")
        more = {"step": f"{step} : index", "operandSegmentSizes": sizes}
        w.emit(name, carried, _types(carried), [body], **maps, **more)
        return
    match w.random.randrange(4):
        case 0:
            bounds = [w.number(0, type_), _few(w, type_)]
        case 1:
            lower = w.operand(type_)
            span = w.number(wrapped(max(laps, 0) * step, type_), type_)
            flags = w.random.choice((None, "#arith.overflow<nsw>", "#arith.overflow<nuw>"))
            bounds = [lower, *w.emit("arith.addi", [lower, span], [type_], overflowFlags=flags)]
        case _:
            end = wrapped(start + laps * step - w.chance(0.3), type_)
            bounds = [w.number(start, type_), w.number(end, type_)]
            if type_ != "i8" and abs(end - start) > 4 * step:  # it wrapped, and would run for ever
                bounds[1] = bounds[0]
    body = _yielding(w, _types(carried), [type_, *_types(carried)])
    operands = [*bounds, w.number(step, type_), *carried]
    is_unsigned = type_ == "i8" and w.chance(0.3)
    w.emit(name, operands, _types(carried), [body], unsignedCmp="" if is_unsigned else None)


def while_loop(w: Writer, name: str, x: Value) -> None:
    """Its first value counts the laps."""
    carried, forwarded = _carried(w, x), list[str]()
    start, end = w.number(0, "i32"), w.number(w.random.randint(0, 3), "i32")

    def before(arguments: list[Value]) -> None:
        more = w.emit("arith.cmpi", [arguments[0], end], ["i1"], predicate=_LESS_THAN)
        w.grow(w.random.randint(0, 2))
        values = [w.recent(w.scope) for _ in range(w.random.randint(1, 3))]
        forwarded.extend(_types(values))
        w.emit("scf.condition", [*more, arguments[0], *values], ())

    def after(arguments: list[Value]) -> None:
        results = _results(w, _types(carried))
        count = w.emit("arith.addi", [arguments[0], w.number(1, "i32")], ["i32"])
        w.emit("scf.yield", [*count, *results], ())

    regions = w.region(["i32", *_types(carried)], before), w.region(["i32", *forwarded], after)
    w.emit(name, [start, *carried], ["i32", *forwarded], regions)
