"""The pictures of cooperative matrices: KHR, NV and gpu.subgroup_mma."""

import re

from explorer.ir.lines import Line
from explorer.ir.types import Type, type_of
from explorer.pictures.model import Access, Product, Tile
from explorer.pictures.reader import Reader, operands, result_name

_MATRIX = r"!spirv\.(?:NV\.)?coopmatrix<|!gpu\.mma_matrix<"
_SECRET = (
    "Which lane holds which element is the driver's secret, and differs from one GPU to another, "
    "so no lanes are drawn."
)
_ROLES = {"MatrixA": "A", "MatrixB": "B", "MatrixAcc": "C", "AOp": "A", "BOp": "B", "COp": "C"}


def _tile(type_: Type, value: str, role: str = "") -> Tile:
    words = re.findall(r"\w+", type_.text.partition(",")[2])
    role = role or next((_ROLES[word] for word in words if word in _ROLES), "M")
    details = ", ".join(word if word in _ROLES else f"{word} scope" for word in words)
    return Tile(role, value, type_.scalar, (type_.shape[0], type_.shape[1]), details)


def _matrices(reader: Reader, line: Line) -> list[Type]:
    types = [type_of(one) for one in reader.types(line, _MATRIX)]
    return types if all(one.kind == "matrix" and one.scalar for one in types) else []


def access(reader: Reader, line: Line) -> Access | None:
    is_store, is_gpu = "store" in line.op.lower(), line.op.startswith("gpu.")
    matrices, memories = _matrices(reader, line), reader.types(line, r"!spirv\.ptr<|memref<")
    given = operands(line)
    if not matrices or not memories or len(given) < is_store + (1 if is_gpu else 2):
        return None
    matrix, pointee = matrices[0], type_of(memories[0]).element
    if not pointee.scalar:
        return None
    name = given.pop(0 if is_gpu else 1)[1] if is_store else result_name(line)
    pointer = given[0][1]
    if is_gpu:
        pointer += f"[{', '.join(index for _, index in given[1:])}]"
        stride, stride_name = int(reader.attribute(line, "leadDimension")), "leadDimension"
        by_columns = reader.attribute(line, "transpose") == "true"
    else:
        stride, stride_name = reader.constant(given[1][0]), given[1][1]
        by_columns = bool(reader.attribute(line, "ColumnMajor"))
    if "KHR" not in line.op and len(given) > 2 and not is_gpu:
        flag = reader.constant(given[2][0])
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
        "store" if is_store else "load",
        _tile(matrix, name),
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


def product(reader: Reader, line: Line) -> Product | None:
    types, names = _matrices(reader, line), [name for _, name in operands(line)]
    if len(types) < 3 or len(names) != 3:
        return None
    types, names = [*types[:3], types[-1]], [*names, result_name(line)]
    notes = [_SECRET]
    if not types[0].is_float and "KHR" in line.op:
        flags = re.findall(r"[<|](\w+)Signed\b", reader.code(line))
        signed = f"it names {', '.join(flags)}" if flags else "it names none"
        notes.append(f"Integers are unsigned, whatever their type, unless the op says: {signed}.")
    if re.search(r"[<|]AccSat\b", reader.code(line)):
        notes.append("AccSat: the addition of C saturates.")
    notes += [
        f"{flag} says that {flag[0].upper()} was loaded transposed."
        for flag in ("a_transpose", "b_transpose")
        if reader.attribute(line, flag) == "true"
    ]
    return Product(tuple(map(_tile, types, names, "ABCD")), tuple(notes))
