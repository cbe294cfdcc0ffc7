"""Choose a kernel of the step, and how to launch it."""

from dataclasses import replace

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from explorer.compile.client import step_kernels
from explorer.errors import ExplorerError, InputError
from explorer.ir.types import format_sizes
from explorer.kernels.kernel import Kernel, Parameter
from explorer.kernels.launch import (
    Argument,
    Launch,
    argument_parts,
    completed,
    default_shaped,
    parse_argument,
    parse_count,
    parse_dim3,
    parse_sizes,
)
from explorer.kernels.launch_comments import format_argument, launch_comments, read_launch
from explorer.kernels.pointers import is_open
from explorer.kernels.sizes import parse_value
from explorer.server.open_trace import OpenTrace
from explorer.ui.state import FilledForm, State
from explorer.ui.text import as_code, notice, show_error
from explorer.ui.widgets import KEPT, key_for
from explorer.workers.context import HaltedError
from explorer.workers.job import attempt

_FILLS = {
    "random": "seeded random",
    "ramp": "a ramp: 0, 1, 2, ...",
    "zeros": "zeros",
    "value": "one number",
    "file": "a .npy file",
}
_KINDS = {"push": "push constant", "spec": "spec constant", "tensor_map": "tensor map"}
_ABOUT_OPEN = (
    "A number, where 0 is null; or data, as `random 128x64xf16`, `ramp 8xi32` or `zeros 4x4xf32`; "
    "or `file`. Add `box=64x64 swizzle=128` for a tensor map."
)


def kernels_of(opened: OpenTrace, step: int) -> tuple[Kernel, ...] | ExplorerError:
    if opened.is_ptx:
        return opened.shared.ptx_kernels
    if (kernels := opened.results.get(key := ("kernels", step))) is None:
        kernels = attempt(step_kernels, opened.trace(), step)
        if not isinstance(kernels, HaltedError):
            opened.results.put(key, kernels)
    return kernels


def choose_kernel(opened: OpenTrace, step: int) -> tuple[Kernel, Launch] | None:
    """The kernel and the launch in the source's comments; or None, after saying why."""
    kernels = kernels_of(opened, step)
    if isinstance(kernels, ExplorerError):
        show_error(kernels) if kernels.line else notice("info", kernels.message)
        return None
    try:
        launch = read_launch(opened.source)
    except ExplorerError as error:
        show_error(error)
        return None
    names = [kernel.name for kernel in kernels]
    index = names.index(launch.kernel) if launch.kernel in names else 0
    if len(kernels) > 1:
        key, options = key_for("kernel", names, index), range(len(names))
        index = st.selectbox("Kernel", options, index, names.__getitem__, key, **KEPT)
    return kernels[index], replace(launch, kernel=names[index])


def choose_tensor_maps(kernel: Kernel) -> str:
    if not any(parameter.tensor_map for parameter in kernel.parameters):
        return "pointer"
    why = "As a 128-byte grid constant, not as a pointer to global memory."
    by_value = st.toggle("Tensor maps by value", key="maps", help=why, **KEPT)
    return "value" if by_value else "pointer"


def _signature(kernel: Kernel) -> object:
    return kernel.name, kernel.parameters, kernel.block


def filled_launch(state: State, kernel: Kernel) -> Launch | None:
    """What the form has for this kernel, if that is not what the comments say."""
    return state.form_launch() if state.form and state.form.kernel.name == kernel.name else None


def carry_form_over(state: State, opened: OpenTrace, step: int) -> None:
    """To an edited source, as the fields keep their text then too."""
    form = state.form
    if form is None or form.source == opened.source:
        return
    if launch_comments(form.source) == launch_comments(opened.source):
        kernels = kernels_of(opened, step)
        if isinstance(kernels, tuple) and _signature(form.kernel) in map(_signature, kernels):
            state.form = replace(form, source=opened.source)


def show_launch_form(
    state: State, opened: OpenTrace, kernel: Kernel, written: Launch, is_usual: bool
) -> Launch | None:
    """The launch as the form has it; or None, after saying what is wrong with it. `is_usual` says
    that the source by itself would run this kernel."""
    launch = _show_fields(opened, kernel, written, filled_launch(state, kernel))
    if launch and is_usual and completed(launch, kernel) == completed(written, kernel):
        state.form = None
    elif launch:
        state.form = FilledForm(opened.source, kernel, launch)
    return launch


