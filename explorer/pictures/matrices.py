"""The pictures of cooperative matrices: KHR, NV and gpu.subgroup_mma."""

from explorer.hardware.ops import row_of
from explorer.ir.attributes import integer, is_set
from explorer.ir.lexer import words
from explorer.ir.read.listed import ListedOp
from explorer.ir.types import Type, TypeKind
from explorer.pictures.model import Access, Direction, Product, Tile

_SECRET = (
    "Which lane holds which element is the driver's secret, and differs from one GPU to another, "
    "so no lanes are drawn."
)
_ROLES = {"MatrixA": "A", "MatrixB": "B", "MatrixAcc": "C", "AOp": "A", "BOp": "B", "COp": "C"}
_SIGNED = {"ASigned": "A", "BSigned": "B", "CSigned": "C", "ResultSigned": "Result"}


def _tile(type_: Type, value: str, role: str = "") -> Tile:
    said = words(" ".join(type_.parameters[1:]))
    role = role or next((_ROLES[word] for word in said if word in _ROLES), "M")
    details = ", ".join(word if word in _ROLES else f"{word} scope" for word in said)
    return Tile(role, value, type_.scalar, (type_.shape[0], type_.shape[1]), details)


def _matrices(op: ListedOp) -> list[Type]:
    types = [type_ for type_ in op.written_types if type_.kind is TypeKind.MATRIX]
    return types if all(type_.scalar for type_ in types) else []


def _keywords(op: ListedOp, key: str) -> list[str]:
    """The generic form has them under `key`."""
    return [*op.attributes, *words(op.attributes.get(key, ""))]


def access(op: ListedOp) -> Access | None:
    matrices, operands = _matrices(op), (row := row_of(op.name)).operands_of(op)
    memories = [t for t in op.written_types if t.kind in (TypeKind.POINTER, TypeKind.MEMREF)]
    if not matrices or not memories or not (pointee := memories[0].element).scalar:
        return None
    matrix, is_store = matrices[0], bool(operands.target)
    if not (pointer := op.name_of(operands.target or operands.source)):
        return None
    if row.has("indices"):
        pointer += f"[{', '.join(map(op.name_of, operands.indices))}]"
        stride, stride_name = integer(op, "leadDimension"), "leadDimension"
    else:
        stride, stride_name = op.tree.integer(operands.stride), op.name_of(operands.stride)
    by_columns = is_set(op, "transpose") or "ColumnMajor" in _keywords(op, "matrix_layout")
    if operands.column_major:
        flag = op.tree.integer(operands.column_major)
        by_columns = None if flag is None else bool(flag)
    run = matrix.shape[not by_columns] * matrix.element.size
    warnings = []
    if stride is not None and stride < 0:
        warnings.append("A negative stride is not defined.")
    elif stride is not None and by_columns is not None and stride * pointee.size < run:
        effect = "they overwrite each other" if is_store else "some elements are read twice"
        lines = "column" if by_columns else "row"
        if matrix.shape[by_columns] > 1:
            warnings.append(f"The stride is shorter than a {lines} of {run} bytes, so {effect}.")
    return Access(
        Direction.STORE if is_store else Direction.LOAD,
        _tile(matrix, op.name_of(operands.matrix) if is_store else op.result_list),
        matrix.element.size,
        pointer,
        pointee.text,
        pointee.size,
        stride,
        stride_name,
        by_columns,
        (_SECRET,),
        tuple(warnings),
    )


def product(op: ListedOp) -> Product | None:
    types, names = _matrices(op), list(map(op.name_of, op.operands))
    if len(types) < 3 or len(names) != 3:
        return None
    types, names = [*types[:3], types[-1]], [*names, op.result_list]
    keywords = _keywords(op, "matrix_operands")
    notes = [_SECRET]
    if not types[0].is_float and op.name == "spirv.KHR.CooperativeMatrixMulAdd":
        flags = [_SIGNED[word] for word in keywords if word in _SIGNED]
        signed = f"it names {', '.join(flags)}" if flags else "it names none"
        notes.append(f"Integers are unsigned, whatever their type, unless the op says: {signed}.")
    if "AccSat" in keywords:
        notes.append("AccSat: the addition of C saturates.")
    notes += [
        f"{flag} says that {flag[0].upper()} was loaded transposed."
        for flag in ("a_transpose", "b_transpose")
        if is_set(op, flag)
    ]
    return Product(tuple(map(_tile, types, names, "ABCD")), tuple(notes))
