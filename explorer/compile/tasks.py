"""What a worker does for `client`: list a module's kernels, or compile one."""

import contextlib
import math
import shutil
import subprocess
from dataclasses import dataclass, replace

from explorer.compile import (
    backends,
    gpu_kernels,
    nvvm,
    programs,
    sass,
    spirv_kernels,
)
from explorer.compile.origins import for_assembler, origins
from explorer.compile.stages import FOR_THE_CPU, NO_KERNEL, Compiled, Options, Stage
from explorer.engine.builtin import mlir, upstream, wheels
from explorer.engine.builtin.parse import Parsed, parse
from explorer.engine.builtin.remedies import targets_spirv
from explorer.errors import EngineError, ExplorerError, InputError, WrongStepError
from explorer.ir.pipeline import Pass
from explorer.ir.trace import Finding
from explorer.ir.types import format_sizes
from explorer.kernels.bundle import Bundle, Program
from explorer.kernels.kernel import Dim3, Kernel
from explorer.kernels.launch import Launch, completed, doubts
from explorer.kernels.pointers import bound
from explorer.linter.tasks import barrier_findings, lowering_faults
from explorer.passes import Wheel
from explorer.workers.child import announce

_MOST_THREADS = 1024


@dataclass(frozen=True)
class _Found:
    kernel: Kernel
    module: mlir.Op
    lowered: tuple[Parsed, mlir.Op] | None = None
    """Its module at a later step, from which the code is made."""

    @property
    def symbol(self) -> str:
        """As a launch names it. A translation to SPIR-V gets a prefix."""
        attributes = self.module.attributes
        module = attributes["sym_name"].value if "sym_name" in attributes else ""
        return f"{module.removeprefix('__spv__')}::{self.kernel.name}"

    def changed(self, **changes: str) -> "_Found":
        return replace(self, kernel=replace(self.kernel, **changes))


def _find(parsed: Parsed, is_lenient: bool = False, has_host: bool = False) -> list[_Found]:
    """A lenient search also lists kernels that only the CPU reference can run."""
    refusal = ""
    try:
        upstream.convert_own_forms(parsed)
    except InputError as error:
        if not is_lenient:
            raise
        refusal = error.message
    functions = gpu_kernels.gpu_kernels(parsed)
    for_vulkan = [op for op in functions if targets_spirv(op)]
    found = [_Found(gpu_kernels.cuda_kernel(parsed, op), mlir.clone(op.parent)) for op in functions]
    untranslated = [entry for entry, op in zip(found, functions, strict=True) if op in for_vulkan]
    found = [entry for entry in found if entry not in untranslated]
    try:
        found += [
            _Found(e.kernel, e.module) for e in spirv_kernels.entry_points(parsed, for_vulkan)
        ]
    except InputError as error:
        if not (is_lenient and has_host):
            raise
        refusal = error.message
        found += [entry.changed(target="vulkan") for entry in untranslated]
    if not (found or has_host):
        raise InputError(NO_KERNEL)
    return [entry.changed(refusal=refusal) for entry in found] if refusal else found


def load_lowering() -> None:
    wheels.bindings(Wheel.NVIDIA)


def kernels(text: str) -> tuple[Kernel, ...]:
    with mlir.session():
        announce("looking for kernels")
        return tuple(found.kernel for found in _find(parse(text), is_lenient=True))


def kernel_symbols(text: str) -> list[str]:
    """`module::kernel`, as outlining may give two kernels one name."""
    with mlir.session():
        announce("looking for kernels")
        return [found.symbol for found in _find(parse(text), is_lenient=True)]


def wrong_lowerings(text: str, block: Dim3 | None) -> list[Finding]:
    with mlir.session():
        announce("parsing")
        try:
            parsed = parse(text)
        except InputError:  # another build's, in a spelling or a dialect that is not known here
            return []
        return lowering_faults(parsed, parsed.top, block)


def _with_lowered(found: list[_Found], text: str) -> list[_Found]:
    parsed = parse(text)
    upstream.convert_own_forms(parsed)

    def later(entry: _Found) -> _Found:
        if entry.kernel.target != "cuda":
            return entry
        module = gpu_kernels.module_of(parsed, *entry.symbol.split("::", 1))
        gpu_kernels.drop_other_kernels(module := mlir.clone(module), entry.kernel.name)
        return replace(entry, lowered=(parsed, module))

    return list(map(later, found))


def compile_kernel(text: str, launch: Launch, options: Options, lowered: str = "") -> Compiled:
    """`lowered` is the same IR further on its way to PTX. The code is then made from that, and
    `text` still says what the kernel takes and means."""
    with mlir.session():
        announce("looking for kernels")
        parsed = parse(text)
        host = programs.host_program(parse(text)) if options.has_main else None
        found = _find(parsed, options.may_lack_code, bool(host))
        found = _with_lowered(found, lowered) if lowered else found
        if host:
            return _with_host(parsed, host, found, options)
        chosen = next(
            (entry for entry in found if launch.kernel in (None, entry.kernel.name, entry.symbol)),
            None,
        )
        if chosen is None:
            names = ", ".join(entry.kernel.name for entry in found)
            raise InputError(f"there is no kernel '{launch.kernel}'; there is {names}")
        ir = programs.evaluable(parsed, chosen.module)
        compiled = _compile(parsed, chosen, launch, options)
        return replace(compiled, bundle=replace(compiled.bundle, ir=ir))


