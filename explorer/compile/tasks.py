"""What a worker does for `client`: list a module's kernels, or compile one."""

import contextlib
import math
import shutil
import subprocess
from dataclasses import dataclass, replace

from explorer.analysis.lint import barrier_findings
from explorer.bundle import Bundle
from explorer.compile import nvvm, sass
from explorer.compile.origins import origins
from explorer.compile.stages import NO_KERNEL, Compiled, Options, Stage
from explorer.engine import backends, gpu_kernels, mlir, spirv_kernels, upstream
from explorer.engine.parse import Parsed, parse
from explorer.errors import EngineError, ExplorerError, InputError
from explorer.intake.disguise import RCP_MODE
from explorer.kernel import Dim3, Kernel
from explorer.launch import Launch, completed, doubts, format_sizes
from explorer.workers.child import doing

_MOST_THREADS = 1024
_BEFORE_NVVM = "convert-linalg-to-loops,lower-affine"


@dataclass(frozen=True)
class _Found:
    kernel: Kernel
    module: mlir.Op


def _find(parsed: Parsed) -> list[_Found]:
    upstream.convert_own_forms(parsed)
    functions = gpu_kernels.gpu_kernels(parsed)
    for_vulkan = [op for op in functions if spirv_kernels.targets_spirv(op)]
    found = [
        _Found(gpu_kernels.cuda_kernel(parsed, op), mlir.clone(op.parent))
        for op in functions
        if op not in for_vulkan
    ]
    found += [_Found(e.kernel, e.module) for e in spirv_kernels.entry_points(parsed, for_vulkan)]
    if not found:
        raise InputError(NO_KERNEL)
    return found


def kernels(text: str) -> tuple[Kernel, ...]:
    with mlir.new_context(), mlir.ir.Location.unknown():
        doing("looking for kernels")
        return tuple(found.kernel for found in _find(parse(text)))


def compile_kernel(text: str, launch: Launch, options: Options) -> Compiled:
    with mlir.new_context(), mlir.ir.Location.unknown():
        doing("looking for kernels")
        parsed = parse(text)
        found = _find(parsed)
        chosen = next((one for one in found if launch.kernel in (None, one.kernel.name)), None)
        if chosen is None:
            names = ", ".join(one.kernel.name for one in found)
            raise InputError(f"there is no kernel '{launch.kernel}'; there is {names}")
        kernel = chosen.kernel
        warnings, launch = doubts(launch, kernel), completed(launch, kernel)
        if kernel.target == "cuda":
            gpu_kernels.drop_other_kernels(chosen.module, kernel.name)
            hazards = barrier_findings(parsed, chosen.module)
            warnings += [one.message for one in hazards]
            refusal = next((one.message for one in hazards if one.severity == "error"), "")
            kernel = replace(kernel, maps_by_value=options.maps_by_value, refusal=refusal)
            return _to_ptx(parsed, replace(chosen, kernel=kernel), launch, options, warnings)
        return _to_spirv(chosen, launch, warnings)


