"""The ops that are generated. A row adds some.

In a signature, `T` is the type that the row's domain gives, `E` its element, `B` booleans of its
shape, `P` a SPIR-V pair of it, and `U` its shape with one of the elements that `to` allows. Any
other word is a type as it stands. A keyword lists an attribute's values; None leaves it out."""

import functools
import math
from collections.abc import Callable, Sequence

from explorer.hunt.generate import accesses, control, shapes, views
from explorer.hunt.generate.domains import Domain, Form, bits, element, like
from explorer.hunt.generate.writer import Row, Value, Writer

Targets = Callable[[str], Sequence[str]]


class Signature:
    def __init__(
        self, text: str, to: Targets = lambda own: [own], **attributes: Sequence[str | None]
    ) -> None:
        self._operands, self._results = (side.split() for side in text.split("->"))
        self._to, self.attributes = functools.cache(to), attributes

    def __call__(self, w: Writer, name: str, x: Value) -> None:
        if not (targets := self._to(element(x.type))):
            return
        types = {"T": x.type, "E": element(x.type), "B": like(x.type, "i1")}
        types["P"] = f"!spirv.struct<({x.type}, {x.type})>"
        types["U"] = like(x.type, w.again("element", targets, 0.5))
        own = w.beside(x, self._operands.count("T"))
        operands = [
            own.pop(0) if word == "T" else w.operand(types.get(word, word))
            for word in self._operands
        ]
        chosen = {key: w.again(key, values) for key, values in self.attributes.items()}
        w.emit(name, operands, [types.get(word, word) for word in self._results], (), **chosen)


def row(
    dialect: str, names: str, domain: Domain, write: Callable[..., object], **more: bool
) -> Row:
    """A row of many ops is drawn more often, but not so that the others starve. An attribute that
    cannot be left out, such as a predicate, makes as many ops as it has values."""
    full = tuple(f"{dialect}.{name}" for name in names.split())
    lists = write.attributes.values() if isinstance(write, Signature) else ()
    count = math.prod(len(values) for values in lists if None not in values) * len(full)
    return Row(full, domain, write, count**0.5, **more)


def any_of(scalars: Sequence[str]) -> Targets:
    return lambda _: scalars


def other(scalars: Sequence[str], holds: Callable[[int, int], bool]) -> Targets:
    """Those for which `holds` is true of their width and the operand's."""
    return lambda own: [each for each in scalars if each != own and holds(bits(each), bits(own))]


def _cases(count: int) -> list[str]:
    return [f"{number} : i64" for number in range(count)]


def _flags(name: str, *flags: str) -> list[str | None]:
    return [*[None] * len(flags), *(f"#arith.{name}<{flag}>" for flag in flags)]


_WIDTHS = "i1", "i8", "i8", "i16", "i32", "i32", "i64", "i2", "i3", "i7", "i33", "i128"
_REALS = "f32", "f32", "f64", "f16", "bf16"
_FLOATS = *_REALS, *_REALS, "f8E5M2", "f8E4M3FN"
_WORDS = "i8", "i16", "i32", "i32", "i64"
_SPIRV_REALS = "f16", "f32", "f64"
_LANES = "i1", "i8", "i32", "i32", "f32", "f32", "f16"

_VECTORS = Form.ROW, Form.VECTOR, Form.VECTOR
_ELEMENTWISE = *[Form.SCALAR] * 12, Form.ROW, Form.VECTOR, Form.TENSOR
_SPIRV = Form.SCALAR, Form.SCALAR, Form.ROW

