"""How to launch a kernel: its settings and data, completed from the kernel's signature."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from explorer.errors import InputError, in_words
from explorer.hardware.tensor_map import INTERLEAVES, L2_PROMOTIONS, OOB_FILLS, SWIZZLES, TensorMap
from explorer.intake.text import PLAIN_SIGNS
from explorer.ir.types import NATIVE, format_sizes
from explorer.kernels.kernel import Dim3, Kernel, Parameter
from explorer.kernels.sizes import Size, filled, parse_value, setting_words

Fill = Literal["random", "ramp", "zeros", "value", "file"]

_SIZES = re.compile(r"[1-9]\d{0,9}(?: ?[x,] ?[1-9]\d{0,9})*", re.ASCII)
_OPEN_SIZE = 256
_FIRST_SETTING = re.compile(r"(?<![^\s:,])[A-Za-z]\w*+\s*+=")
_MAP_SETTINGS = {
    key: {re.sub(r"^\w+_(\d+)b$", r"\1", name): name for name in names}
    for key, names in {
        "swizzle": SWIZZLES,
        "l2promo": L2_PROMOTIONS,
        "oob": OOB_FILLS,
        "interleave": INTERLEAVES,
    }.items()
}
"""MLIR's name for each value, by ours, which is a number of bytes. The first is the default."""


@dataclass(frozen=True)
class Argument:
    name: str
    fill: Fill
    shape: tuple[int, ...] = ()
    value: float = 0
    npy: bytes = field(default=b"", repr=False)
    """The contents of a `.npy` file."""
    element: str = ""
    """What the buffer's bytes hold, where its type says otherwise."""
    tensor_map: TensorMap | None = None
    """For a parameter whose type does not state one."""


@dataclass(frozen=True)
class Launch:
    """None means that the kernel decides."""

    kernel: str | None = None
    grid: Dim3 | None = None
    block: Dim3 | None = None
    shared: int | None = None
    seed: int = 0
    tolerance: float | None = None
    arguments: tuple[Argument, ...] = ()
    expectations: tuple[tuple[str, str], ...] = ()
    """An output's name, and a NumPy expression for it in terms of the inputs."""
    flops: float | None = None
    bytes: float | None = None
    """The work of one launch, where the comments state it."""
    sizes: tuple[Size, ...] = ()
    formulas: tuple[tuple[str, str], ...] = ()
    """What follows the sizes (`grid`, or `shape A` or `value A` of an argument), and its text."""
    cluster: Dim3 | None = None
    """Blocks in a cluster. If the kernel states none either, each block is alone."""

    def with_argument(self, argument: Argument) -> "Launch":
        """A new fill that names no shape keeps the shape, element and box given before."""
        old = next((given for given in self.arguments if given.name == argument.name), None)
        if old and not argument.shape:
            shape = () if argument.fill == "file" else old.shape
            argument = replace(argument, shape=shape, element=argument.element or old.element)
            argument = replace(argument, tensor_map=argument.tensor_map or old.tensor_map)
        others = tuple(given for given in self.arguments if given is not old)
        return replace(self, arguments=(*others, argument))

    def resized(self, values: Mapping[str, int]) -> "Launch":
        """With new values for named sizes, and for all that follows them."""
        names = [size.name for size in self.sizes]
        if unknown := values.keys() - set(names):
            have = f"there is {', '.join(names)}" if names else "name one with `// size n: 256`"
            raise InputError(f"the launch has no size '{min(unknown)[:40]}'; {have}")
        if stuck := self.set_by_hand():
            raise InputError(f"{stuck[0]} was set by hand, so it cannot follow a size")
        sizes = list(self.sizes)
        for at, size in enumerate(self.sizes):
            if size.name in values:
                sizes[at] = replace(size, value=parse_value(str(values[size.name])), cpu=None)
        launch = replace(self, sizes=tuple(sizes))
        for subject, text in self.formulas:
            launch = _following(launch, subject, text)
        return launch

    def for_cpu(self) -> "Launch":
        """At the sizes for the CPU reference, unless a user chose sizes or what follows them."""
        values = {size.name: size.cpu for size in self.sizes if size.cpu}
        return self.resized(values) if values and not self.set_by_hand() else self

    def set_by_hand(self) -> list[str]:
        """What no longer has the value that its formula gives."""
        return [
            "the " + subject.replace(" ", " of ")
            for subject, text in self.formulas
            if _following(self, subject, text) != self
        ]


def _following(launch: Launch, subject: str, formula: str) -> Launch:
    text = filled(formula, {size.name: size.value for size in launch.sizes})
    part, _, name = subject.partition(" ")
    if not name:
        return with_settings(launch, f"{part}={text}")
    is_shape = part == "shape"
    change = {"shape": parse_sizes(text)} if is_shape else {"fill": "value", "value": _number(text)}
    arguments = (
        replace(argument, **change) if argument.name == name else argument
        for argument in launch.arguments
    )
    return replace(launch, arguments=tuple(arguments))


