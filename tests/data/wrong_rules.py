"""Rules that are wrong on purpose, each in its own way."""

from explorer.rules import (
    Rule,
    attribute_of,
    constant_of,
    make_constant,
    make_op,
    maker_of,
    name_of,
    type_of,
)

RULES = []


def rule(name, ops):
    """The function gives the op's replacement, or None."""

    def add(function):
        def apply(_, op, changes):
            new = function(op, *op.operands)
            return "it does not match" if new is None else changes.replace(op, new)

        RULES.append(type(name, (Rule,), {"name": name, "ops": ops.split(), "apply": apply})())

    return add


def edit(name, ops):
    """The function changes the IR itself."""

    def add(function):
        def apply(_, op, changes):
            return function(op, changes)

        RULES.append(type(name, (Rule,), {"name": name, "ops": ops.split(), "apply": apply})())

    return add


@rule("signed-half", "arith.divsi")
def _(op, x, y):
    if constant_of(y) == 2:
        return make_op("arith.shrsi", [x, make_constant(1, type_of(op))], type_of(op))


@rule("plus-zero", "arith.addf")
def _(op, x, y):
    return x if constant_of(y) == 0 else None


@rule("times-zero", "arith.mulf")
def _(op, x, y):
    return y if constant_of(y) == 0 else None


@rule("equals-itself", "arith.cmpf")
def _(op, x, y):
    return make_constant(True, "i1") if x is y else None


@rule("reciprocal", "arith.divf")
def _(op, x, y):
    if constant_of(y):
        return make_op("arith.mulf", [x, make_constant(1 / constant_of(y), "f32")], "f32")


@rule("regroup", "arith.subf")
def _(op, x, y):
    inner = maker_of(x, "arith.addf")
    return inner.operands[0] if inner and inner.operands[1] is y else None


@rule("successor-is-greater", "arith.cmpi")
def _(op, x, y):
    inner = maker_of(x, "arith.addi")
    return make_constant(True, "i1") if inner and inner.operands[0] is y else None


@rule("never-that", "spirv.IEqual")
def _(op, x, y):
    return make_constant(False, "i1", "spirv") if constant_of(y) else None


@rule("shift-back", "arith.shrui")
def _(op, x, y):
    inner = maker_of(x, "arith.shli")
    return inner.operands[0] if inner else None


@rule("either-extension", "arith.extsi")
def _(op, x):
    return make_op("arith.extui", [x], type_of(op))


@rule("mod-is-rem", "spirv.SMod")
def _(op, x, y):
    return make_op("spirv.SRem", [x, y], type_of(op))


@rule("larger-number", "arith.maximumf")
def _(op, x, y):
    return make_op("arith.maxnumf", [x, y], type_of(op))


@rule("root-of-square", "math.sqrt")
def _(op, x):
    inner = maker_of(x, "arith.mulf")
    return inner.operands[0] if inner else None


@rule("no-shuffle", "vector.transpose")
def _(op, x):
    return x


@rule("product-is-addend", "spirv.KHR.CooperativeMatrixMulAdd")
def _(op, a, b, c):
    return c


@rule("eager-division", "scf.if")
def _(op, condition):
    division = op.regions[0].block.first_op
    if name_of(division) == "arith.divui":
        quotient = make_op("arith.divui", list(division.operands), "i32")
        return make_op("arith.select", [condition, quotient, make_constant(0, "i32")], "i32")


@rule("forward-past-a-store", "memref.load")
def _(op, buffer, *indices):
    earlier = op.prev_op and op.prev_op.prev_op
    if earlier and name_of(earlier) == "memref.store" and earlier.operands[1] is buffer:
        return earlier.operands[0]


@edit("promise-no-overflow", "arith.muli")
def _(op, changes):
    if "nsw" in attribute_of(op, "overflowFlags"):
        return "it has promised"
    return changes.set_attribute(op, "overflowFlags", "#arith.overflow<nsw>")


@edit("drop-a-store", "memref.store spirv.Store nvgpu.tma.async.store")
def _(op, changes):
    return changes.erase(op)


@edit("start-at-one", "scf.for")
def _(op, changes):
    lower, upper, step, *rest = op.operands
    return "it does" if lower is step else changes.set_operands(op, [step, upper, step, *rest])


@edit("swap-arms", "spirv.Select")
def _(op, changes):
    condition, one, other = op.operands
    return changes.set_operands(op, [condition, other, one]) if constant_of(one) else "no"


@edit("sink-a-store", "memref.store")
def _(op, changes):
    is_passed = name_of(op.next_op) in ("func.call", "gpu.barrier")
    return changes.move(op, op.next_op.next_op) if is_passed else "nothing to pass"


@rule("always-square", "arith.subi")
def _(op, x, y):
    return make_constant(0, "index") if maker_of(x, "memref.dim") else None


@rule("small-already", "arith.remui")
def _(op, x, y):
    return x


@rule("log-is-zero", "math.log")
def _(op, x):
    return make_constant(0.0, "f32")
