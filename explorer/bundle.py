"""A bundle holds all that a run needs, so a machine with a GPU needs no compiler.

On disk it is a zip file: `bundle.json`, the `code`, and `inputs/N.npy` for argument N if that came
from a file.
"""

import io
import json
import zipfile
import zlib
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from explorer import limits
from explorer.errors import InputError
from explorer.kernel import Kernel, MatrixNeed, Parameter, Resources, TensorMap
from explorer.launch import Argument, Launch
from explorer.sizes import Size

FORMAT = 1
MAGIC = b"PK\x03\x04"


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

    def to_bytes(self) -> bytes:
        launch = asdict(self.launch)
        files = {"code": self.code}
        for index, argument in enumerate(launch["arguments"]):
            if npy := argument.pop("npy"):
                files[f"inputs/{index}.npy"] = npy
        head = {
            "format": FORMAT,
            "arch": self.arch,
            "kernel": asdict(self.kernel),
            "launch": launch,
            "sass_digest": self.sass_digest,
            "resources": self.resources and asdict(self.resources),
        }
        data = io.BytesIO()
        with zipfile.ZipFile(data, "w") as archive:
            for name, content in {"bundle.json": json.dumps(head, indent=1), **files}.items():
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        return data.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Bundle":
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                if sum(one.file_size for one in archive.infolist()) > limits.BUFFER_BYTES:
                    raise InputError("the bundle unpacks to more than the limit of 1 GiB")
                return _read(archive)
        except (zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError) as error:
            raise InputError(f"this is no bundle, or a damaged one ({error})") from None


def _read(archive: zipfile.ZipFile) -> Bundle:
    head = json.loads(archive.read("bundle.json"))
    if head["format"] != FORMAT:
        raise InputError(f"this bundle has format {head['format']}; upgrade ir-explorer to run it")
    kernel = _build(Kernel, head["kernel"])
    parameters = [_build(Parameter, one) for one in head["kernel"]["parameters"]]
    for index, one in enumerate(head["kernel"]["parameters"]):
        if one["tensor_map"]:
            tensor_map = _build(TensorMap, one["tensor_map"])
            parameters[index] = replace(parameters[index], tensor_map=tensor_map)
    matrices = tuple(_build(MatrixNeed, one) for one in head["kernel"]["matrices"])
    arguments = [_build(Argument, one) for one in head["launch"]["arguments"]]
    for index, argument in enumerate(arguments):
        if argument.fill == "file":
            arguments[index] = replace(argument, npy=archive.read(f"inputs/{index}.npy"))
    sizes = tuple(_build(Size, one) for one in head["launch"].get("sizes", ()))
    return Bundle(
        replace(kernel, parameters=tuple(parameters), matrices=matrices),
        replace(_build(Launch, head["launch"]), arguments=tuple(arguments), sizes=sizes),
        archive.read("code"),
        head["arch"],
        head.get("sass_digest", ""),
        _build(Resources, head["resources"]) if head.get("resources") else None,
    )


def _build(kind: type, fields: dict[str, Any]) -> Any:
    def frozen(value: Any) -> Any:
        return tuple(map(frozen, value)) if isinstance(value, list) else value

    return kind(**{key: frozen(value) for key, value in dict(fields).items()})