def settings_in(text: str) -> list[tuple[str, str]]:
    text = re.sub(r"[,;]\s*+(?=[A-Za-z]++\s*+[:=])", " ", text)
    text = re.sub(r"\b([A-Za-z]++)\s*+:\s*+(?=[\d{@])", r"\1=", text)
    words = setting_words(re.sub(r"(?<=[\d}])\s*+[xX]\s*+(?=[\d{])", "x", text))
    return [(key.lower(), value) for key, _, value in (word.partition("=") for word in words)]


def with_settings(launch: Launch, text: str) -> Launch:
    for key, value in settings_in(text):
        if key.isdigit():
            raise InputError(f"'{key[:40]}' stands alone; join sizes with x, as in grid=2x2")
        if key not in SETTINGS or not value:
            known = ", ".join(f"{name}=" for name in SETTINGS)
            setting = f"{key}={value}" if value else key
            raise InputError(f"'{setting[:40]}' is no launch setting; there are {known}")
        launch = replace(launch, **{key: SETTINGS[key](value)})
    return launch


def parse_sizes(text: str) -> tuple[int, ...]:
    plain = " ".join(text.translate(PLAIN_SIGNS).lower().split())
    if re.search(r"\d \d", plain):
        raise InputError(f"'{text[:40]}' has a space between sizes; join them with x, as in 16x8")
    if not _SIZES.fullmatch(plain):
        raise InputError(f"'{text[:40]}' is not a list of sizes above 0, such as 64 or 16x8")
    return tuple(map(int, re.split("[x,]", plain)))


def parse_dim3(text: str) -> Dim3:
    x, y, z, *rest = (*parse_sizes(text), 1, 1)
    if len(rest) > 2 or max(x, y, z) >= 2**31:
        raise InputError(f"'{text[:40]}' must be up to three sizes, each below 2^31")
    return x, y, z


def parse_count(text: str) -> int:
    if not re.fullmatch(r"\d{1,9}", text):
        raise InputError(f"'{text[:40]}' is not a whole number from 0 to 999999999")
    return int(text)


def _number(text: str) -> float:
    text = {"true": "1", "false": "0"}.get(text, text)
    is_whole = re.fullmatch(r"[+-]?(0|[1-9]\d*|0x[\da-fA-F]+)", text)
    try:
        return int(text, 0) if is_whole else float(text)
    except ValueError:
        raise InputError(f"'{text[:40]}' is not a number") from None


def _amount(text: str) -> float:
    if not 0 < (amount := _number(text)) < 1e30:
        raise InputError(f"'{text[:40]}' is not an amount of work above 0")
    return amount


SETTINGS: dict[str, Callable[[str], Any]] = {
    "kernel": lambda name: name.removeprefix("@"),
    "grid": parse_dim3,
    "block": parse_dim3,
    "cluster": parse_dim3,
    "shared": parse_count,
    "seed": parse_count,
    "tolerance": _number,
    "flops": _amount,
    "bytes": _amount,
}


def argument_parts(text: str) -> tuple[str, str, str]:
    """The fill, the shape and the element type of `random 16x8xf16`."""
    text = _FIRST_SETTING.split(text, 1)[0].rstrip(":, ")
    word, _, layout = " ".join(text.replace(":", " ", 1).split()).partition(" ")
    sizes, _, element = layout.replace("x", " ").rpartition(" ")
    if element not in NATIVE:
        return word, layout, ""
    return word, layout[: len(sizes)].rstrip(" ").removesuffix("x").rstrip(" "), element


def parse_argument(name: str, text: str) -> Argument:
    """`random 16x8`, `ramp`, `zeros 64xf16`, or a number, which fills a buffer as well. `file`
    says that the data must be given apart. `box=64x64 swizzle=128` makes it a tensor map."""
    word, sizes, element = argument_parts(text := text.translate(PLAIN_SIGNS))
    settings = _FIRST_SETTING.search(text)
    tensor_map = _tensor_map(text[settings.start() :]) if settings else None
    shape = parse_sizes(sizes) if sizes else ()
    if (fill := word.lower()) in ("random", "ramp", "zeros", "file"):
        return Argument(name, fill, shape, element=element, tensor_map=tensor_map)
    try:
        return Argument(name, "value", shape, _number(fill), element=element, tensor_map=tensor_map)
    except InputError:
        message = f"{name} can be random, ramp, zeros or a number, not '{word[:40]}'"
        raise InputError(message) from None


