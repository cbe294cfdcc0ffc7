"""The launch that a source's comments and a person's changes make, and the fields that show it."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

from explorer.errors import InputError
from explorer.ir.types import format_sizes
from explorer.kernels.kernel import Kernel, Parameter
from explorer.kernels.launch import (
    Argument,
    Launch,
    argument_parts,
    check_shape,
    completed,
    default_shaped,
    parse_argument,
    parse_count,
    parse_dim3,
    parse_sizes,
)
from explorer.kernels.launch_comments import format_argument
from explorer.kernels.pointers import is_open
from explorer.kernels.sizes import parse_value
from explorer.ui.text import as_code

T = TypeVar("T")

_KINDS = {"push": "push constant", "spec": "spec constant", "tensor_map": "tensor map"}


@dataclass(frozen=True)
class Field:
    key: Hashable
    """It holds what the comments state for this field. So an edit of that wins over what was typed,
    no other edit does, and undoing it brings back what was typed."""
    label: str
    default: str
    kind: Literal["text", "fixed", "fill", "file"] = "text"


@dataclass
class Form:
    launch: Launch
    rows: list[list[Field]] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """If there are any, `launch` is not what the fields say."""

    @property
    def keys(self) -> list[Hashable]:
        return [field.key for row in self.rows for field in row]


def filled_form(kernel: Kernel, written: Launch, typed: Mapping[Hashable, Any]) -> Form:
    """If the fields change nothing, the launch is `written` itself."""
    form = _Filling(kernel, written, typed).form
    if completed(form.launch, kernel) == completed(written, kernel):
        form.launch = written
    return form


class _Filling:
    def __init__(self, kernel: Kernel, written: Launch, typed: Mapping[Hashable, Any]) -> None:
        self.form, self._typed, self._formulas = Form(written), typed, dict(written.formulas)
        # Not the block or a tensor map's box, which a step or an edit may change.
        self._signature = kernel.name, *((p.name, p.element, p.shape) for p in kernel.parameters)
        self._is_flat = kernel.target == "vulkan"
        self._read_sizes(written)
        stated, start = completed(written, kernel), completed(self.form.launch, kernel)
        self._read_settings(kernel, stated, start)
        for parts in zip(kernel.parameters, stated.arguments, start.arguments, strict=True):
            self.form.rows.append([])
            if argument := self._tried(parts[0].name, self._argument, *parts):
                launch = self.form.launch
                others = (other for other in launch.arguments if other.name != argument.name)
                self.form.launch = replace(launch, arguments=(*others, argument))

    def _ask(
        self, name: str, stated: object, label: str, default: object, kind: Any = "text"
    ) -> Any:
        asked = Field((self._signature, name, stated), label, str(default), kind)
        self.form.rows[-1].append(asked)
        return self._typed.get(asked.key, asked.default)

    def _tried(self, subject: str, read: Callable[..., T], *arguments: object) -> T | None:
        try:
            return read(*arguments)
        except InputError as error:
            is_named = error.message.startswith(f"{subject} ")
            self.form.problems.append(f"{subject}: " * (not is_named) + error.message)
            return None

    def _read_sizes(self, written: Launch) -> None:
        self.form.rows.append([])
        chosen = {}
        for size in written.sizes:
            text = self._ask(
                f"size {size.name}", size.value, f"Size {as_code(size.name)}", size.value
            )
            if (value := self._tried(f"Size {size.name}", parse_value, text)) not in (
                None,
                size.value,
            ):
                chosen[size.name] = value
        if chosen:
            self.form.launch = self._tried("Size", written.resized, chosen) or written

    def _read_settings(self, kernel: Kernel, stated: Launch, start: Launch) -> None:
        is_cuda = kernel.target == "cuda"
        settings = {
            "grid": ("Grid", parse_dim3, True),
            "block": ("Block", parse_dim3, is_cuda),
            "cluster": ("Cluster", parse_dim3, not kernel.cluster),
            "shared": ("Shared bytes", parse_count, is_cuda),
            "seed": ("Seed", parse_count, True),
        }
        for name, (label, read, is_free) in settings.items():
            if (value := getattr(start, name)) is not None:
                default = format_sizes(value) if isinstance(value, tuple) else value
                said = self._formulas.get(name, getattr(stated, name))
                text = self._ask(name, said, label, default, "text" if is_free else "fixed")
                if (value := self._tried(label, read, text.strip())) is not None:
                    self.form.launch = replace(self.form.launch, **{name: value})

    def _uploaded(self, name: str) -> bytes:
        if not (upload := self._ask(f"file {name}", None, f"Data for {as_code(name)}", "", "file")):
            raise InputError("upload a .npy file")
        return upload.data

    def _argument(self, parameter: Parameter, stated: Argument, start: Argument) -> Argument:
        name, code = parameter.name, as_code(parameter.name)
        if is_open(parameter):  # its type leaves all to the argument, so that is as in a comment
            what = f"{parameter.shape[0]} bytes" if parameter.shape else "pointer, or 64 bits"
            said, default = format_argument(stated, self._formulas), format_argument(start, {})
            argument = parse_argument(name, self._ask(name, said, f"{code} {what}", default) or "0")
            return (
                replace(argument, npy=self._uploaded(name)) if argument.fill == "file" else argument
            )
        if parameter.kind == "unsupported":
            raise InputError(f"a run cannot supply a {parameter.element}")
        sizes = f"{format_sizes(parameter.shape)}x" if parameter.shape else ""
        kind = _KINDS.get(parameter.kind, parameter.kind)
        label = f"{code} {kind}, {as_code(sizes + parameter.element)}"
        said = self._formulas.get(f"value {name}", (stated.fill, stated.value))
        if not parameter.shape:
            value = start.value if start.fill == "value" else start.fill
            return parse_argument(name, self._ask(f"value {name}", said, label, value))
        fill = self._ask(f"fill {name}", said, label, start.fill, "fill")
        if fill == "file":
            return Argument(name, "file", npy=self._uploaded(name), element=start.element)
        start = start if start.shape else default_shaped(parameter, replace(start, fill="zeros"))
        layout = "x".join(filter(None, [format_sizes(start.shape), start.element]))
        said_shape = self._formulas.get(f"shape {name}", stated.shape), stated.element
        shape = self._ask(f"shape {name}", said_shape, f"Shape of {code}", layout)
        word = fill
        if fill == "value":
            word = self._ask(f"value {name}", said, f"Value of {code}", start.value)
        _, sizes, element = argument_parts(f"{fill} {shape}")
        argument = replace(parse_argument(name, word), shape=parse_sizes(sizes), element=element)
        if shape != layout and element in ("", parameter.element):  # a run judges any other
            check_shape(parameter, argument.shape, self._is_flat)
        return argument