def _show_fields(
    opened: OpenTrace, kernel: Kernel, written: Launch, earlier: Launch | None
) -> Launch | None:
    uploads = {argument.name: argument.npy for argument in earlier.arguments} if earlier else {}
    # What was typed lasts from step to step, until the comments or the signature change.
    form = key_for("launch", launch_comments(opened.source), _signature(kernel))
    try:
        written = _show_sizes(written, form)
    except InputError as error:
        notice("error", error.message)
        return None
    start = completed(written, kernel)
    # A field that may follow a size starts anew when that changes.
    sized = key_for(form, [size.value for size in written.sizes])
    is_cuda = kernel.target == "cuda"
    fields = {
        "grid": ("Grid", format_sizes(start.grid or ()), parse_dim3, True),
        "block": ("Block", format_sizes(start.block or ()), parse_dim3, is_cuda),
        "shared": ("Shared bytes", str(start.shared), parse_count, is_cuda),
        "seed": ("Seed", str(start.seed), parse_count, True),
    }
    if start.cluster:
        fields["cluster"] = "Cluster", format_sizes(start.cluster), parse_dim3, not kernel.cluster
    launch, problems = written, []
    for column, (name, field) in zip(st.columns(len(fields)), fields.items(), strict=True):
        label, value, reader, is_free = field
        key = f"{sized if name in dict(written.formulas) else form}_{name}"
        text = column.text_input(label, value, key=key, disabled=not is_free, **KEPT)
        try:
            launch = replace(launch, **{name: reader((text or "").strip())})
        except InputError as error:
            problems.append(f"{label}: {error}")
    arguments = zip(kernel.parameters, start.arguments, strict=True)
    for index, (parameter, argument) in enumerate(arguments):
        try:
            shown = replace(argument, npy=uploads.get(argument.name, b""))
            shown = _show_argument(parameter, shown, f"{form}_{index}", f"{sized}_{index}")
            others = (argument for argument in launch.arguments if argument.name != shown.name)
            launch = replace(launch, arguments=(*others, shown))
        except InputError as error:
            problems.append(f"{parameter.name}: {error}")
    for problem in problems:
        notice("error", problem)
    return None if problems else launch


def _show_sizes(launch: Launch, form: str) -> Launch:
    chosen = {}
    why = "The grid, shapes and scalars below follow it, as the launch comments say."
    for size in launch.sizes:
        label, key = f"Size {as_code(size.name)}", f"{form}_size_{size.name}"
        text = st.text_input(label, str(size.value), key=key, help=why, **KEPT)
        if (value := parse_value(text or "")) != size.value:
            chosen[size.name] = value
    return launch.resized(chosen) if chosen else launch


def _uploaded(place: DeltaGenerator, start: Argument, key: str) -> bytes:
    file = place.file_uploader(f"Data for {as_code(start.name)}", "npy", key=f"{key}_file")
    if file is None and not start.npy:
        raise InputError("upload a .npy file")
    if file is None:  # Streamlit forgets an upload when its tab is left
        place.caption("The file that you uploaded is used.")
    return file.getvalue() if file else start.npy


def _show_open(parameter: Parameter, start: Argument, key: str, sized_key: str) -> Argument:
    """Its type leaves all to the argument, so that is written as in a comment."""
    what = f"{parameter.shape[0]} bytes" if parameter.shape else "pointer, or 64 bits"
    label, written = f"{as_code(parameter.name)} {what}", format_argument(start, {})
    text = st.text_input(label, written, key=f"{sized_key}_data", help=_ABOUT_OPEN, **KEPT)
    argument = parse_argument(parameter.name, text or "0")
    if argument.fill == "file":
        return replace(argument, npy=_uploaded(st.container(), start, key))
    return argument


def _show_argument(parameter: Parameter, start: Argument, key: str, sized_key: str) -> Argument:
    name, code = parameter.name, as_code(parameter.name)
    sizes = f"{format_sizes(parameter.shape)}x" if parameter.shape else ""
    kind = _KINDS.get(parameter.kind, parameter.kind)
    label = f"{code} {kind}, {as_code(sizes + parameter.element)}"
    if is_open(parameter):
        return _show_open(parameter, start, key, sized_key)
    left, right = st.columns(2)

    def text(column: DeltaGenerator, label: str, value: object, part: str) -> str:
        return column.text_input(label, str(value), key=f"{sized_key}_{part}", **KEPT)

    if parameter.kind == "unsupported":
        raise InputError(f"a run cannot supply a {parameter.element}")
    if not parameter.shape:
        value = start.value if start.fill == "value" else start.fill
        return parse_argument(name, text(left, label, value, "value"))
    fills = list(_FILLS)
    fill = left.selectbox(
        label, fills, fills.index(start.fill), _FILLS.__getitem__, f"{key}_fill", **KEPT
    )
    if fill == "file":
        return Argument(name, "file", npy=_uploaded(right, start, key), element=start.element)
    start = start if start.shape else default_shaped(parameter, replace(start, fill="zeros"))
    layout = "x".join(filter(None, [format_sizes(start.shape), start.element]))
    shape = text(right, f"Shape of {code}", layout, "shape")
    word = text(right, f"Value of {code}", start.value, "value") if fill == "value" else fill
    _, sizes, element = argument_parts(f"{fill} {shape}")
    return replace(parse_argument(name, word), shape=parse_sizes(sizes), element=element)
