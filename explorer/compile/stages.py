"""What compiling gives, as plain data."""

from dataclasses import dataclass, field

from explorer.kernels.bundle import Bundle

TENSOR_MAPS = ("pointer", "value")
FOR_THE_CPU = "it was compiled for the CPU reference alone"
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
    """For `cpu` and `auto`, code that cannot be made is no error. `cpu` needs no SPIR-V."""
    has_main: bool = False
    allow_wrong: bool = False
    lines: bool = True
    """Whether a bundle of PTX gets its `lines`."""
    why_no_code: str = ""
    """If it is set, the bundle has the IR alone."""

    @property
    def may_lack_code(self) -> bool:
        return self.device in ("auto", "cpu")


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