def _with_host(parsed: Parsed, host: str, found: list[_Found], options: Options) -> Compiled:
    """The stages are those of the first kernel."""
    parts = {}
    for entry in found:
        is_cuda = entry.kernel.target == "cuda"
        block = gpu_kernels.largest_block(parsed.top, entry.symbol) if is_cuda else None
        parts[entry.symbol] = _compile(parsed, entry, Launch(block=block), options)
    program = Program(host, tuple((symbol, part.bundle) for symbol, part in parts.items()))
    nothing = Compiled((), Bundle(Kernel("main", "cuda", (), (1, 1, 1)), Launch(), b""))
    first = next(iter(parts.values()), nothing)
    warnings = tuple(warning for part in parts.values() for warning in part.warnings)
    faults = tuple(fault for part in parts.values() for fault in part.faults)
    return Compiled(first.stages, replace(first.bundle, program=program), warnings, faults)


def _compile(parsed: Parsed, found: _Found, launch: Launch, options: Options) -> Compiled:
    faults = []
    if found.kernel.target == "cuda":
        gpu_kernels.drop_other_kernels(found.module, found.kernel.name)
        faults = lowering_faults(parsed, found.module, launch.block or found.kernel.block)
    if faults and not options.allow_wrong:
        raise WrongStepError(faults[0].message, faults[0].line, faults[0].column)
    compiled = _generate(parsed, found, launch, options)
    return replace(compiled, faults=tuple(fault.message for fault in faults))


def _generate(parsed: Parsed, found: _Found, launch: Launch, options: Options) -> Compiled:
    kernel = found.kernel
    if kernel.target == "cuda":
        has_maps = options.maps_by_value and any(each.tensor_map for each in kernel.parameters)
        kernel = bound(replace(kernel, maps_by_value=has_maps), launch)
        if launch.cluster not in (None, (1, 1, 1)):
            kernel = replace(kernel, needs_sm_90=kernel.needs_sm_90 or "gpu.func")
    warnings, launch = doubts(launch, kernel), completed(launch, kernel)
    is_needless = options.device == "cpu" and kernel.target == "vulkan"
    refusal = options.why_no_code or FOR_THE_CPU * is_needless
    try:
        if refusal or (options.may_lack_code and kernel.refusal):
            refusal = kernel.refusal or refusal
        elif kernel.target == "vulkan":
            return _to_spirv(found, launch, warnings)
        else:
            hazards = barrier_findings(parsed, found.module)
            warnings += [hazard.message for hazard in hazards]
            refusal = next((hazard.message for hazard in hazards if hazard.severity == "error"), "")
            kernel = replace(kernel, refusal=refusal)
            return _to_ptx(parsed, replace(found, kernel=kernel), launch, options, warnings)
    except ExplorerError as error:
        if not options.may_lack_code:
            raise
        warnings.append(refusal := f"it does not compile: {error}")
    return Compiled((), Bundle(replace(kernel, refusal=refusal), launch, b""), tuple(warnings))


def _to_ptx(
    parsed: Parsed, found: _Found, launch: Launch, options: Options, warnings: list[str]
) -> Compiled:
    kernel, block = found.kernel, launch.block or found.kernel.block
    arch = gpu_kernels.chosen_arch(parsed, found.module, kernel, options.arch)
    if math.prod(block) > _MOST_THREADS or block[2] > 64:
        limit = f"CUDA allows {_MOST_THREADS} threads in all, and 64 along z"
        raise InputError(f"a block of {format_sizes(block)} is too large: {limit}")
    upstream.refuse_wrong_lowering(found.module, Pass("convert-nvgpu-to-nvvm"), parsed.place)
    announce("lowering to NVVM")
    code, function = (
        found.lowered or (parsed, found.module),
        gpu_kernels.function_in(found.module, kernel.name),
    )
    inputs = function.attributes["function_type"].value.inputs
    lowered = nvvm.lower(*code, kernel, inputs, options.lines or options.origins)
    kernel = lowered.kernel
    announce("generating PTX")
    built, located = backends.ptx(lowered.body, lowered.lines, kernel.name, block, arch)
    llvm, ptx = built.llvm, built.ptx
    stages = [
        Stage("nvvm", "NVVM", ".nvvm.mlir", lowered.nvvm),
        Stage("llvm-dialect", "LLVM dialect", ".llvm.mlir", lowered.llvm_dialect),
        Stage("llvm", "LLVM IR", ".ll", llvm),
        Stage("ptx", "PTX", ".ptx", ptx),
    ]
    lines = origins("ptx", ptx, located.ptx) if located else ()
    bundle = Bundle(kernel, launch, ptx.encode(), arch, lines=lines)
    if options.sass and sass.is_installed():
        announce("assembling SASS")
        try:
            assembled = sass.assemble(ptx, arch)
            stages.append(Stage("sass", "SASS", ".sass", assembled.text))
            bundle = replace(bundle, sass_digest=assembled.digest, resources=assembled.resources)
        except EngineError as error:  # the other stages still stand, and may show why
            warnings.append(error.message)
    if located and options.origins:
        announce("tracing instructions to their lines")
        twins = _twins(located, bundle)
        stages = [
            replace(stage, origins=origins(stage.name, str(stage.content), twins[stage.name]))
            if stage.name in twins
            else stage
            for stage in stages
        ]
    return Compiled(tuple(stages), bundle, tuple(warnings))


def _twins(located: backends.Build, bundle: Bundle) -> dict[str, str]:
    """The stages once more, with line tables. One that fails is shown without them."""
    twins = {"llvm": located.llvm, "ptx": located.ptx}
    with contextlib.suppress(ExplorerError):
        if bundle.sass_digest:
            ptx = for_assembler(located.ptx)
            twins["sass"] = sass.assemble(ptx, bundle.arch, with_lines=True).text
    return twins


def _to_spirv(found: _Found, launch: Launch, warnings: list[str]) -> Compiled:
    announce("serializing SPIR-V")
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
