"""What a worker does for `engine/binaries.py`. No location is printed."""

import os
import re
import subprocess
import tempfile
import textwrap

from explorer.engine.builds import Build
from explorer.engine.builtin import mlir
from explorer.errors import InputError
from explorer.intake import spirv
from explorer.workers.child import announce
from explorer.workers.pool import describe_exit

_ERROR = re.compile(r"error: (.*)")


def of_bytecode(data: bytes) -> str:
    announce("reading bytecode")
    with mlir.session():
        try:
            return mlir.printed(mlir.ir.Module.parse(data).operation)
        except mlir.ir.MLIRError as error:
            raise mlir.input_error(error, lambda _: (None, None)) from None


def printed_by(build: Build, data: bytes) -> str:
    announce("reading bytecode")
    return _output(build.program, data, "--allow-unregistered-dialect")


def of_spirv(data: bytes, program: str) -> str:
    announce("reading SPIR-V")
    instructions = spirv.without_debugging(spirv.read(data))
    try:
        return _deserialized(program, instructions)
    except InputError:
        pass
    try:  # SPIR-V lets signed and unsigned operands mix, and MLIR does not
        return _deserialized(program, spirv.signless(instructions))
    except InputError as error:
        name = os.path.basename(program)
        way = "MLIR's dialect has only a part of SPIR-V; `spirv-dis` prints any module"
        raise InputError(f"{name} cannot read this SPIR-V: {error}. {way}") from None


def _deserialized(program: str, instructions: list[spirv.Words]) -> str:
    """In a module, so that its lines are those that `opt` prints."""
    text = _output(program, spirv.written(instructions), "--deserialize-spirv")
    return f"module {{\n{textwrap.indent(text, '  ')}}}\n" if text.startswith("spirv.") else text


def _output(program: str, data: bytes, flag: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [program, flag, "--mlir-disable-threading"],
            input=data,
            capture_output=True,
            cwd=folder,
            env=os.environ | {"LLVM_DISABLE_SYMBOLIZATION": "1"},
            check=False,
        )
    if done.returncode:
        said = _ERROR.search(done.stderr.decode(errors="replace"))
        raise InputError(said[1][:500] if said else f"it {describe_exit(done.returncode)}")
    return done.stdout.decode(errors="replace").rstrip("\n") + "\n"
