"""What compiling gives, as plain data."""

from dataclasses import dataclass, field

from explorer.kernels.bundle import Bundle

ARCHES = ("sm_80", "sm_90a")
TENSOR_MAPS = ("pointer", "value")
NO_KERNEL = (
    "there is no kernel to compile: that takes a gpu.func kernel, a gpu.launch, "
    "or a spirv.module with a spirv.EntryPoint"
)


@dataclass(frozen=True)
class Options:
    arch: str | None
    maps_by_value: bool
    sass: bool
    origins: bool
    device: str | None = None
    """For `cpu` no code is made. For `auto`, code that cannot be made is no error."""
    has_main: bool = False
    allow_wrong: bool = False


@dataclass(frozen=True)
class Stage:
    name: str
    title: str
    suffix: str
    content: str | bytes = field(repr=False)
    origins: tuple[int, ...] = field(default=(), repr=False)
    """For each line, the line of the step's IR that it came from, or 0. Empty if not known."""


@dataclass(frozen=True)
class Compiled:
    stages: tuple[Stage, ...]
    bundle: Bundle
    warnings: tuple[str, ...] = ()
    faults: tuple[str, ...] = ()
    """What MLIR lowers wrongly, if that was allowed."""
