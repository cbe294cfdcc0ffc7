"""What `run` says of the code that ran, of its hazards and of its counters."""

import json
import re
from dataclasses import replace

import pytest

from explorer.commands import running
from explorer.run.result import Device
from tests.support import ROOT, SAMPLES, command, compiled, stage

PLAIN, SWIZZLED = "samples/transpose.mlir", "samples/transpose_swizzled.mlir"
RACE = (ROOT / "lessons/race.mlir").read_text()
MANUAL = (ROOT / "docs/ptx.md").read_text()
TIMES = re.findall(r"(?s)```ptx\n(.*?)```", MANUAL)[0]
WARPS = 64 * 64 // 32


def on_cpu(*words, text=None):
    return command("run", *words, "--device", "cpu", text=text)


def line_with(words, source):
    return next(at for at, text in enumerate(source.split("\n"), 1) if words in text)


LOAD = line_with("%w = ", SAMPLES["transpose"].source)


def test_json_has_counters_unasked():
    fields = json.loads(on_cpu(PLAIN, "--json").stdout)
    (load,) = (each for each in fields["counters"] if each["line"] == LOAD)
    assert (fields["ran"], fields["warnings"]) == ("ptx", [])
    assert (load["shared_wavefronts"], load["shared_ideal"]) == (32 * WARPS, WARPS)
    assert sum(each["global_sectors"] for each in fields["counters"]) == 2 * 64 * 64 * 4 // 32
    assert [key for key in load if f"`{key}`" not in MANUAL] == []


def test_the_worst_line_comes_first_as_the_manual_shows():
    done = on_cpu(PLAIN, "--counters")
    assert (done.returncode, done.stderr) == (0, "")
    assert "ran     the PTX" in done.stdout
    head, worst, *_ = done.stdout.partition("\ncounters of")[2].split("\n")[1:]
    assert re.match(rf"{LOAD} .* 4,096 \(ideal 128\) +%w = memref.load %tile", worst)
    assert "takes 32 wavefronts, where 1 would do" in done.stdout
    assert f"{head}\n{worst}\n" in MANUAL


def test_two_files_are_compared_by_their_lines():
    done = on_cpu(SWIZZLED, "--against", PLAIN)
    assert done.returncode == 0
    assert re.search(r"Shared wavefronts +4,224 \(ideal 256\) +256\n", done.stdout)
    assert re.search(rf"Source\n{LOAD} -> {LOAD + 1} .* 4,096 -> 128 +%w = ", done.stdout)
    found = json.loads(on_cpu(SWIZZLED, "--against", PLAIN, "--json").stdout)["comparison"]
    first = found["counters"]["lines"][0]
    assert [first[side]["shared_wavefronts"] for side in ("before", "after")] == [4096, 128]
    assert found["counters"]["after"]["shared_wavefronts"] == 256


def test_two_steps_with_one_code_have_the_same_totals():
    found = json.loads(on_cpu(PLAIN, "--against", "0", "--json").stdout)["comparison"]
    assert found["same_code"] == "PTX"
    assert found["counters"]["before"] == found["counters"]["after"]


def test_a_race_fails_the_run_and_leaves_the_outputs():
    lines = {line_with("store %v", RACE), line_with("%w = ", RACE)}
    done = on_cpu("-", text=RACE)
    assert done.returncode == 1
    assert "matches NumPy's a.T" in done.stdout
    warning, note, error = done.stderr.splitlines()
    assert {int(said.split(":")[1]) for said in (warning, note)} == lines
    assert warning.endswith("[race]")
    assert error == "<stdin>: error: the run found a hazard (race)"
    (race,) = json.loads(on_cpu("-", "--json", text=RACE).stdout)["warnings"]
    assert (race["kind"], {race["line"], race["other_line"]}) == ("race", lines)


def test_a_hazard_before_is_said_of_its_own_file():
    mended = RACE.replace("// end of the lap", "gpu.barrier")
    done = on_cpu("-", "--against", "lessons/race.mlir", text=mended)
    assert (done.returncode, done.stderr.partition(":")[0]) == (1, "lessons/race.mlir")
    assert done.stderr.endswith("a hazard (race) before\n")


def test_a_wrong_lowering_is_an_error(tmp_path):
    bundle = compiled(SAMPLES["transpose_swizzled"].source).bundle
    assert bundle.code.count(b"st.global.b32") == 1
    wrong = re.sub(rb"(st.global.b32.*), %r\d+;", rb"\1, 0;", bundle.code)
    (file := tmp_path / "k.bundle").write_bytes(replace(bundle, code=wrong).to_bytes())
    done = on_cpu(file)
    assert done.returncode == 1
    assert re.search(r":\d+:1: error: .* \[lowering\]\n", done.stderr)


