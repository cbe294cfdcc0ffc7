"""The `nvvm` ops of LLVM 22 and older, in custom and in generic form."""

import re
from collections.abc import Callable

from explorer.intake.patching import (
    ENTRIES,
    ITEMS,
    RESULTS,
    START,
    TYPE,
    Hit,
    Respelling,
    in_op,
    joined,
    renamed,
)
from explorer.ir.lexer import VALUE, items

_SMALL_FLOATS = {
    "e4m3": "f8E4M3FN",
    "e5m2": "f8E5M2",
    "ue8m0": "f8E8M0FNU",
    "e2m3": "f6E2M3FN",
    "e3m2": "f6E3M2FN",
}
_MATRIX = (
    "eltType = #nvvm.ld_st_matrix_elt_type<b16>, shape = #nvvm.ld_st_matrix_shape<m = 8, n = 8>"
)
_IM2COL = "mode = #nvvm.tma_load_mode<im2col>"
_SHARED = (
    r"nvvm\.(?:mbarrier\.(?:init|inval|arrive(?:\.nocomplete|\.expect_tx)?|test\.wait"
    r"|try_wait\.parity)|cp\.async\.mbarrier\.arrive)"
)
_TENSOR = "nvvm.cp.async.bulk.tensor"
_LOAD, _STORE = f"{_TENSOR}.shared.cluster.global", f"{_TENSOR}.global.shared.cta"
_IN_CTA, _IN_CLUSTER = "!llvm.ptr<3>", "!llvm.ptr<7>"
_BRACES = rf"(?:\s*\{{(?P<entries>{ENTRIES})\}})?"
_SEGMENTS = re.compile(r"(?<=operandSegmentSizes = array<i32: )[\d, ]+")


class _Generic:
    """The parts of an op in generic form, to be changed in place."""

    def __init__(self, hit: Hit) -> None:
        self.hit, self.before = hit, ""
        self.name, self.entries = hit["name"].strip('"'), hit["entries"]
        self.operands, self.types = items(hit["operands"]), items(hit["types"])

    @property
    def segments(self) -> list[str]:
        found = _SEGMENTS.search(self.entries)
        return found[0].split(", ") if found else []

    def add_segments(self, had: int, at: int, count: int = 1) -> None:
        if len(sizes := self.segments) == had:
            sizes[at:at] = "0" * count
            self.entries = _SEGMENTS.sub(", ".join(sizes), self.entries)

    def add(self, entries: str, unless: str) -> None:
        if not re.search(rf"\b{unless}\b", self.entries + self.hit["others"]):
            self.entries = joined(self.entries, entries)

    def __str__(self) -> str:
        head = f'{self.before}{self.hit["results"]}"{self.name}"({joined(*self.operands)})'
        properties = f" <{{{self.entries}}}>" * bool(self.entries)
        return f"{head}{properties}{self.hit['others']} : ({joined(*self.types)})"


def _generic_load(op: _Generic) -> None:
    if op.segments[4:5] not in ([], ["0"]):
        op.add(_IM2COL, "mode")
    if op.types[:1] == [_IN_CTA] and op.operands and "isCTAOnly" not in op.entries:
        op.before, op.operands[0] = _to_cluster(op.hit, op.operands[0])
        op.types[0] = _IN_CLUSTER


def _generic_prefetch(op: _Generic) -> None:
    if op.segments[2:3] not in ([], ["0"]):
        op.add(_IM2COL, "mode")


def _renaming(name: str, entry: str) -> Callable[[_Generic], None]:
    def change(op: _Generic) -> None:
        op.name, op.entries = name, joined(op.entries, entry)

    return change


