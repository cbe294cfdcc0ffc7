import json
import os

import numpy as np
import pytest

from tests.support import DATA, command, function, need_lavapipe

FOLDS = function(
    "%x: i32", "  %z = spirv.Constant 0 : i32\n  %a = spirv.IAdd %x, %z : i32\n  return %a : i32"
)
SCALAR = "samples/spirv_scalar_folds.mlir"


def test_opt():
    done = command("opt", "-", text=FOLDS, timeout=120)  # a real process, with real streams
    assert (done.returncode, done.stderr) == (0, "")
    assert (
        done.stdout
        == "module {\n  func.func @f(%arg0: i32) -> i32 {\n    return %arg0 : i32\n  }\n}\n"
    )
    assert "spirv.IAdd" in command("opt", "-", "-p", "", text=FOLDS).stdout


def test_trace():
    lines = command("trace", "-", "-p", "canonicalize,cse", text=FOLDS).stdout.splitlines()
    assert lines[:2] == [
        "step 1  canonicalize  fold  spirv.IAdd",
        "spirv.IAdd: x + 0 -> x, so %a is %x; %z goes with it",
    ]
    assert "+    return %x : i32" in lines
    assert lines[-2].startswith("== cse: changed nothing")


def test_trace_as_json_has_a_line_for_each_case():
    crash = (DATA / "umod-chain-zero-divisor.mlir").read_text()
    done = command(
        "trace",
        "-",
        "--json",
        "--split-input-file",
        text=f"{FOLDS}// -----\noops\n// -----\n{FOLDS}{crash}",
        timeout=120,  # a real process: nothing of the crash may reach its streams
    )
    good, bad, crashed = map(json.loads, done.stdout.splitlines())
    assert (good["format"], "error" in good, "%a = spirv.IAdd" in good["input"]) == (1, False, True)
    assert good["steps"][0].keys() >= {"pass", "kind", "rule", "summary", "ir"}
    assert (bad["format"], bad["line"]) == (1, 7)
    assert "spirv.UMod" in crashed["error"]
    assert len(crashed["steps"]) == 1
    assert done.stderr.startswith("<stdin>:7:1: error: ")
    assert done.returncode == 3


def test_graph(tmp_path):
    for name, start in (("g.svg", "<?xml"), ("g.dot", "digraph")):
        assert command("graph", "-", "--step", 1, "-o", tmp_path / name, text=FOLDS).returncode == 0
        text = (tmp_path / name).read_text()
        assert text.startswith(start)
        assert "spirv.IAdd" in text


def test_compile(tmp_path):
    assert (
        ".target sm_90a"
        in command("compile", "samples/mma_sync.mlir", "--emit", "ptx", "--arch", "sm_90a").stdout
    )
    assert command("compile", SCALAR, "--emit", "spv", "-o", tmp_path / "k.spv").returncode == 0
    assert (tmp_path / "k.spv").read_bytes()[:4] == b"\x03\x02\x23\x07"


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["opt", "no/such.mlir"], 1, "cannot read"),
        (["opt", "/dev/zero"], 1, "limit of 5 MB"),
        (["opt", SCALAR, "-p", "int-range-optimizations"], 2, "there is no pass"),
        (["optimise", SCALAR], 2, "invalid choice"),
        (["graph", SCALAR, "-o", "g.png"], 2, ".svg or .dot"),
        (["graph", SCALAR, "--step", "99", "-o", "g.svg"], 2, "no step 99"),
        (["compile", SCALAR, "--emit", "ptx"], 1, "it has no ptx"),
        (["compile", SCALAR, "--emit", "spv", "-o", "no/such/k.spv"], 2, "cannot write"),
        (["run", SCALAR, "--arg", "typo=1"], 2, "no parameter 'typo'"),
        (["run", SCALAR, "--device", "cuda"], 3, "runs on vulkan"),
        (["no/such.mlir"], 1, "cannot read"),
    ],
)
def test_exit_statuses(words, status, message):
    done = command(*words)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr


def test_a_bundle_runs_with_only_numpy_and_the_binding(tmp_path):
    need_lavapipe()
    np.save(tmp_path / "src.npy", np.full(64, 2))
    flags = ["--grid", 1, "--arg", f"src={tmp_path}/src.npy", "--arg", "dst=zeros:64"]
    assert (
        command("compile", SCALAR, "--emit", "bundle", "-o", tmp_path / "b", *flags).returncode == 0
    )
    for package in ("iree", "numba_cuda_mlir", "streamlit", "pandas", "graphviz", "pygraphviz"):
        (tmp_path / f"{package}.py").write_text("raise ImportError")
    bare = {**os.environ, "PYTHONPATH": str(tmp_path)}
    done = command("run", tmp_path / "b", "--json", "--arg", "bias=1", "--save", tmp_path, env=bare)
    result = json.loads(done.stdout)
    assert (
        result["outputs"]["dst"]["values"] == np.load(tmp_path / "dst.npy").tolist() == [141] * 64
    )
    assert (result["outputs"]["dst"]["matches"], result["stdout"]) == (True, "")
    assert result["timing"]["median_us"] > 0


def test_a_wrong_result_is_status_1():
    need_lavapipe()
    done = command("run", SCALAR, "--grid", 63)
    assert done.returncode == 1
    assert "64 values differ from NumPy's" in done.stdout


def test_with_no_device_there_is_no_time():
    done = command(
        "run",
        SCALAR,
        "--json",
        "--device",
        "vulkan",
        env={**os.environ, "VK_DRIVER_FILES": "/nonexistent"},
    )
    assert done.returncode == 3
    assert "timing" not in json.loads(done.stdout)


def test_doctor():
    done = command("doctor", env={**os.environ, "VK_DRIVER_FILES": "/nonexistent"})
    rows = {line.split()[1]: line for line in done.stdout.splitlines()}
    assert done.returncode == 0
    assert rows["engine"].startswith("ok")
    assert rows["vulkan"].startswith("missing")
