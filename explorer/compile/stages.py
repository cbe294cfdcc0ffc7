"""What compiling gives, as plain data."""

from dataclasses import dataclass, field

from explorer.bundle import Bundle

ARCHES = ("sm_80", "sm_90a")
TENSOR_MAPS = ("pointer", "value")
NO_KERNEL = (
    "there is no kernel to compile: that takes a gpu.func kernel, a gpu.launch, "
    "or a spirv.module with a spirv.EntryPoint"
)


@dataclass(frozen=True)
class Stage:
    name: str
    title: str
    suffix: str
    content: str | bytes = field(repr=False)


@dataclass(frozen=True)
class Compiled:
    stages: tuple[Stage, ...]
    bundle: Bundle
    warnings: tuple[str, ...] = ()
