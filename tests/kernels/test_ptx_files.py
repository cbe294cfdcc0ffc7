"""A file of PTX as a bundle, and pointers, whose arguments say what they point at."""

import io
from dataclasses import replace

import numpy as np
import pytest

from explorer import Argument, Bundle, InputError, Launch, ptx_bundle, read_launch
from explorer.hardware.tensor_map import TensorMap
from explorer.intake.ptx import holds_ptx
from explorer.kernels.launch_comments import format_launch
from explorer.run.data import make_inputs
from tests.support import DATA, SAMPLES, command, compiled, shared, stage

KERNEL = """.version 8.3
.target sm_90a
.address_size 64
.visible .entry k(.param .u64 .ptr .global .align 1 A, .param .u64 B, .param .u32 n,
    .param .f32 x, .param .align 64 .b8 map[128])
.maxntid 64, 2 .reqnctapercluster 2
{ ret; }
"""


def kinds(bundle):
    return {each.name: (each.kind, each.element) for each in bundle.kernel.parameters}


def test_arguments_say_what_the_pointers_are():
    comments = "// arg %A: ramp 2x3xf16\n// arg %n: -1\n// arg %x: 0.5\n"
    bundle = ptx_bundle(comments + KERNEL)
    assert kinds(bundle) == {
        "A": ("pointer", "f16"),
        "B": ("scalar", "i64"),
        "n": ("scalar", "i32"),
        "x": ("scalar", "f32"),
        "map": ("scalar", "i8"),
    }
    values = [array.tolist() for array in make_inputs(bundle)]
    assert values == [[[0, 1, 2], [3, 4, 5]], 0, -1, 0.5, [0] * 128]
    launch = bundle.launch
    assert (launch.grid, launch.block, launch.cluster) == ((2, 1, 1), (64, 2, 1), (2, 1, 1))
    assert (bundle.code.decode(), bundle.arch, bundle.ir) == (comments + KERNEL, "sm_90a", "")
    assert bundle.lines == tuple(range(1, 12))
    assert Bundle.from_bytes(bundle.to_bytes()) == bundle


@pytest.mark.parametrize(("name", "by_value"), [("A", False), ("map", True)])
def test_an_argument_states_a_tensor_map(name, by_value):
    source = f"// arg %{name}: random 128x64xf16 box=64x64 swizzle=128 oob=nan\n{KERNEL}"
    bundle = ptx_bundle(source)
    (parameter,) = (each for each in bundle.kernel.parameters if each.kind == "tensor_map")
    assert parameter.tensor_map == TensorMap((64, 64), "swizzle_128b", "none", "nan", "none")
    assert (parameter.name, bundle.kernel.maps_by_value) == (name, by_value)
    assert read_launch("\n".join(format_launch(bundle.launch))) == bundle.launch
    assert Bundle.from_bytes(bundle.to_bytes()) == bundle


def test_a_file_gives_a_pointer_its_type():
    np.save(data := io.BytesIO(), values := np.arange(6, dtype="u2").reshape(3, 2))
    bundle = ptx_bundle(KERNEL, Launch(arguments=(Argument("B", "file", npy=data.getvalue()),)))
    assert make_inputs(bundle)[1].tobytes() == values.tobytes()


@pytest.mark.parametrize(
    ("comments", "line", "words"),
    [
        ("// arg %A: random", 1, "shape that ends in its element type"),
        ("\n// arg %A: random 4x4", 2, "shape that ends in its element type"),
        ("// arg %C: random 4xf32", 1, "no parameter 'C'"),
        ("// arg %A: random 64x64xf16 box=64", 1, "2 sizes, and its box has 1"),
        ("// arg %A: random 64xf16 box=64 swizzle=48", 1, "none, 32, 64 or 128"),
        ("// arg %A: random 64xf16 swizzle=32", 1, "needs its box"),
        ("// arg %A: random 64xf16 bx=32", 1, "no setting of a tensor map"),
        ("// arg %n: random 64xf16 box=64", 1, "takes no box"),
        ("// arg %A: ramp 8xf32 box=8\n// arg %map: ramp 8xf32 box=8", 2, "all by pointer"),
        ("// launch: block=256", 5, "may have 128 threads, not 256"),
        ("// launch: cluster=4", 5, "its cluster must be 2x1x1, not 4x1x1"),
        ("// launch: kernel=other", None, "there is k"),
    ],
)
def test_a_bad_launch_is_refused_with_its_line(comments, line, words):
    with pytest.raises(InputError, match=words) as caught:
        ptx_bundle(f"{comments}\n{KERNEL}")
    assert caught.value.line == line