def _to_ptx(
    parsed: Parsed, found: _Found, launch: Launch, options: Options, warnings: list[str]
) -> Compiled:
    kernel, block = found.kernel, launch.block or found.kernel.block
    arch = options.arch or ("sm_90a" if kernel.needs_sm_90 else "sm_80")
    if kernel.needs_sm_90 and arch != "sm_90a":
        place = parsed.place(mlir.find(found.module, kernel.needs_sm_90)[0].location)
        raise InputError(f"{kernel.needs_sm_90} needs sm_90a; {arch} does not have it", *place)
    if math.prod(block) > _MOST_THREADS or block[2] > 64:
        limit = f"CUDA allows {_MOST_THREADS} threads in all, and 64 along z"
        raise InputError(f"a block of {format_sizes(block)} is too large: {limit}")
    for op in mlir.find(found.module, "nvgpu.rcp"):
        if RCP_MODE in op.attributes:
            mode = op.attributes[RCP_MODE].value
            message = f"nvgpu.rcp with `{mode}` cannot be lowered; MLIR lowers only `approx, ftz`"
            raise InputError(message, *parsed.place(op.location))
    doing("lowering to NVVM")
    gpu_kernels.lower_vector_transfers(found.module)
    gpu_kernels.run(parsed, _BEFORE_NVVM, found.module)
    text = mlir.printed(found.module, use_local_scope=True, enable_debug_info=True)
    lowered = nvvm.lower(text, kernel.maps_by_value, options.origins)
    doing("generating PTX")
    llvm, ptx = backends.ptx(lowered.body, kernel.name, block, arch)
    stages = [
        Stage("nvvm", "NVVM", ".nvvm.mlir", lowered.nvvm),
        Stage("llvm-dialect", "LLVM dialect", ".llvm.mlir", lowered.llvm_dialect),
        Stage("llvm", "LLVM IR", ".ll", llvm),
        Stage("ptx", "PTX", ".ptx", ptx),
    ]
    bundle = Bundle(kernel, launch, ptx.encode(), arch)
    if options.sass and sass.is_installed():
        doing("assembling SASS")
        try:
            assembled = sass.assemble(ptx, arch)
            stages.append(Stage("sass", "SASS", ".sass", assembled.text))
            bundle = replace(bundle, sass_digest=assembled.digest, resources=assembled.resources)
        except EngineError as error:  # the other stages still stand, and may show why
            warnings.append(error.message)
    if options.origins:
        doing("tracing instructions to their lines")
        located = _located(lowered, bundle, block)
        stages = [
            replace(one, origins=origins(one.name, str(one.content), located[one.name]))
            if one.name in located
            else one
            for one in stages
        ]
    return Compiled(tuple(stages), bundle, tuple(warnings))


def _located(lowered: nvvm.Lowered, bundle: Bundle, block: Dim3) -> dict[str, str]:
    """The stages once more, with line tables. Those that fail are shown without them."""
    located, name = {}, bundle.kernel.name
    with contextlib.suppress(ExplorerError):
        llvm, ptx = backends.located_ptx(lowered.body, lowered.lines, name, block, bundle.arch)
        located = {"llvm": llvm, "ptx": ptx}
        if bundle.sass_digest:
            located["sass"] = sass.assemble(ptx, bundle.arch, with_lines=True).text
    return located


def _to_spirv(found: _Found, launch: Launch, warnings: list[str]) -> Compiled:
    doing("serializing SPIR-V")
    spirv_kernels.drop_other_entry_points(found.module, found.kernel.name)
    module = mlir.printed(found.module, use_local_scope=True)
    binary = backends.spirv_binary(module, found.kernel.name)
    stages = [Stage("spirv", "SPIR-V dialect", ".spirv.mlir", module)]
    if (listed := _spirv_tool("spirv-dis", binary)) and listed.returncode == 0:
        stages.append(Stage("spvasm", "SPIR-V assembly", ".spvasm", listed.stdout.decode()))
    stages.append(Stage("spv", "SPIR-V binary", ".spv", binary))
    # The serializer accepts invalid modules. An old spirv-val rejects valid ones, so only warn.
    checked = _spirv_tool("spirv-val", binary, "--target-env", "vulkan1.3")
    if checked and checked.returncode:
        reason = " ".join((checked.stderr + checked.stdout).decode(errors="replace").split())
        warnings.append(f"spirv-val rejects the binary: {reason[:500]}")
    return Compiled(tuple(stages), Bundle(found.kernel, launch, binary), tuple(warnings))


def _spirv_tool(name: str, binary: bytes, *flags: str) -> subprocess.CompletedProcess[bytes] | None:
    if program := shutil.which(name):
        return subprocess.run(
            [program, *flags, "-"], input=binary, capture_output=True, check=False
        )
    return None
