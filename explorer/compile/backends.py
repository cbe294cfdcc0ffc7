"""LLVM's NVPTX back end and the SPIR-V serializer.

The wheel offers both only to a `hal.executable`, and only in its tool, so code is wrapped in one.
"""

import contextlib
import json
import re
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from explorer.compile.line_tables import SCOPE, mended_ptx
from explorer.engine.builtin import mlir
from explorer.engine.handover import recast
from explorer.errors import EngineError, ExplorerError, InputError
from explorer.hardware.arches import NEEDS_THE_NEWER, PTX_VERSIONS
from explorer.ir.locations import place_of
from explorer.kernels.kernel import Dim3
from explorer.workers.pool import describe_exit

_CUDA_TARGET = """"cuda", "cuda-nvptx-fb", {{iree_codegen.target_info = #iree_gpu.target<
  arch = "{arch}", features = "+ptx{version}", wgp = <compute = fp32, storage = b32,
  subgroup = none, subgroup_size_choices = [32], max_workgroup_sizes = [1024, 1024, 64],
  max_thread_count_per_workgroup = 1024, max_workgroup_memory_bytes = 232448,
  max_workgroup_counts = [2147483647, 65535, 65535]>>}}"""
_NO_INSTRUCTION = "Cannot select"
_HIDDEN = "explorer.attributes"
_FILE = '#llvm.di_file<"step.mlir" in "">'
_SUBPROGRAM = f"""#llvm.di_subprogram<id = distinct[1]<>, compileUnit = <id = distinct[0]<>,
  sourceLanguage = DW_LANG_C, file = {_FILE}, isOptimized = true,
  emissionKind = DebugDirectivesOnly>, scope = {_FILE}, name = "kernel", file = {_FILE},
  subprogramFlags = "Definition|Optimized", type = <>>"""
_MOST_COLUMNS = 2**16 - 1
_LINE_TABLES = "--use-unknown-locations=Enable", "--pick-merged-source-locations"
"""An instruction with no line says so, and one that stands for several keeps a line of theirs."""


@dataclass(frozen=True)
class Build:
    llvm: str
    """Optimized."""
    ptx: str


def ptx(
    llvm_dialect: str, lines: tuple[int, ...], name: str, block: Dim3, arch: str
) -> tuple[Build, Build | None]:
    """One kernel. Given a line for each op, also the same with line tables, if that works."""
    body, located = llvm_dialect, None
    if sum(line.startswith("llvm.func ") and line[-1] == "{" for line in body.split("\n")) > 1:
        module = mlir.ir.Module.parse(body)
        _inline(module, name)
        body = _body(module, print_generic_op_form=True)
    with ThreadPoolExecutor(1) as beside:  # its thread only waits for a process
        plain = beside.submit(_build, body, name, block, arch)
        with contextlib.suppress(ExplorerError):
            if lines:
                body = _located(llvm_dialect, lines, name)
                built = _build(body, name, block, arch, *_LINE_TABLES)
                located = Build(built.llvm, mended_ptx(built.llvm, built.ptx))
        return plain.result(), located


def _located(llvm_dialect: str, lines: tuple[int, ...], name: str) -> str:
    module = mlir.ir.Module.parse(llvm_dialect)
    _locate(mlir.walk(module.operation)[1:], lines)
    if sum(bool(op.regions[0].blocks) for op in mlir.find(module.operation, "llvm.func")) > 1:
        _inline(module, name)
        ops = mlir.walk(module.operation)[1:]
        _locate(ops, [place_of(str(op.location))[0] for op in ops])  # its own, not its call's
    for op in mlir.walk(module.operation):
        if op.name in ("llvm.load", "llvm.store") and "alias_scopes" not in op.attributes:
            scope = SCOPE.format(kind=op.name[5:], line=place_of(str(op.location))[0])
            op.attributes["alias_scopes"] = mlir.ir.Attribute.parse(scope)
        elif op.name == "llvm.func" and op.regions[0].blocks:
            # LLVM keeps locations only in a function with a subprogram.
            subprogram = mlir.ir.Attribute.parse(_SUBPROGRAM)
            op.location = mlir.ir.Location.fused([op.location], subprogram)
    return _body(module, enable_debug_info=True, print_generic_op_form=True)


def _locate(ops: list[mlir.Op], lines: Sequence[int]) -> None:
    """The column tells the ops of one line apart."""
    for index, (op, line) in enumerate(zip(ops, lines, strict=True)):
        place = mlir.ir.Location.file("-", line, index % _MOST_COLUMNS + 1)
        op.location = place if line else mlir.ir.Location.unknown()
        # A phi would get the line that its argument has in the text that was just parsed.
        for block in (block for region in op.regions for block in region.blocks):
            for argument in block.arguments:
                argument.set_location(mlir.ir.Location.unknown())