def test_ptx_is_known_by_its_content():
    fenced = f"Try this:\n```ptx\n{KERNEL}```\n"
    assert holds_ptx(fenced)
    assert ptx_bundle(fenced).code.split(b"\n")[2] == b".version 8.3"
    assert not holds_ptx("/* C */ int main();")
    assert not any(holds_ptx(sample.source) for sample in SAMPLES.values())
    with pytest.raises(InputError, match="no kernel to run"):
        ptx_bundle(KERNEL.partition(".visible")[0])


def test_another_compilers_files_become_bundles():
    for path in shared("ptx").glob("*.ptx"):
        bundle = ptx_bundle(path.read_text())
        arrays = [each.is_array for each in bundle.kernel.parameters]
        assert sum(arrays) == path.read_text().count("// arg")
        assert [array.tolist() for array in make_inputs(bundle)[-2:]] == [0, 0]


def test_the_command_makes_a_bundle_and_sass_of_ptx(tmp_path):
    flags = "--arg", "A=zeros:4x4xi32", "--grid", "4", "-o", tmp_path / "k.bundle"
    assert command("compile", "-", "--emit", "bundle", *flags, text=KERNEL).stderr == ""
    bundle = Bundle.from_bytes((tmp_path / "k.bundle").read_bytes())
    assert (kinds(bundle)["A"], bundle.launch.grid) == (("pointer", "i32"), (4, 1, 1))
    assert "EXIT" in command("compile", "-", "--emit", "sass", text=KERNEL).stdout
    assert command("run", "-", "--step", "1", text=KERNEL).returncode == 2
    cut = command("run", "-", text=KERNEL[:-4])
    assert (cut.returncode, cut.stderr[:10]) == (1, "<stdin>:7:")


BODY = """{
  %t = nvvm.read.ptx.sreg.tid.x : i32
  %at = llvm.getelementptr %out[%t] : (!llvm.ptr, i32) -> !llvm.ptr, i32
  llvm.store %t, %at : i32, !llvm.ptr
  RETURN
}"""
RAW = {
    "gpu.func": "gpu.module @m { gpu.func @k(%out: !llvm.ptr, %spare: !llvm.ptr<1>) kernel attributes "
    "{known_block_size = array<i32: 8, 1, 1>, known_cluster_size = array<i32: 2, 1, 1>} "
    + BODY.replace("RETURN", "gpu.return")
    + "}",
    "llvm.func": "llvm.func @k(%out: !llvm.ptr, %spare: !llvm.ptr<1>) attributes {nvvm.kernel, "
    "nvvm.reqntid = array<i32: 8>, nvvm.cluster_dim = array<i32: 2>} "
    + BODY.replace("RETURN", "llvm.return"),
}
RAW["in a gpu.module"] = f"gpu.module @m {{ {RAW['llvm.func']} }}"


@pytest.mark.parametrize("form", RAW)
def test_a_kernel_in_mlir_takes_pointers_too(form):
    result = compiled(f"// arg %out: zeros 8xi32\n{RAW[form]}")
    bundle = result.bundle
    assert kinds(bundle) == {"out": ("pointer", "i32"), "spare": ("scalar", "i64")}
    assert (bundle.launch.block, bundle.launch.cluster) == ((8, 1, 1), (2, 1, 1))
    assert (bundle.arch, stage(result, "ptx").count(".param .u64")) == ("sm_90a", 2)
    assert 5 in bundle.lines


def test_a_bundle_of_format_4_opens():
    bundle = Bundle.from_bytes((DATA / "format4-ptx.bundle").read_bytes())
    assert bundle.is_ptx_file
    assert (bundle.launch.cluster, kinds(bundle)["B"]) == ((2, 1, 1), ("pointer", "f32"))
    assert bundle.kernel.parameters[0].tensor_map.box == (8, 16)
    with pytest.raises(InputError, match="damaged"):
        Bundle.from_bytes(replace(bundle, lines=(1, 2)).to_bytes())
