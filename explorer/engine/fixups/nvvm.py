"""What MLIR's conversions to NVVM leave undone, or would do wrongly."""

from explorer.engine.builtin import mlir
from explorer.engine.builtin.mlir import Op, ir
from explorer.engine.fixups import Fix, Fixes, Placer
from explorer.hardware.tensor_map import BOX, DYNAMIC

_CAST = "builtin.unrealized_conversion_cast"


def restore_boxes(top: Op, _: Placer) -> Fixes:
    """MLIR lowers a box without its operands to garbage."""
    index = ir.IndexType.get()

    def constant(size: int) -> object:
        value = {"value": ir.IntegerAttr.get(index, size)}
        return ir.Operation.create("arith.constant", results=[index], attributes=value).result

    for op in mlir.find(top, "nvgpu.tma.create.descriptor"):
        if BOX not in op.attributes:
            continue
        tensor, *dynamic = op.operands
        with ir.InsertionPoint(op), op.location:
            sizes = [dynamic.pop(0) if n == DYNAMIC else constant(n) for n in op.attributes[BOX]]
            attributes = {key: op.attributes[key] for key in op.attributes if key != BOX}
            new = ir.Operation.create(op.name, [op.result.type], [tensor, *sizes], attributes)
        op.result.replace_all_uses_with(new.result)
        op.erase()
        yield Fix("box-operands", "box[64] -> box[%c64]"), new.location


def lower_matrix_loops(top: Op, place: Placer) -> Fixes:
    """`convert-nvgpu-to-nvvm` must convert the types of each scf op, and does not know this one."""
    for module in mlir.find(top, "gpu.module"):
        loops = (op for op in mlir.walk(module) if op.name.startswith("scf."))
        if loop := next(filter(_carries_a_matrix, loops), None):
            location = loop.location
            try:
                mlir.manager("convert-scf-to-cf").run(module)
            except ir.MLIRError as error:
                raise mlir.input_error(error, place) from None
            yield Fix("matrix-loops", "scf -> cf, as a loop carries a matrix"), location


def _carries_a_matrix(op: Op) -> bool:
    return any(str(each.type).startswith("!gpu.mma_matrix") for each in op.operands)


def lower_tensor_map_arguments(top: Op, _: Placer) -> Fixes:
    """No upstream pass converts a tensor map in the signature of a gpu.func."""
    pointer = ir.Type.parse("!llvm.ptr")
    for function in mlir.find(top, "gpu.func"):
        signature, body = function.attributes["function_type"].value, function.regions[0].blocks[0]
        arguments = list(body.arguments)[: len(signature.inputs)]
        maps = [each for each in arguments if str(each.type).startswith("!nvgpu.tensormap")]
        for argument in maps:
            where = {"loc": function.location, "ip": ir.InsertionPoint.at_block_begin(body)}
            cast = ir.Operation.create(_CAST, [argument.type], [argument], **where)
            argument.replace_all_uses_except(cast.result, cast)
            argument.set_type(pointer)
            for launch in launches_of(top, function):
                has_object = launch.attributes["operandSegmentSizes"][-1]
                at = len(launch.operands) - has_object - len(arguments) + argument.arg_number
                where = {"loc": launch.location, "ip": ir.InsertionPoint(launch)}
                passed = ir.Operation.create(_CAST, [pointer], [launch.operands[at]], **where)
                launch.operands[at] = passed.result
        if maps:
            signature = ir.FunctionType.get([each.type for each in arguments], signature.results)
            function.attributes["function_type"] = ir.TypeAttr.get(signature)
            yield Fix("tensor-map-argument", "a tensor map -> its address"), function.location


def launches_of(top: Op, function: Op) -> list[Op]:
    if function.name != "gpu.func":
        return []
    path = [op.attributes["sym_name"].value for op in (function.parent, function)]
    return [op for op in mlir.find(top, "gpu.launch_func") if op.attributes["kernel"].value == path]


def export_globals(top: Op, _: Placer) -> Fixes:
    """Left internal, dynamic shared memory becomes a 1-byte static that overlaps the mbarriers;
    and LLVM would take a kernel, launched once, for a variable's only user."""
    external = ir.Attribute.parse("#llvm.linkage<external>")
    for op in mlir.nested(top, ("gpu.module", "llvm.mlir.global")):
        attributes, before = op.attributes, mlir.attributes_of(op)
        if str(attributes["global_type"]).startswith("!llvm.array<0 x"):
            attributes["linkage"] = external
            attributes["alignment"] = ir.Attribute.parse("1024 : i64")  # for the 128-byte swizzle
            fix = Fix("dynamic-shared-memory", "an empty array is external, and aligned to 1024")
        else:
            if "constant" not in attributes and attributes["addr_space"].value in (0, 1):
                attributes["linkage"] = external
            fix = Fix("global-variable", "a variable is external, as it outlives a launch")
        if mlir.attributes_of(op) != before:
            yield fix, op.location