def _tensor_map(text: str) -> TensorMap:
    given = dict(settings_in(text))
    if unknown := given.keys() - {"box", *_MAP_SETTINGS}:
        known = ", ".join(f"{key}=" for key in ("box", *_MAP_SETTINGS))
        raise InputError(f"'{min(unknown)[:40]}' is no setting of a tensor map; there are {known}")
    if "box" not in given:
        raise InputError("a tensor map needs its box, as in box=64x64")
    chosen = {}
    for key, names in _MAP_SETTINGS.items():
        word = given.get(key, next(iter(names))).lower()
        chosen[key] = names.get("none" if word == "0" else word.removesuffix("b"), word)
        if chosen[key] not in names.values():
            raise InputError(f"{key} can be {in_words(names, 'or')}, not '{word[:40]}'")
    return TensorMap(parse_sizes(given["box"]), **chosen)


def format_tensor_map(tensor_map: TensorMap | None) -> str:
    """As an argument states it."""
    if tensor_map is None:
        return ""
    settings = (
        f"{key}={word}"
        for key, names in _MAP_SETTINGS.items()
        for word, name in list(names.items())[1:]
        if name == getattr(tensor_map, key)
    )
    return " ".join([f"box={format_sizes(tensor_map.box)}", *settings])


def completed(launch: Launch, kernel: Kernel) -> Launch:
    """Every size set, and one argument for each parameter, in order."""
    given = {argument.name: argument for argument in launch.arguments}
    block = launch.block if kernel.target == "cuda" and launch.block else kernel.block
    return replace(
        launch,
        kernel=kernel.name,
        grid=launch.grid or (launch.cluster if kernel.grid == (1, 1, 1) else None) or kernel.grid,
        cluster=launch.cluster or kernel.cluster,
        block=block,
        shared=kernel.shared if launch.shared is None else launch.shared,
        arguments=tuple(_argument(parameter, given) for parameter in kernel.parameters),
    )


def _argument(parameter: Parameter, given: Mapping[str, Argument]) -> Argument:
    name, default = parameter.name, 1 if parameter.default is None else parameter.default
    if not parameter.shape:
        return given.get(name) or Argument(name, "value", (), default)
    unnamed = Argument(name, "random" if parameter.default is None else "zeros")
    return default_shaped(parameter, given.get(name) or unnamed)


def default_shaped(parameter: Parameter, argument: Argument) -> Argument:
    if argument.shape or argument.fill == "file":
        return argument
    open_size = _OPEN_SIZE**2 if parameter.shape == (None,) else _OPEN_SIZE
    return replace(argument, shape=tuple(size or open_size for size in parameter.shape))


def doubts(launch: Launch, kernel: Kernel) -> list[str]:
    """What a launch says that this kernel has no use for."""
    names = [parameter.name for parameter in kernel.parameters]
    found = [
        f"{kernel.name} has no parameter '{argument.name}' (it has {', '.join(names) or 'none'})"
        for argument in launch.arguments
        if argument.name not in names
    ]
    if kernel.target == "vulkan" and launch.block not in (None, kernel.block):
        found.append(f"the shader fixes its block at {format_sizes(kernel.block)}")
    if kernel.target == "vulkan" and launch.cluster:
        found.append("Vulkan has no clusters")
    return found


def check_shape(parameter: Parameter, shape: tuple[int, ...], is_flat: bool) -> None:
    """A Vulkan buffer `is_flat`: only its length matters, so any shape of that length will do."""
    wanted = parameter.shape
    if is_flat:
        unit = math.prod(size or 1 for size in wanted)
        fits = math.prod(shape) % unit == 0 if None in wanted else math.prod(shape) == unit
    else:
        fits = len(shape) == len(wanted) and all(
            size in (None, actual) for size, actual in zip(wanted, shape, strict=True)
        )
    given = format_sizes(shape) or "a single number"
    if 0 in shape:
        raise InputError(f"{parameter.name} must hold at least one value, and {given} has none")
    if not fits:
        raise InputError(f"{parameter.name} must {_wanted(wanted, shape, is_flat)}, not {given}")


def _wanted(wanted: tuple[int | None, ...], given: tuple[int, ...], is_flat: bool) -> str:
    if None not in wanted:
        return f"be {format_sizes(wanted) or 'a single number'}"
    unit = math.prod(size or 1 for size in wanted)
    if is_flat:
        return f"hold a multiple of {unit} values"
    example = [size or 1 for size in wanted]
    example[wanted.index(None)] = max(math.prod(given) // unit, 1)
    sizes = ", ".join(str(size or "any") for size in wanted)
    count = f"{len(wanted)} dimension{'s' * (len(wanted) > 1)}"
    rule = f"of sizes ({sizes})" if any(wanted) else "of any size"
    return f"have {count} {rule}, such as {format_sizes(tuple(example))}"
