"""What a kernel asks of its caller, as plain data."""

from dataclasses import astuple, dataclass
from typing import Literal

from explorer.hardware.tensor_map import TensorMap

Target = Literal["cuda", "vulkan"]
Dim3 = tuple[int, int, int]

DEFAULT_SHARED_BYTES = 48 * 1024


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Literal[
        "buffer", "pointer", "uniform", "tensor_map", "scalar", "push", "spec", "unsupported"
    ]
    """A pointer is an array of any shape, passed as its address alone."""
    element: str
    """An MLIR scalar type; for an unsupported parameter, its whole type."""
    shape: tuple[int | None, ...] = ()
    """None for a size that the type leaves open."""
    slot: tuple[int, ...] = ()
    """In Vulkan: set and binding, then an offset in a block, as far as they apply; or a spec id."""
    default: float | None = None
    tensor_map: TensorMap | None = None
    strides: tuple[int, ...] = ()
    """In bytes, for an array with gaps, such as one of std140 or of structs."""

    @property
    def is_array(self) -> bool:
        return self.kind in ("buffer", "pointer", "tensor_map")


@dataclass(frozen=True)
class MatrixNeed:
    """A cooperative-matrix shape that the device must list. None matches anything."""

    m: int | None
    n: int | None
    k: int | None
    a: str | None
    b: str | None
    c: str | None
    scope: str

    def is_met_by(self, shape: "MatrixNeed") -> bool:
        """A signless `i8` is met by `s8` and by `u8`."""
        return all(
            wanted in (None, has)
            or (str(wanted)[0] == "i" and str(wanted)[1:] == str(has).lstrip("su"))
            for wanted, has in zip(astuple(self), astuple(shape), strict=True)
        )

    def __str__(self) -> str:
        sizes = "x".join(str(size or "?") for size in (self.m, self.n, self.k))
        scope = "" if self.scope == "Subgroup" else f", {self.scope} scope"
        return f"{sizes} ({self.a or '?'} * {self.b or '?'} + {self.c or '?'}{scope})"


@dataclass(frozen=True)
class Resources:
    """What machine code takes. Shared memory is the static part, for a block; the rest is for a
    thread. None where `source` does not say."""

    source: str
    registers: int | None = None
    shared_bytes: int | None = None
    local_bytes: int | None = None
    spill_bytes: int | None = None


@dataclass(frozen=True)
class Kernel:
    name: str
    target: Target
    parameters: tuple[Parameter, ...]
    block: Dim3
    """From the IR where it says; else a guess from the kernel's ops."""
    grid: Dim3 = (1, 1, 1)
    shared: int = 0
    """Bytes of dynamic shared memory."""
    needs_sm_90: str = ""
    """The op that needs the newest architecture, if sm_80 lacks any."""
    matrices: tuple[MatrixNeed, ...] = ()
    capabilities: tuple[str, ...] = ()
    maps_by_value: bool = False
    refusal: str = ""
    """Why it must not run: it would hang, or crash the driver."""
    subgroup: int = 0
    """The size of a subgroup that a shader is written for; 0 if any will do."""
    workgroup_bytes: int = 0
    """Of a shader's variables in shared memory."""
    cluster: Dim3 | None = None
    """Blocks in a cluster, if the kernel states that."""