INT, FLOAT = Domain(_WIDTHS, _ELEMENTWISE), Domain(_FLOATS, _ELEMENTWISE)
INT_OR_INDEX = Domain((*_WIDTHS, "index"), _ELEMENTWISE)
NUMBER = Domain((*_WIDTHS, *_REALS), _ELEMENTWISE)
INDEX = Domain(("index",))
VECTOR = Domain((*_LANES, "index"), _VECTORS)
LANES = Domain(_LANES, _VECTORS)
LANE = Domain(_LANES)
PART = Domain(VECTOR.elements, (Form.SCALAR, *_VECTORS))
TENSOR = Domain(_LANES, (Form.TENSOR,))
BUFFER = Domain(("i8", "i32", "f32"), (Form.BUFFER,))
STORE = Domain(BUFFER.elements, (Form.BUFFER, Form.TENSOR, Form.TENSOR))
CARRIED = Domain(("i1", "i8", "i32", "index", "f32"))
S_INT, S_FLOAT = Domain(_WORDS, _SPIRV), Domain(_SPIRV_REALS, _SPIRV)
S_BOOL, S_ANY = Domain(("i1",), _SPIRV), Domain(("i1", *_WORDS, *_SPIRV_REALS), _SPIRV)
S_NUMBER = Domain((*_WORDS, *_SPIRV_REALS), _SPIRV)
S_INT_MATRIX = Domain(_WORDS, (*_SPIRV, *_SPIRV, Form.MATRIX))
S_FLOAT_MATRIX = Domain(_SPIRV_REALS, (*_SPIRV, Form.MATRIX))
S_ROW = Domain(S_NUMBER.elements, (Form.ROW,))
S_COMPOSITE = Domain(S_NUMBER.elements, (Form.ROW, Form.COMPOSITE, Form.COMPOSITE))

_OVERFLOW = _flags("overflow", "nsw", "nuw", "nsw, nuw")
_FAST = _flags("fastmath", "fast", "nnan", "nsz", "nnan, nsz", "ninf", "contract")
_EXACT = None, None, ""
_ROUNDING = *[None] * 10, *(f"{mode} : i32" for mode in range(5))
_INDEX_PREDICATES = [
    f"#index<cmp_predicate {name}>"
    for name in ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
]
_UNARY, _BINARY, _TERNARY = Signature("T -> T"), Signature("T T -> T"), Signature("T T T -> T")
_COMPARISON = Signature("T T -> B")

