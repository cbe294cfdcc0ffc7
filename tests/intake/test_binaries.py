"""MLIR bytecode and SPIR-V binaries."""

import struct
import subprocess
import sys
from pathlib import Path

import pytest

from explorer import InputError, UsageError, compile_step, read_launch, read_source, run_bundle
from explorer.intake import spirv
from tests.intake.logs import MODULE
from tests.support import ROOT, SAMPLES, command, compiled, program, same_ir, stage, traced

WHEEL = str(Path(sys.executable).with_name("iree-opt"))


def bytecode(tool, source=MODULE):
    line = [program(tool), "--emit-bytecode"]
    return subprocess.run(line, input=source.encode(), capture_output=True, check=True).stdout


@pytest.mark.parametrize("tool", ["mlir-opt-22", "mlir-opt-16", WHEEL])
def test_bytecode_is_read_with_no_other_program(tool, monkeypatch):
    data = bytecode(tool)
    monkeypatch.setenv("PATH", "")
    assert same_ir(read_source(data), MODULE)


def test_bytecode_is_read_by_its_own_release_and_from_standard_input():
    """The engine's redux has another attribute, so it cannot read this itself."""
    source = "func.func @f(%x: i32) -> i32 {\n%r = nvvm.redux.sync add %x, %x : i32 -> i32\nreturn %r : i32\n}"
    line = [sys.executable, "-m", "explorer", "opt", "-", "-p", ""]
    data = bytecode("mlir-opt-22", source)
    done = subprocess.run(line, input=data, capture_output=True, cwd=ROOT, check=True)
    assert same_ir(done.stdout.decode(), source)


def test_damaged_bytecode_is_refused_and_quotes_no_file(tmp_path):
    (secret := tmp_path / "secret").write_text("error: the password\n")
    data = bytecode("mlir-opt-22", f'func.func private @f() loc("{secret}":1:1)')
    assert str(secret) not in read_source(data)
    with pytest.raises(InputError, match=r"cannot read this bytecode of MLIR 22.*--mlir-opt"):
        read_source(data[:-9])


@pytest.fixture(scope="module")
def binary():
    program("mlir-translate-22")
    return stage(compiled(SAMPLES["coopmatrix_gemm_8"].source), "spv")


def test_a_binary_that_compile_made_opens_compiles_and_runs(binary, tmp_path):
    launch = read_launch(SAMPLES["coopmatrix_gemm_8"].source)
    again = compile_step(traced(read_source(binary)), launch=launch, device="auto")
    assert stage(again, "spv")[:4] == binary[:4]
    assert run_bundle(again.bundle).outputs[0].check.matches
    (file := tmp_path / "k.spv").write_bytes(binary)
    assert "spirv.KHR.CooperativeMatrixMulAdd" in command("opt", file).stdout


def test_the_other_byte_order_and_a_cut(binary):
    words = struct.unpack(f"<{len(binary) // 4}I", binary)
    assert read_source(struct.pack(f">{len(words)}I", *words)) == read_source(binary)
    with pytest.raises(InputError, match="cut short or damaged, at byte 100"):
        read_source(binary[:102])


def op(code, *operands):
    return [(len(operands) + 1) << 16 | code, *operands]


def shader(addition):
    """`1u + 1`, as a GLSL compiler writes it, on a line of the file `x`."""
    return spirv.written(
        [
            [0x07230203, 0x10000, 0, 12, 0],
            *(op(17, 1), op(14, 0, 1), op(7, 11, ord("x"))),
            *(op(19, 1), op(33, 2, 1), op(21, 3, 32, 0), op(21, 4, 32, 1)),
            *(op(43, 3, 5, 1), op(43, 4, 6, 1), op(54, 1, 7, 0, 2), op(248, 8), op(8, 11, 1, 1)),
            *(op(addition, 3, 9, 5, 6), op(253), op(56)),
        ]
    )


def test_mixed_signs_load_and_an_unknown_instruction_is_named(binary):
    assert "spirv.IAdd" in read_source(shader(128))
    with pytest.raises(InputError, match=r"cannot read this SPIR-V: .*opcode.*spirv-dis"):
        read_source(shader(6000))


def test_without_a_deserializer_the_message_says_how_to_get_one(binary, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(UsageError, match="apt install mlir-22-tools"):
        read_source(binary)
