"""A bundle holds all that a run needs, so a machine with a GPU needs no compiler.

On disk it is a zip file: `bundle.json`, the `code`, its `ir.mlir`, and `inputs/N.npy` for argument
N if that came from a file. A whole program adds `program.mlir`, and a bundle `kernels/N` for each
of its kernels. Format 1 has no IR and no program; format 2 no faults, strides or element types
of arguments; format 3 no lines, clusters or pointers.
"""

import io
import json
import zipfile
import zlib
from dataclasses import asdict, dataclass, field

from explorer import limits
from explorer.errors import InputError
from explorer.kernels.kernel import Kernel, Resources
from explorer.kernels.launch import Launch
from explorer.kernels.plain import rebuilt

FORMAT = 4
MAGIC = b"PK\x03\x04"


@dataclass(frozen=True)
class Program:
    """A host `@main` and all that it uses."""

    ir: str = field(repr=False)
    kernels: tuple[tuple[str, "Bundle"], ...]
    """By `module::kernel`."""


@dataclass(frozen=True)
class Bundle:
    kernel: Kernel
    launch: Launch
    code: bytes = field(repr=False)
    """PTX or a SPIR-V binary."""
    arch: str = ""
    sass_digest: str = ""
    resources: Resources | None = None
    """These two are known if the PTX was assembled. A run takes the PTX all the same."""
    ir: str = field(default="", repr=False)
    """The kernel's module, for the CPU reference. Its locations are lines of the source."""
    program: Program | None = None
    """If there is one, a run is of this. The other fields are of its first kernel."""
    faults: tuple[str, ...] = ()
    """The wrong step and the wrong lowerings that it was compiled in spite of."""
    lines: tuple[int, ...] = field(default=(), repr=False)
    """For each line of the PTX, that of the source, or 0. Empty if they are not known."""

    @property
    def kernels(self) -> list["Bundle"]:
        """All that a run of this may launch."""
        return [kernel for _, kernel in self.program.kernels] if self.program else [self]

    @property
    def is_ptx_file(self) -> bool:
        """Whether its code is its source, so that its lines are those of the PTX."""
        return bool(self.lines) and self.lines == tuple(range(1, len(self.lines) + 1))

    @property
    def elements(self) -> dict[str, str]:
        """What the bytes of each parameter hold: as its argument says, or else as its type does."""
        given = {argument.name: argument.element for argument in self.launch.arguments}
        return {own.name: given.get(own.name) or own.element for own in self.kernel.parameters}

    def refuse_devices(self) -> None:
        """Raises if only the CPU reference may run it."""
        if self.kernel.refusal:
            raise InputError(f"{self.kernel.name} is not run: {self.kernel.refusal}")

    def to_bytes(self) -> bytes:
        launch = asdict(self.launch)
        files = {"code": self.code, "ir.mlir": self.ir.encode()}
        if program := self.program:
            files["program.mlir"] = program.ir.encode()
            files |= {f"kernels/{n}": kernel.to_bytes() for n, kernel in enumerate(self.kernels)}
        for index, argument in enumerate(launch["arguments"]):
            if npy := argument.pop("npy"):
                files[f"inputs/{index}.npy"] = npy
        head = {
            "format": FORMAT,
            "arch": self.arch,
            "faults": self.faults,
            "kernel": asdict(self.kernel),
            "launch": launch,
            "lines": self.lines,
            "sass_digest": self.sass_digest,
            "resources": self.resources and asdict(self.resources),
            "program": self.program and [symbol for symbol, _ in self.program.kernels],
        }
        data = io.BytesIO()
        with zipfile.ZipFile(data, "w") as archive:
            for name, content in {"bundle.json": json.dumps(head, indent=1), **files}.items():
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        return data.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Bundle":
        try:
            with _opened(data) as archive:
                return _read(archive)
        except (zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError) as error:
            raise InputError(f"this is no bundle, or a damaged one ({error})") from None


def _program(archive: zipfile.ZipFile, symbols: list[str]) -> Program:
    kernels = []
    for number, symbol in enumerate(symbols):
        with _opened(archive.read(f"kernels/{number}")) as inner:
            kernels.append((symbol, _read(inner, is_part=True)))
    return Program(archive.read("program.mlir").decode(), tuple(kernels))


def _opened(data: bytes) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(io.BytesIO(data))
    if sum(member.file_size for member in archive.infolist()) > limits.BUFFER_BYTES:
        raise InputError("the bundle unpacks to more than the limit of 1 GiB")
    return archive


def _read(archive: zipfile.ZipFile, is_part: bool = False) -> Bundle:
    head = json.loads(archive.read("bundle.json"))
    if head["format"] not in range(1, FORMAT + 1):
        raise InputError(f"this bundle has format {head['format']}; upgrade ir-explorer to run it")
    for index, argument in enumerate(head["launch"]["arguments"]):
        if argument["fill"] == "file" and f"inputs/{index}.npy" in archive.namelist():
            argument["npy"] = archive.read(f"inputs/{index}.npy")
    version, symbols = head.pop("format"), head.pop("program", None)
    files = {
        "code": archive.read("code"),
        "ir": archive.read("ir.mlir").decode() if version > 1 else "",
        "program": None if is_part or symbols is None else _program(archive, symbols),
    }
    bundle = rebuilt(Bundle, head | files)
    if len(bundle.lines) not in (0, bundle.code.count(b"\n") + 1):
        raise ValueError("its lines are not those of its code")
    return bundle