# fmt: off
ROWS: tuple[Row, ...] = (
    row("arith", "addi subi muli", INT_OR_INDEX, Signature("T T -> T", overflowFlags=_OVERFLOW)),
    row("arith", "shli", INT_OR_INDEX, Signature("T T -> T", overflowFlags=_OVERFLOW)),
    row("arith", "divsi divui shrsi shrui", INT_OR_INDEX, Signature("T T -> T", isExact=_EXACT)),
    row("arith", "ceildivsi ceildivui floordivsi remsi remui", INT_OR_INDEX, _BINARY),
    row("arith", "andi ori xori", INT_OR_INDEX, _BINARY),
    row("arith", "maxsi maxui minsi minui", INT_OR_INDEX, _BINARY),
    row("arith", "mulsi_extended mului_extended", INT_OR_INDEX, Signature("T T -> T T")),
    row("arith", "addui_extended", INT_OR_INDEX, Signature("T T -> T B")),
    row("arith", "cmpi", INT_OR_INDEX, Signature("T T -> B", predicate=_cases(10))),
    row("arith", "cmpf", FLOAT, Signature("T T -> B", predicate=_cases(16), fastmath=_FAST)),
    row("arith", "select", NUMBER, Signature("B T T -> T")),
    row("arith", "select", NUMBER, Signature("i1 T T -> T")),
    row("arith", "addf subf mulf divf remf", FLOAT, Signature("T T -> T", fastmath=_FAST)),
    row("arith", "maximumf minimumf maxnumf minnumf", FLOAT, Signature("T T -> T", fastmath=_FAST)),
    row("arith", "negf", FLOAT, Signature("T -> T", fastmath=_FAST)),
    row("arith", "extsi extui", INT, Signature("T -> U", other(_WIDTHS, int.__gt__))),
    row("arith", "trunci", INT,
        Signature("T -> U", other(_WIDTHS, int.__lt__), overflowFlags=_OVERFLOW)),
    row("arith", "extf", FLOAT, Signature("T -> U", other(_FLOATS, int.__gt__), fastmath=_FAST)),
    row("arith", "truncf", FLOAT,
        Signature("T -> U", other(_FLOATS, int.__lt__), fastmath=_FAST, roundingmode=_ROUNDING)),
    row("arith", "sitofp uitofp", INT, Signature("T -> U", any_of(_FLOATS))),
    row("arith", "fptosi fptoui", FLOAT, Signature("T -> U", any_of(_WIDTHS))),
    row("arith", "bitcast", NUMBER, Signature("T -> U", other(_WIDTHS + _FLOATS, int.__eq__))),
    row("arith", "index_cast index_castui", INT_OR_INDEX,
        Signature("T -> U", lambda own: _WIDTHS if own == "index" else ["index"])),

    row("index", "add sub mul", INDEX, _BINARY),
    row("index", "divs divu ceildivs ceildivu floordivs rems remu", INDEX, _BINARY),
    row("index", "maxs maxu mins minu", INDEX, _BINARY),
    row("index", "and or xor shl shrs shru", INDEX, _BINARY),
    row("index", "cmp", INDEX, Signature("T T -> B", pred=_INDEX_PREDICATES)),
    row("index", "casts castu", Domain(INT_OR_INDEX.elements),
        Signature("T -> U", lambda own: _WIDTHS if own == "index" else ["index"])),

    row("math", "absi ctlz cttz ctpop", INT, _UNARY),
    row("math", "ipowi", INT, _BINARY),
    row("math", "absf ceil floor round roundeven trunc", FLOAT, _UNARY),
    row("math", "sqrt rsqrt cbrt exp exp2 expm1 log log2 log10 log1p erf erfc", FLOAT, _UNARY),
    row("math", "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh", FLOAT, _UNARY),
    row("math", "powf atan2 copysign", FLOAT, _BINARY),
    row("math", "fma clampf", FLOAT, _TERNARY),
    row("math", "fpowi", FLOAT, Signature("T U -> T", any_of(_WORDS))),
    row("math", "isnan isinf isfinite isnormal", FLOAT, Signature("T -> B")),

    row("spirv", "IAdd ISub IMul", S_INT_MATRIX, _BINARY),
    row("spirv", "SDiv UDiv", S_INT_MATRIX, _BINARY),
    row("spirv", "SMod SRem UMod", S_INT, _BINARY),
    row("spirv", "SNegate Not BitCount BitReverse GL.SAbs GL.SSign", S_INT, _UNARY),
    row("spirv", "BitwiseAnd BitwiseOr BitwiseXor", S_INT, _BINARY),
    row("spirv", "GL.SMax GL.SMin GL.UMax GL.UMin", S_INT, _BINARY),
    row("spirv", "ShiftLeftLogical ShiftRightLogical ShiftRightArithmetic", S_INT,
        Signature("T U -> T", any_of(_WORDS))),
    row("spirv", "IAddCarry ISubBorrow SMulExtended UMulExtended", S_INT, Signature("T T -> P")),
    row("spirv", "IEqual INotEqual SLessThan SLessThanEqual SGreaterThan SGreaterThanEqual "
        "ULessThan ULessThanEqual UGreaterThan UGreaterThanEqual", S_INT, _COMPARISON),
    row("spirv", "LogicalAnd LogicalOr LogicalEqual LogicalNotEqual", S_BOOL, _BINARY),
    row("spirv", "LogicalNot", S_BOOL, _UNARY),
    row("spirv", "Select", S_ANY, Signature("B T T -> T")),
    row("spirv", "FAdd FSub FMul FDiv", S_FLOAT_MATRIX, _BINARY),
    row("spirv", "FNegate", S_FLOAT_MATRIX, _UNARY),
    row("spirv", "MatrixTimesScalar", Domain(_SPIRV_REALS, (Form.MATRIX,)), Signature("T E -> T")),
    row("spirv", "FMod FRem GL.FMax GL.FMin", S_FLOAT, _BINARY),
    row("spirv", "FOrdEqual FOrdLessThan FOrdLessThanEqual FOrdGreaterThan FUnordNotEqual "
        "FUnordLessThan", S_FLOAT, _COMPARISON),
    row("spirv", "SConvert UConvert", S_INT_MATRIX, Signature("T -> U", other(_WORDS, int.__ne__))),
    row("spirv", "FConvert", S_FLOAT_MATRIX, Signature("T -> U", other(_SPIRV_REALS, int.__ne__))),
    row("spirv", "ConvertSToF ConvertUToF", S_INT, Signature("T -> U", any_of(_SPIRV_REALS))),
    row("spirv", "ConvertFToS ConvertFToU", S_FLOAT, Signature("T -> U", any_of(_WORDS))),
    row("spirv", "Bitcast", S_NUMBER, Signature("T -> U", other(S_NUMBER.elements, int.__eq__))),
    row("spirv", "CompositeExtract CompositeInsert CompositeConstruct", S_COMPOSITE,
        shapes.composite),
    row("spirv", "VectorShuffle", S_ROW, shapes.vector_shuffle),

    row("vector", "extract", VECTOR, shapes.extract),
    row("vector", "insert", PART, shapes.insert),
    row("vector", "broadcast", PART, shapes.broadcast),
    row("vector", "transpose", VECTOR, shapes.transpose),
    row("vector", "shape_cast", VECTOR, shapes.shape_cast),
    row("vector", "bitcast", LANES, shapes.bitcast),
    row("vector", "shuffle", VECTOR, shapes.shuffle),
    row("vector", "extract_strided_slice", VECTOR, shapes.extract_strided_slice),
    row("vector", "insert_strided_slice", VECTOR, shapes.insert_strided_slice),
    row("vector", "reduction", LANES, shapes.reduction),
    row("vector", "multi_reduction", LANES, shapes.multi_reduction),
    row("vector", "scan", LANES, shapes.scan),
    row("vector", "outerproduct", Domain(_LANES, (Form.ROW,)), shapes.outerproduct),
    row("vector", "contract", LANES, shapes.contract),
    row("vector", "fma", Domain(_REALS, _VECTORS), _TERNARY),
    row("vector", "interleave deinterleave", VECTOR, shapes.interleave),
    row("vector", "from_elements", LANE, shapes.from_elements),
    row("vector", "to_elements", VECTOR, shapes.to_elements),
    row("vector", "create_mask constant_mask step", VECTOR, shapes.mask),
    row("vector", "transfer_read transfer_write", STORE, accesses.transfer),
    row("vector", "load store maskedload maskedstore expandload compressstore", BUFFER,
        accesses.row_access),
    row("vector", "gather scatter", BUFFER, accesses.indexed_access),

    row("tensor", "extract insert", TENSOR, accesses.scalar_access),
    row("tensor", "extract_slice insert_slice", TENSOR, shapes.tensor_slice),
    row("tensor", "from_elements", LANE, shapes.from_elements),
    row("tensor", "splat generate", LANE, views.filled),
    row("tensor", "collapse_shape expand_shape", TENSOR, views.reshape),
    row("tensor", "pad", TENSOR, views.pad),
    row("tensor", "concat", TENSOR, views.concat),

    row("memref", "load store", BUFFER, accesses.scalar_access),
    row("memref", "subview", BUFFER, views.subview),
    row("memref", "collapse_shape expand_shape", BUFFER, views.reshape),

    row("affine", "apply min max", INDEX, shapes.affine_map),
    row("affine", "linearize_index delinearize_index", INDEX, shapes.linearize),
    row("affine", "for", CARRIED, control.counted_loop, has_regions=True),

    row("scf", "if", CARRIED, control.branch, has_regions=True),
    row("scf", "index_switch execute_region", CARRIED, control.branch, has_regions=True),
    row("scf", "for", CARRIED, control.counted_loop, has_regions=True),
    row("scf", "while", CARRIED, control.while_loop, has_regions=True),
)
# fmt: on

DIALECTS = tuple(dict.fromkeys(each.dialect for each in ROWS))
OPS = frozenset(name for each in ROWS for name in each.names)
ROWS_OF = {name: [each for each in ROWS if each.dialect == name] for name in DIALECTS}
