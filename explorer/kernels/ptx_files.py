"""A file of PTX as a bundle. It needs no compiler."""

import math
from collections.abc import Iterator

from explorer.errors import InputError, in_words
from explorer.intake.text import clean
from explorer.ir.ptx import Function, Module, Variable
from explorer.ir.read.ptx import read_ptx
from explorer.ir.types import format_sizes
from explorer.kernels.bundle import Bundle
from explorer.kernels.kernel import DEFAULT_SHARED_BYTES, Dim3, Kernel, Parameter
from explorer.kernels.launch import Launch, completed
from explorer.kernels.launch_comments import argument_lines, read_launch
from explorer.kernels.pointers import ArgumentError, bound, open_bytes, open_pointer

_FLOATS = ("f16", "bf16", "f32", "f64")


def ptx_kernels(source: str) -> tuple[Kernel, ...]:
    """Their pointers are still open."""
    module = read_ptx(clean(source))
    return tuple(_kernel(module, function) for function in _entries(module))


def ptx_bundle(source: str, launch: Launch | None = None) -> Bundle:
    """One kernel of a text of PTX, ready to run. By default the launch is that of its comments."""
    module = read_ptx(text := clean(source))
    launch, entries = launch or read_launch(source), _entries(module)
    function = next((entry for entry in entries if launch.kernel in (None, entry.name)), None)
    if function is None:
        names = in_words((entry.name for entry in entries), most=8)
        raise InputError(f"there is no kernel '{launch.kernel}'; there is {names}")
    kernel, lines = _kernel(module, function), argument_lines(source)
    known = {_name(variable) for entry in entries for variable in entry.parameters}
    for name in (name for name in lines if name not in known):
        have = in_words((parameter.name for parameter in kernel.parameters), most=16) or "none"
        raise InputError(f"{kernel.name} has no parameter '{name}' (it has {have})", lines[name])
    try:
        kernel = bound(kernel, launch)
    except ArgumentError as error:
        raise InputError(error.message, lines.get(error.name, function.line)) from None
    launch = completed(launch, kernel)
    for objection in _objections(function, launch):
        raise InputError(f"{kernel.name} {objection}", function.line)
    code = text.encode("ascii", "replace")  # a driver takes nothing else, even in a comment
    return Bundle(kernel, launch, code, module.target, lines=tuple(range(1, text.count("\n") + 2)))


def _entries(module: Module) -> list[Function]:
    if entries := [function for function in module.kernels if function.body is not None]:
        return entries
    line = next((function.line for function in module.functions.values()), 1)
    raise InputError("this PTX has no kernel to run: that takes an .entry with a body", line)


def _kernel(module: Module, function: Function) -> Kernel:
    is_warpgroup = any(each.name.startswith("wgmma") for each in function.body or ())
    block = _sizes(function, "reqntid") or _sizes(function, "maxntid")
    cluster = _sizes(function, "reqnctapercluster")
    variables = (*module.variables, *function.variables)
    is_dynamic = any(variable.space == "shared" and not variable.size for variable in variables)
    return Kernel(
        function.name,
        "cuda",
        tuple(map(_parameter, function.parameters)),
        block or (128 if is_warpgroup else 32, 1, 1),
        cluster or (1, 1, 1),
        DEFAULT_SHARED_BYTES * is_dynamic,
        cluster=cluster,
    )


def _sizes(function: Function, directive: str) -> Dim3 | None:
    if not (sizes := function.directives.get(directive)):
        return None
    if len(sizes) > 3 or not all(0 < size < 2**31 for size in sizes):
        raise InputError(f".{directive} takes up to three sizes above 0", function.line)
    x, y, z, *_ = (*sizes, 1, 1)
    return x, y, z


def _name(variable: Variable) -> str:
    return variable.name.removeprefix("%")


def _parameter(variable: Variable) -> Parameter:
    name, size = _name(variable), variable.size
    if size not in (1, 2, 4, 8):
        return open_bytes(name, size)
    if variable.type in _FLOATS and not variable.is_array:
        return Parameter(name, "scalar", variable.type)
    return open_pointer(name) if size == 8 else Parameter(name, "scalar", f"i{8 * size}")


def _objections(function: Function, launch: Launch) -> Iterator[str]:
    """What the kernel's directives have against the launch."""
    for directive, what, asked in (
        ("reqntid", "block", launch.block),
        ("reqnctapercluster", "cluster", launch.cluster),
    ):
        if (fixed := _sizes(function, directive)) and fixed != asked:
            sizes = f"{format_sizes(fixed)}, not {format_sizes(asked or ())}"
            yield f"has .{directive}, so its {what} must be {sizes}"
    threads = math.prod(launch.block or ())
    if (most := _sizes(function, "maxntid")) and threads > math.prod(most):
        yield f"has .maxntid, so its block may have {math.prod(most)} threads, not {threads}"