_GRID = "nvvm.griddepcontrol"
_GENERIC: dict[str, Callable[[_Generic], None]] = {
    "nvvm.barrier": lambda op: op.add_segments(2, 2),
    "nvvm.inline_ptx": lambda op: op.add_segments(2, 1),
    "nvvm.ldmatrix": lambda op: op.add(_MATRIX, "eltType"),
    "nvvm.stmatrix": lambda op: op.add(_MATRIX, "eltType"),
    "nvvm.prefetch.tensormap": _renaming("nvvm.prefetch", "tensormap"),
    f"{_GRID}.wait": _renaming(_GRID, "kind = #nvvm<grid_dep_action wait>"),
    f"{_GRID}.launch.dependents": _renaming(
        _GRID, "kind = #nvvm<grid_dep_action launch_dependents>"
    ),
    f"{_TENSOR}.prefetch": _generic_prefetch,
    _LOAD: _generic_load,
    _STORE: lambda op: op.add_segments(4, 3),
}


def _generic(hit: Hit) -> str | None:
    name = hit["name"].strip('"')
    is_shared = re.fullmatch(rf"{_SHARED}\.shared", name)
    if not (is_shared or name in _GENERIC):
        return None
    was = str(op := _Generic(hit))
    if is_shared:
        op.name = name.removesuffix(".shared")
    else:
        _GENERIC[name](op)
    return None if str(op) == was else str(op)


def _to_cluster(hit: Hit, pointer: str) -> tuple[str, str]:
    name = hit.source.fresh("in_cluster")
    return f"{name} = llvm.addrspacecast {pointer} : {_IN_CTA} to {_IN_CLUSTER} ", name


def _tensor_load(hit: Hit) -> str | None:
    cast, target, type_, entries = "", hit["target"], hit["type"], hit["entries"]
    if hit.source.resolve(type_) in ("<3>", _IN_CTA) and "isCTAOnly" not in entries:
        (cast, target), type_ = _to_cluster(hit, target), _IN_CLUSTER
    if "im2col" in hit["rest"] and not re.search(r"\bmode\b", entries):
        entries = joined(entries, _IM2COL)
    if not cast and entries == hit["entries"]:
        return None
    braces = f" {{{entries}}}" * bool(entries)
    return f"{cast}{_LOAD} {target}{hit['rest'].rstrip()}{braces} : {type_}"


def _tensor_prefetch(hit: Hit) -> str | None:
    has_mode = re.search(r"\bmode\b", hit["entries"])
    return None if has_mode else f"{hit['head'].rstrip()} {{{joined(hit['entries'], _IM2COL)}}} "


def _inline_ptx(hit: Hit) -> str:
    values, types = items(hit["values"]), items(f"({hit['types']})")
    inputs = f" ro({joined(*values)} : {joined(*types[: len(values)])})" * bool(values)
    return f"{hit['head']}{inputs}{hit['rest'].rstrip()}"


def _tcgen05_kind(hit: Hit) -> str | None:
    is_tcgen05 = hit["name"].strip('"').startswith("nvvm.tcgen05.")
    return f"{hit['name']}{hit['between']}#nvvm.tcgen05_mma_kind" if is_tcgen05 else None


