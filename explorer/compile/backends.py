"""LLVM's NVPTX back end and the SPIR-V serializer.

The wheel offers both only to a `hal.executable`, and only in its tool, so code is wrapped in one.
"""

import json
import re
import tempfile
from pathlib import Path

from explorer.engine.builtin import mlir
from explorer.errors import EngineError, InputError
from explorer.kernels.kernel import Dim3
from explorer.workers.pool import describe_exit

_CUDA_TARGET = """"cuda", "cuda-nvptx-fb", {{iree_codegen.target_info = #iree_gpu.target<
  arch = "{arch}", features = "+ptx83", wgp = <compute = fp32, storage = b32, subgroup = none,
  subgroup_size_choices = [32], max_workgroup_sizes = [1024, 1024, 64],
  max_thread_count_per_workgroup = 1024, max_workgroup_memory_bytes = 232448,
  max_workgroup_counts = [2147483647, 65535, 65535]>>}}"""
_FILE = '#llvm.di_file<"step.mlir" in "">'
_SUBPROGRAM = f"""#llvm.di_subprogram<id = distinct[1]<>, compileUnit = <id = distinct[0]<>,
  sourceLanguage = DW_LANG_C, file = {_FILE}, isOptimized = true,
  emissionKind = DebugDirectivesOnly>, scope = {_FILE}, name = "kernel", file = {_FILE},
  subprogramFlags = "Definition|Optimized", type = <>>"""


def ptx(llvm_dialect: str, name: str, block: Dim3, arch: str) -> tuple[str, str]:
    """Optimized LLVM IR and PTX for one kernel."""
    if (
        sum(line.startswith("llvm.func ") and line[-1] == "{" for line in llvm_dialect.split("\n"))
        > 1
    ):
        module = mlir.ir.Module.parse(llvm_dialect)
        _inline(module, name)
        llvm_dialect = _body(module)
    return _ptx(llvm_dialect, name, block, arch)


def located_ptx(
    llvm_dialect: str, lines: tuple[int, ...], name: str, block: Dim3, arch: str
) -> tuple[str, str]:
    """The same with line tables, from a line for each op."""
    module = mlir.ir.Module.parse(llvm_dialect)
    for op, line in zip(mlir.walk(module.operation)[1:], lines, strict=True):
        op.location = mlir.ir.Location.file("-", line, 1) if line else mlir.ir.Location.unknown()
    if sum(bool(op.regions[0].blocks) for op in mlir.find(module.operation, "llvm.func")) > 1:
        _inline(module, name)
    for op in mlir.find(module.operation, "llvm.func"):
        if op.regions[0].blocks:  # LLVM keeps locations only in a function with a subprogram
            subprogram = mlir.ir.Attribute.parse(_SUBPROGRAM)
            op.location = mlir.ir.Location.fused([op.location], subprogram)
    body = _body(module, enable_debug_info=True, print_generic_op_form=True)
    return _ptx(body, name, block, arch)


def _ptx(body: str, name: str, block: Dim3, arch: str) -> tuple[str, str]:
    sizes = ", ".join(f"{size} : index" for size in block)
    export = f"attributes {{workgroup_size = [{sizes}]}}"
    files = _serialize("cuda", _CUDA_TARGET.format(arch=arch), name, export, body)
    return files[".optimized.ll"].decode(), files[".ptx"].decode()


def _inline(module: mlir.Op, kernel: str) -> None:
    """The back end crashes on any function with a body but the kernel."""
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


def _body(module: mlir.Op, **flags: bool) -> str:
    ops = (op for op in mlir.walk(module.operation)[1:] if op.parent == module.operation)
    return "\n".join(mlir.printed(op, use_local_scope=True, **flags) for op in ops)


def spirv_binary(module: str, name: str) -> bytes:
    return _serialize("vulkan-spirv", '"vulkan-spirv", "vulkan-spirv-fb"', name, "", module)[".spv"]


def _serialize(backend: str, target: str, name: str, export: str, body: str) -> dict[str, bytes]:
    text = f"""hal.executable @kernel {{ hal.executable.variant @code target(<{target}>) {{
      hal.executable.export public @{json.dumps(name, ensure_ascii=False)} ordinal(0)
        layout(#hal.pipeline.layout<bindings = []>) {export}
      builtin.module {{\n{body}\n}} }} }}"""
    with tempfile.TemporaryDirectory() as folder:
        options = f"target={backend} dump-intermediates-path={folder} dump-binaries-path={folder}"
        serialize = f"iree-hal-serialize-target-executables{{{options}}}"
        done = mlir.iree_opt(text, f"--pass-pipeline=builtin.module(hal.executable({serialize}))")
        if done.returncode == 0:
            return {"".join(path.suffixes): path.read_bytes() for path in Path(folder).iterdir()}
    who = "LLVM's NVPTX back end" if backend == "cuda" else "the SPIR-V serializer"
    if reason := re.search(r"(?:error|LLVM ERROR): (.*)", done.stderr):
        raise InputError(f"{who} refuses this: {reason[1][:500]}")
    raise EngineError(f"{who} {describe_exit(done.returncode)}")