def test_without_ptx_the_ir_runs_and_has_no_counters():
    done = on_cpu("samples/fold_iadd.mlir", "--counters")
    assert "ran     the IR" in done.stdout
    assert "counters: none, as they are counted on PTX, and this is a SPIR-V kernel" in done.stdout
    fields = json.loads(on_cpu("samples/fold_iadd.mlir", "--json").stdout)
    assert (fields["ran"], fields["counters"]) == ("ir", [])


def test_after_a_gpu_the_cpu_counts(monkeypatch):
    real, asked = running.run_bundle, []

    def run_bundle(bundle, device, progress):
        asked.append(device)
        result = real(bundle, "cpu")
        gpu = replace(result, device=Device("cuda", "A card", True), counters=())
        return result if device == "cpu" else gpu

    monkeypatch.setattr(running, "run_bundle", run_bundle)
    done = command("run", "-", "--device", "cuda", "--counters", text=TIMES)
    assert asked == ["cuda", "cpu"]
    assert re.search(r"device  A card.*\nall +\d+ +16\n", done.stdout, re.S)


@pytest.mark.parametrize("as_bundle", [False, True])
def test_the_manuals_ptx_runs(as_bundle, tmp_path):
    (file := tmp_path / "times").write_text(TIMES)
    if as_bundle:
        command("compile", "-", "--emit", "bundle", "-o", file, text=TIMES)
    done = on_cpu(file, "--counters", "--arg", "scale=-2")
    assert (done.returncode, done.stderr) == (0, "")
    assert "matches NumPy's scale * x" in done.stdout
    assert re.search(r"counters of .* 8 +st.f32 \[%rd2\], %f1;", done.stdout, re.S)


def test_a_flag_gives_data_to_a_bundles_null_pointer(tmp_path):
    bare = TIMES.replace("// arg %x: random 64xf32", "")
    command("compile", "-", "--emit", "bundle", "-o", file := tmp_path / "k.bundle", text=bare)
    fields = json.loads(on_cpu(file, "--arg", "x=ramp:64xf32", "--json").stdout)
    assert fields["outputs"]["y"]["values"] == list(range(0, 192, 3))


@pytest.mark.parametrize("name", ["opt", "trace", "lint"])
def test_commands_for_mlir_say_what_takes_ptx(name):
    done = command(name, "-", text=TIMES)
    assert done.returncode == 1
    assert "this is PTX" in done.stderr


def test_two_files_of_ptx_are_compared(tmp_path):
    (other := tmp_path / "other.ptx").write_text(TIMES.replace("mul.f32", "add.f32"))
    done = on_cpu("-", "--against", other, text=TIMES)
    assert done.returncode == 1
    assert "y differs in 64 values" in done.stdout


def test_a_null_pointer_is_a_fault_on_its_line():
    done = on_cpu("-", "--arg", "x=0", text=TIMES.replace("// arg %x: random 64xf32", ""))
    assert done.returncode == 1
    assert done.stderr.startswith(f"<stdin>:{line_with('ld.f32', TIMES)}:1: error:")


def test_our_own_ptx_runs_by_the_names_of_its_parameters():
    source = (ROOT / "lessons/bank-conflicts.mlir").read_text().replace("@transpose", "@t")
    comments = re.findall(r"(?s)```ptx\n(.*?)```", MANUAL)[1]
    done = on_cpu("-", text=comments + stage(compiled(source), "ptx"))
    assert (done.returncode, done.stderr) == (0, "")
    assert "matches NumPy's t_param_1.T" in done.stdout


def test_raw_ops_run_on_a_pointer():
    source = """// arg %out: zeros 8xi32
    llvm.func @k(%out: !llvm.ptr) attributes {nvvm.kernel, nvvm.reqntid = array<i32: 8>} {
      %t = nvvm.read.ptx.sreg.tid.x : i32
      %square = llvm.inline_asm "mul.lo.s32 $0, $1, $1;", "=r,r" %t : (i32) -> i32
      %at = llvm.getelementptr %out[%t] : (!llvm.ptr, i32) -> !llvm.ptr, i32
      llvm.store %square, %at : i32, !llvm.ptr
      llvm.return
    }"""
    fields = json.loads(on_cpu("-", "--json", text=source).stdout)
    assert fields["outputs"]["out"]["values"] == [n * n for n in range(8)]
