"""The PTX or SPIR-V that the ops of a trace's last step compile to."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from explorer.compile.client import compile_kernel
from explorer.compile.stages import Options, Stage
from explorer.errors import ExplorerError
from explorer.ir.ids import Id
from explorer.ir.lines import Listing, functions_in
from explorer.ir.trace import Trace
from explorer.kernels.launch import Launch
from explorer.kernels.launch_comments import read_launch

_VENDORS = "KHR", "EXT", "NV", "INTEL", "ARM"
_EXTENDED = "GL", "CL"
_OPTIONS = Options(None, False, sass=False, origins=True, allow_wrong=True)


@dataclass(frozen=True)
class Code:
    language: str
    instructions: tuple[str, ...]


def kernel_round(lines: Listing, id_: Id) -> str:
    """The name of the function that holds a line, if a module for a device holds that."""
    index = next((index for index, line in enumerate(lines) if line.id == id_), -1)
    for path, span in functions_in(lines).items():
        if index in span and ("::" in path or lines[span.start].op == "spirv.func"):
            return lines[span.start].symbol.removeprefix("@")
    return ""


def code_of(trace: Trace, kernel: str) -> Mapping[Id, Code]:
    """By the op's id. Empty if the kernel does not compile; the Code view says why."""
    lines = trace.listing()
    try:
        launch = read_launch(trace.source)
        launch = launch if launch.kernel in (None, kernel) else Launch()
        compiled = compile_kernel(trace, -1, replace(launch, kernel=kernel), _OPTIONS, None)
    except ExplorerError:
        return {}
    stages = {stage.name: stage for stage in compiled.stages}
    if "ptx" in stages:
        return _ptx(lines, stages["ptx"])
    listed = str(stages["spvasm"].content) if "spvasm" in stages else ""
    return _spirv(lines, kernel, listed) if "spv" in stages else {}


def ops_of_rows(lines: Listing, kernel: str, stage: Stage) -> list[str]:
    """For each row of a stage, the id of the op that it comes from, or "". Empty if unknown."""
    if stage.name != "spvasm":
        return [lines[at - 1].owner if 0 < at <= len(lines) else "" for at in stage.origins]
    rows = str(stage.content).split("\n")
    ops = {at: id_ for id_, _, at in _spirv_rows(lines, kernel, rows)}
    return [ops.get(at, "") for at in range(len(rows))]


def _ptx(lines: Listing, stage: Stage) -> dict[Id, Code]:
    """An instruction may go on over several lines."""
    found: dict[Id, list[str]] = defaultdict(list)
    for text, origin in zip(str(stage.content).split("\n"), stage.origins, strict=False):
        if 0 < origin <= len(lines):
            own, text = found[lines[origin - 1].owner], " ".join(text.split())
            own.append(text)
            if len(own) > 1 and not own[-2].endswith((";", "}", ":")):
                own[-2:] = [" ".join(own[-2:])]
    return {id_: Code("PTX", tuple(own)) for id_, own in found.items()}


def _spirv(lines: Listing, kernel: str, listed: str) -> dict[Id, Code]:
    rows = listed.split("\n")
    return {
        id_: Code("SPIR-V", (name if at is None else " ".join(rows[at].split()),))
        for id_, name, at in _spirv_rows(lines, kernel, rows)
    }


def _spirv_rows(
    lines: Listing, kernel: str, rows: list[str]
) -> Iterator[tuple[Id, str, int | None]]:
    """Each op is one instruction, in the same order. With no disassembly, or where other functions
    have the instruction too, there is only its name, and no row."""
    spans = functions_in(lines).values()
    heads = ((lines[span.start], span) for span in spans)
    span = next((s for h, s in heads if (h.op, h.symbol) == ("spirv.func", f"@{kernel}")), range(0))
    ops: dict[str, list[Id]] = defaultdict(list)
    for line in lines[span.start + 1 : span.stop]:
        if name := _instruction(line.op):
            ops[name].append(line.id)
    words = [set(row.split()) for row in rows]
    for name, ids in ops.items():
        own = [at for at, row in enumerate(words) if row.issuperset(name.split())]
        places = own if len(own) == len(ids) else [None] * len(ids)
        yield from zip(ids, [name] * len(ids), places, strict=True)


def _instruction(op: str) -> str:
    """`spirv.mlir` ops are structure, and no instructions."""
    match op.split("."):
        case ["spirv", "Constant"]:  # which instruction that takes depends on its type and value
            return ""
        case ["spirv", name]:
            return f"Op{name}"
        case ["spirv", family, name] if family in _VENDORS:
            return f"Op{name}{family}"
        case ["spirv", family, name] if family in _EXTENDED:
            return f"OpExtInst {name}"
    return ""