def _build(body: str, name: str, block: Dim3, arch: str, *flags: str) -> Build:
    sizes = ", ".join(f"{size} : index" for size in block)
    export = f"attributes {{workgroup_size = [{sizes}]}}"

    def serialized(version: int) -> dict[str, bytes]:
        target = _CUDA_TARGET.format(arch=arch, version=version)
        return _serialize("cuda", target, name, export, body, *flags)

    usual, newer = PTX_VERSIONS[arch]
    try:
        files = serialized(usual)
    except InputError as error:
        if _NO_INSTRUCTION not in error.message:
            raise
        files = {}
    if not files or re.search(NEEDS_THE_NEWER, files[".ptx"]):
        files = serialized(newer)
    return Build(files[".optimized.ll"].decode(), files[".ptx"].decode())


def _inline(module: mlir.Op, kernel: str) -> None:
    """The back end crashes on any function with a body but the kernel."""
    with _nvvm_as_assembly(module):
        mlir.manager("inline{default-pipeline=cse}").run(module.operation)
    functions = {
        op.attributes["sym_name"].value: op for op in mlir.find(module.operation, "llvm.func")
    }
    calls = [op.attributes for op in mlir.find(functions.pop(kernel), "llvm.call")]
    for name, function in functions.items():
        if function.regions[0].blocks:
            if any("callee" in call and call["callee"].value == name for call in calls):
                raise InputError(f"@{name} cannot be inlined, as PTX here needs; is it recursive?")
            function.erase()


@contextlib.contextmanager
def _nvvm_as_assembly(module: mlir.Op) -> Iterator[None]:
    """The wheel inlines no function that holds an nvvm op, but does one with `llvm.inline_asm`."""
    ir = mlir.ir
    for op in [op for op in mlir.walk(module.operation) if op.name.startswith("nvvm.")]:
        attributes = {
            "asm_string": ir.StringAttr.get(op.name),
            "constraints": ir.StringAttr.get(""),
            "has_side_effects": ir.UnitAttr.get(),
            _HIDDEN: ir.DictAttr.get(mlir.attributes_of(op)),
        }
        recast(ir, op, "llvm.inline_asm", attributes)
    yield
    for op in mlir.find(module.operation, "llvm.inline_asm"):
        if _HIDDEN in op.attributes:
            attributes = {each.name: each.attr for each in op.attributes[_HIDDEN]}
            recast(ir, op, op.attributes["asm_string"].value, attributes)


def _body(module: mlir.Op, **flags: bool) -> str:
    ops = (op for op in mlir.walk(module.operation)[1:] if op.parent == module.operation)
    return "\n".join(mlir.printed(op, use_local_scope=True, **flags) for op in ops)


def spirv_binary(module: str, name: str) -> bytes:
    return _serialize("vulkan-spirv", '"vulkan-spirv", "vulkan-spirv-fb"', name, "", module)[".spv"]


def _serialize(
    backend: str, target: str, name: str, export: str, body: str, *flags: str
) -> dict[str, bytes]:
    text = f"""hal.executable @kernel {{ hal.executable.variant @code target(<{target}>) {{
      hal.executable.export public @{json.dumps(name, ensure_ascii=False)} ordinal(0)
        layout(#hal.pipeline.layout<bindings = []>) {export}
      builtin.module {{\n{body}\n}} }} }}"""
    with tempfile.TemporaryDirectory() as folder:
        options = f"target={backend} dump-intermediates-path={folder} dump-binaries-path={folder}"
        serialize = f"iree-hal-serialize-target-executables{{{options}}}"
        pipeline = f"--pass-pipeline=builtin.module(hal.executable({serialize}))"
        done = mlir.iree_opt(text, pipeline, *flags)
        if done.returncode == 0:
            return {"".join(path.suffixes): path.read_bytes() for path in Path(folder).iterdir()}
    who = "LLVM's NVPTX back end" if backend == "cuda" else "the SPIR-V serializer"
    if reason := re.search(r"(?:error|LLVM ERROR): (.*)", done.stderr):
        advice = ". Another architecture may have it" * (_NO_INSTRUCTION in reason[1])
        raise InputError(f"{who} refuses this: {reason[1][:500]}{advice}")
    raise EngineError(f"{who} {describe_exit(done.returncode)}")
