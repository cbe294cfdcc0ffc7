"""What a proof knows of an op without a solver."""

from explorer.evaluate.ops import PURE
from explorer.evaluate.ops.fast_math import fast_math
from explorer.ir.lines import Line
from explorer.ir.tree import Op
from explorer.ir.types import Type, TypeKind


def named(**dialects: str) -> frozenset[str]:
    return frozenset(f"{own}.{name}" for own, names in dialects.items() for name in names.split())


COMMUTATIVE = named(
    arith="addi muli andi ori xori maxsi minsi maxui minui addf mulf maximumf minimumf maxnumf"
    " minnumf addui_extended mului_extended mulsi_extended",
    index="add mul and or xor maxs mins maxu minu",
    spirv="IAdd IMul BitwiseAnd BitwiseOr BitwiseXor LogicalAnd LogicalOr LogicalEqual"
    " LogicalNotEqual IEqual INotEqual FAdd FMul IAddCarry UMulExtended SMulExtended",
)
SELECTS = named(arith="select", spirv="Select")
MOVES = named(
    spirv="CompositeConstruct CompositeExtract CompositeInsert VectorShuffle Transpose",
    vector="broadcast splat shape_cast transpose extract insert to_elements from_elements shuffle"
    " extract_strided_slice insert_strided_slice interleave deinterleave",
    gpu="subgroup_mma_constant_matrix",
)
"""They only put elements in other places."""
SUMS = named(
    vector="reduction multi_reduction contract outerproduct",
    spirv="Dot MatrixTimesVector VectorTimesMatrix MatrixTimesMatrix",
)
"""Of floats, in any order."""

_TOTAL = "arith.", "index.", "math.", "spirv.", "vector.", "ub.", "gpu.subgroup_mma_constant"
_PARTIAL = (
    *(f"{verb}{sign}" for verb in ("div", "rem") for sign in ("s", "u", "si", "ui")),
    *(f"{sign}{verb}" for verb in ("Div", "Rem", "Mod") for sign in "SU"),
    *("ipowi", "MulAdd", "AccessChain", "Dynamic", "ConvertFToS", "ConvertFToU"),
)
_INEXACT = named(arith="maxnumf minnumf", spirv="FDiv") | SUMS
_UNDERSTOOD = {
    *("value", "predicate", "pred", "overflowFlags", "fastmath", "isExact", "nonNeg", "map"),
    *("roundingmode", "indices", "components", "mask", "static_position", "permutation", "kind"),
    *("offsets", "sizes", "strides", "reduction_dims", "indexing_maps", "iterator_types", "opType"),
    *("mask_dim_sizes", "static_basis", "operandSegmentSizes", "format", "matrix_operands"),
}


def is_pure(line: Line) -> bool:
    return line.op in PURE and not line.opens_region


def may_trap(name: str, text: str) -> bool:
    """Whether it matters where the op runs. `text` has its attributes and types. A lane may lack
    an element of a matrix, and in SPIR-V a broken promise not to wrap is undefined behaviour."""
    if name in ("spirv.CompositeExtract", "spirv.CompositeInsert"):
        return "coopmatrix" in text
    return not name.startswith(_TOTAL) or name.endswith(_PARTIAL) or "signed_wrap" in text


def is_understood(op: Op) -> bool:
    """Any other attribute might change what the op means."""
    return op.attributes.keys() <= _UNDERSTOOD


def is_inexact(op: Op) -> bool:
    """Whether more than one result is right for some operands."""
    if op.name in _INEXACT and any(leaf.is_float for leaf, _ in op.types[0].leaves[:1]):
        return True
    return bool(fast_math(op) - {"", "nnan", "ninf"})


def has_open_size(type_: Type) -> bool:
    """The evaluator picks one size for it, and a proof must hold for all."""
    return type_.kind is TypeKind.VECTOR and ("[" in type_.text or "?" in type_.text)
