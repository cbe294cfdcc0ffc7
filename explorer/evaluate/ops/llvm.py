"""The `llvm` ops that, by LLVM's LangRef, mean what one of `arith` or `math` does."""

from explorer.ir.attributes import integer, is_set
from explorer.ir.tree import Op

_PAIRS = {
    "arith": """add=addi sub=subi mul=muli sdiv=divsi udiv=divui srem=remsi urem=remui and=andi
        or=ori xor=xori shl=shli lshr=shrui ashr=shrsi icmp=cmpi fcmp=cmpf select=select fadd=addf
        fsub=subf fmul=mulf fdiv=divf frem=remf fneg=negf trunc=trunci zext=extui sext=extsi
        fptrunc=truncf fpext=extf sitofp=sitofp uitofp=uitofp fptosi=fptosi fptoui=fptoui
        bitcast=bitcast intr.smax=maxsi intr.smin=minsi intr.umax=maxui intr.umin=minui
        intr.maxnum=maxnumf intr.minnum=minnumf intr.maximum=maximumf intr.minimum=minimumf""",
    "math": """intr.fabs=absf intr.abs=absi intr.pow=powf intr.powi=fpowi""",
}
_ALIKE = """sqrt fma floor ceil trunc round roundeven copysign ctpop ctlz cttz exp exp2 log log2
    log10 sin cos tan asin acos atan atan2 sinh cosh tanh"""
EQUIVALENTS = {f"llvm.intr.{name}": f"math.{name}" for name in _ALIKE.split()} | {
    f"llvm.{own}": f"{dialect}.{other}"
    for dialect, pairs in _PAIRS.items()
    for own, _, other in (pair.partition("=") for pair in pairs.split())
}
"""The predicates have the same numbers."""

_MORE_POISON = "isDisjoint", "is_int_min_poison", "is_zero_poison"
_KEPT = "predicate", "isExact", "nonNeg"
_OVERFLOW = "none", "nsw", "nuw", "nsw, nuw"


def _has_equivalent(op: Op) -> bool:
    if op.name not in EQUIVALENTS or any(is_set(op, key) for key in _MORE_POISON):
        return False
    types = *op.operand_types, *op.types
    if not all(type_.scalar and type_.name in (type_.scalar, "vector") for type_ in types):
        return False
    if op.name == "llvm.select":
        return "none" in op.attributes.get("fastmathFlags", "none")
    return all(type_.shape == op.types[0].shape for type_ in types)


def read_as_equivalents(top: Op) -> Op:
    """In place. A lowering is then held to all that is known of flags, widths and precision."""
    for op in filter(_has_equivalent, top.walk()):
        attributes = {key: op.attributes[key] for key in _KEPT if key in op.attributes}
        if written := op.attributes.get("fastmathFlags"):
            attributes["fastmath"] = written.replace("#llvm.", "#arith.")
        if written := op.attributes.get("overflowFlags"):
            words = _OVERFLOW[integer(op, "overflowFlags")] if written[0].isdigit() else ""
            attributes["overflowFlags"] = f"#arith.overflow<{words}>" if words else written
        op.written_as, op.name, op.attributes = op.name, EQUIVALENTS[op.name], attributes
    return top