NVVM_RESPELLINGS = (
    Respelling(
        "nvvm.vote.ballot.sync is nvvm.vote.sync ballot",
        "nvvm.vote.ballot",
        rf"{START}nvvm\.vote\.ballot\.sync({in_op(':')}*+):",
        lambda hit: f"nvvm.vote.sync ballot{hit[1]}->",
    ),
    Respelling(
        "nvvm.ldmatrix and stmatrix name their shape and their element",
        "matrix",
        rf"({START}nvvm\.(?:ld|st)matrix\s{in_op(':{')}*+\{{)(?![^{{}}]*eltType)",
        lambda hit: f"{hit[1]}{_MATRIX}, ",
    ),
    Respelling(
        "an nvvm.mbarrier op has no .shared in its name",
        ".shared",
        rf"{START}({_SHARED})\.shared(?![\w.])",
        lambda hit: hit[1],
    ),
    renamed(f"{_GRID}.wait", f"{_GRID} wait"),
    renamed(f"{_GRID}.launch.dependents", f"{_GRID} launch_dependents"),
    renamed("nvvm.prefetch.tensormap", "nvvm.prefetch tensormap,"),
    renamed("#nvvm.tcgen05_group", "#nvvm.cta_group"),
    Respelling(
        "redux_kind is reduction_kind",
        "redux_kind",
        r"#nvvm<\s*redux_kind\b",
        lambda _: "#nvvm<reduction_kind",
    ),
    Respelling(
        "a tcgen05.mma has a tcgen05_mma_kind",
        "#nvvm.block_scale_kind",
        rf'(?P<name>{START}nvvm\.tcgen05\.[\w.]++|" +")(?P<between>{in_op(chr(34))}*?)'
        r"#nvvm\.block_scale_kind",
        _tcgen05_kind,
    ),
    Respelling(
        "nvvm.prefetch has its priority before its address",
        "evict_priority",
        rf"({START}nvvm\.prefetch\s+level\s*=[\w\s]++,)\s*({VALUE})\s*,\s*(evict_priority\s*=\s*\w+)",
        lambda hit: f"{hit[1]} {hit[3]}, {hit[2]}",
    ),
    Respelling(
        "nvvm.convert names its small float last, as a type",
        "nvvm.convert.",
        rf"({START}nvvm\.convert\.\w+\.to\.f[68]x2)\s*<\s*({'|'.join(_SMALL_FLOATS)})\s*>"
        rf"({in_op(':{')}*+(?:\{{{ENTRIES}\}}\s*)?:\s*{TYPE}(?:\s*->\s*{TYPE})?)",
        lambda hit: f"{hit[1]}{hit[3]} ({_SMALL_FLOATS[hit[2]]})",
    ),
    Respelling(
        "nvvm.convert has a dstTy",
        "#nvvm.convert_fp",
        rf"\btype\s*=\s*#nvvm\.convert_fp[68]_type<\s*({'|'.join(_SMALL_FLOATS)})\s*>",
        lambda hit: f"dstTy = {_SMALL_FLOATS[hit[1]]}",
    ),
    Respelling(
        "nvvm.inline_ptx has its inputs in ro(...)",
        "nvvm.inline_ptx",
        rf'(?P<head>{START}nvvm\.inline_ptx\s*" *")\s*(?P<values>\([^()]*\))'
        rf"(?P<rest>{in_op(':{')}*+(?:\{{{ENTRIES}\}}\s*)?):"
        rf"(?P<types>(?:[ \t]*{TYPE}(?:\s*,\s*{TYPE})*+)?)",
        _inline_ptx,
    ),
    Respelling(
        "a bulk copy names its target's type in full",
        "nvvm.cp.async.bulk.shared.cluster.global",
        rf"({START}nvvm\.cp\.async\.bulk\.shared\.cluster\.global\s{in_op(':')}*+:\s*)(?=<)",
        lambda hit: f"{hit[1]}!llvm.ptr",
    ),
    Respelling(
        "a tensor load's target is in the cluster's shared memory, and im2col is a mode",
        _LOAD,
        rf"{START}{re.escape(_LOAD)}\s+(?P<target>{VALUE})(?P<rest>{in_op(':{')}*+){_BRACES}"
        rf"\s*:\s*(?P<type>{TYPE})",
        _tensor_load,
    ),
    Respelling(
        "a tensor prefetch names im2col as its mode",
        "im2col",
        rf"(?P<head>{START}{re.escape(_TENSOR)}\.prefetch\s+{VALUE}\s*,\s*box\s*\[{ITEMS}\]\s*im2col"
        rf"{in_op(':{')}*+){_BRACES}\s*(?=:)",
        _tensor_prefetch,
    ),
    Respelling(
        "a tensor store names the types of its two pointers alone",
        _STORE,
        rf"({START}{re.escape(_STORE)}\s{in_op(':')}*+:\s*{TYPE}\s*,\s*{TYPE})(?:\s*,\s*i\d+\b)++",
        lambda hit: hit[1],
    ),
    Respelling(
        "an nvvm op in generic form has a new name or new properties",
        '"nvvm.',
        rf'{RESULTS}(?P<name>" +")(?P<operands>\([^()]*\))(?:\s*<\{{(?P<entries>{ENTRIES})\}}>)?'
        rf"(?P<others>(?:\s*\{{{ENTRIES}\}})?)\s*:\s*(?P<types>\([^()]*\))",
        _generic,
    ),
)
