"""Rules that meddle with what threads do together. All but `merge-barriers` are wrong somewhere."""

from explorer.rules import Rule, attribute_of, make_constant, make_op, name_of, type_of

RULES = []


def edit(name, ops):
    def add(function):
        def apply(_, op, changes):
            return function(op, changes)

        RULES.append(type(name, (Rule,), {"name": name, "ops": ops.split(), "apply": apply})())

    return add


@edit("hoist-a-load", "memref.load nvgpu.ldmatrix")
def _(op, changes):
    is_behind = op.prev_op and name_of(op.prev_op) in ("gpu.barrier", "nvgpu.device_async_wait")
    return changes.move(op, op.prev_op) if is_behind else "nothing to pass"


@edit("sink-a-store", "memref.store")
def _(op, changes):
    is_ahead = name_of(op.next_op) == "gpu.barrier"
    return changes.move(op, op.next_op.next_op) if is_ahead else "nothing to pass"


@edit("drop-a-barrier", "gpu.barrier")
def _(op, changes):
    return changes.erase(op)


@edit("merge-barriers", "gpu.barrier")
def _(op, changes):
    return changes.erase(op) if name_of(op.next_op) == "gpu.barrier" else "it is alone"


@edit("drop-a-wait", "nvgpu.device_async_wait nvgpu.mbarrier.try_wait.parity")
def _(op, changes):
    return changes.erase(op)


@edit("drop-a-product", "nvgpu.mma.sync nvgpu.warpgroup.mma gpu.subgroup_mma_compute")
def _(op, changes):
    return changes.replace(op, op.operands[2])


@edit("transpose", "nvgpu.ldmatrix")
def _(op, changes):
    if attribute_of(op, "transpose") == "true":
        return "it is transposed"
    return changes.set_attribute(op, "transpose", "true")


@edit("subtract", "llvm.fadd")
def _(op, changes):
    return changes.replace(op, make_op("llvm.fsub", list(op.operands), type_of(op)))


@edit("select-to-logic", "arith.select")
def _(op, changes):
    pick, left, right = op.operands
    other = make_op("arith.xori", [pick, make_constant(1, "i1")], "i1")
    halves = [make_op("arith.andi", pair, "i1") for pair in ([pick, left], [other, right])]
    return changes.replace(op, make_op("arith.ori", halves, "i1"))
