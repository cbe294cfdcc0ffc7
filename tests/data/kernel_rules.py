"""Rules that one thread, or plain inputs, could not judge. Most are wrong somewhere."""

from explorer.rules import Rule, attribute_of, make_constant, make_op, maker_of, name_of, type_of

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


@edit("drop-a-barrier", "gpu.barrier nvvm.barrier0 nvvm.barrier")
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


@edit("free-early", "memref.dealloc")
def _(op, changes):
    is_behind = name_of(op.prev_op) == "memref.load"
    return changes.move(op, op.prev_op) if is_behind else "nothing to pass"


@edit("add-a-flag", "arith.addf")
def _(op, changes):
    flag = attribute_of(op, "wish")
    if flag is None or "none" not in attribute_of(op, "fastmath"):
        return "it has no wish"
    return changes.set_attribute(op, "fastmath", f"#arith.fastmath<{flag[1:-1]}>")


@edit("contract", "spirv.FAdd")
def _(op, changes):
    if not (product := maker_of(op.operands[0], "spirv.FMul")):
        return "there is no product"
    operands = [*product.operands, op.operands[1]]
    return changes.replace(op, make_op("spirv.GL.Fma", operands, type_of(op)))


@edit("tanh-by-parts", "spirv.GL.Tanh")
def _(op, changes):
    parts = [make_op(f"spirv.GL.{own}", list(op.operands), type_of(op)) for own in ("Sinh", "Cosh")]
    return changes.replace(op, make_op("spirv.FDiv", parts, type_of(op)))


@edit(
    "skip",
    "spirv.GL.Tanh linalg.transpose tensor.pad vector.scan complex.conj tensor.extract_slice",
)
def _(op, changes):
    return changes.replace(op, list(op.operands[: len(op.results)]))
