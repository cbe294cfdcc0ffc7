"""PTX to SASS with no GPU: nvJitLink assembles it, and nvdisasm prints it. Both are an extra."""

import hashlib
import importlib
import importlib.metadata
import re
import subprocess
import tempfile
from dataclasses import dataclass
from typing import Any

from explorer.errors import EngineError
from explorer.installing import install_line
from explorer.kernels.kernel import Resources

_PACKAGES = ("nvidia-nvjitlink", "nvidia-cuda-nvdisasm")
HOW_TO_GET = f"SASS needs two packages: {install_line(*_PACKAGES)}"


@dataclass(frozen=True)
class Assembled:
    text: str
    digest: str
    """Of the whole cubin, as equal instructions may yet read different constants."""
    resources: Resources


def is_installed() -> bool:
    return all(any(importlib.metadata.distributions(name=name)) for name in _PACKAGES)


def assemble(ptx: str, arch: str, with_lines: bool = False) -> Assembled:
    jit: Any = importlib.import_module("cuda.bindings.nvjitlink")
    # An answer from the cache would have no log.
    options = [f"-arch={arch}", "-Xptxas=-v", "-no-cache", *["-lineinfo"] * with_lines]
    handle, data = jit.create(len(options), options), ptx.encode() + b"\0"

    def fetched(what: str) -> bytes:
        buffer = bytearray(getattr(jit, f"get_{what}_size")(handle))
        if buffer:
            getattr(jit, f"get_{what}")(handle, buffer)
        return bytes(buffer)

    try:
        jit.add_data(handle, jit.InputType.PTX, data, len(data), "kernel")
        jit.complete(handle)
        cubin, log = fetched("linked_cubin"), fetched("info_log").decode(errors="replace")
    except jit.nvJitLinkError:
        reason = " ".join(fetched("error_log").decode(errors="replace").strip("\0").split())
        raise EngineError(f"nvJitLink cannot assemble the PTX: {reason[:500]}") from None
    finally:
        jit.destroy(handle)
    major, minor = jit.version()
    resources = read_log(log, f"nvJitLink {major}.{minor} for {arch}")
    return Assembled(_disassembled(cubin, with_lines), hashlib.sha256(cubin).hexdigest(), resources)


def read_log(log: str, source: str) -> Resources:
    def number(pattern: str) -> int | None:
        match = re.search(pattern, log)
        return int(match[1]) if match else None

    return Resources(
        source,
        registers=number(r"Used (\d+) registers"),
        shared_bytes=number(r"Used .* (\d+) bytes smem") or 0,  # the log leaves out a 0
        local_bytes=number(r"(\d+) bytes stack frame"),
        spill_bytes=number(r"(\d+) bytes spill stores"),
    )


def _disassembled(cubin: bytes, with_lines: bool) -> str:
    files = importlib.metadata.files("nvidia-cuda-nvdisasm") or ()
    program = next(file.locate() for file in files if file.name == "nvdisasm")
    with tempfile.NamedTemporaryFile() as file:
        file.write(cubin)
        file.flush()
        command = [str(program), "--print-code", *["--print-line-info"] * with_lines, file.name]
        done = subprocess.run(command, capture_output=True, errors="replace", check=False)
    if done.returncode:
        raise EngineError(f"nvdisasm cannot print the SASS: {done.stderr.strip()[:500]}")
    return done.stdout
