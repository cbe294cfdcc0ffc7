"""Whole programs: host code, and its launches."""

import json
import subprocess

import numpy as np
import pytest

import explorer
from explorer.compile import programs
from explorer.engine.builtin import mlir
from explorer.engine.builtin.parse import parse
from explorer.evaluate.host.machine import Host
from explorer.evaluate.runner import Budget, World
from explorer.ir.read.generic import read_program
from tests.support import DATA, SAMPLES, command, compiled, need_lavapipe, program, shared

NUMBERS = "\n".join(f"%c{n} = arith.constant {n} : index" for n in (0, 1, 2, 8, 9, 128))
M = "memref<9xindex>"
SHOW = f"%u = memref.cast %m : {M} to memref<*xindex>\ncall @printMemrefInd(%u) : (memref<*xindex>) -> ()"


def main(body, outside="func.func private @printMemrefInd(memref<*xindex>)"):
    return f"func.func @main() {{\n{NUMBERS}\n{body}\nreturn\n}}\n{outside}\n"


def launched(inside):
    sizes = "blocks(%x0, %x1, %x2) in (%g0 = %c1, %g1 = %c1, %g2 = %c1) threads(%t, %t1, %t2) in (%s0 = %c128, %s1 = %c1, %s2 = %c1)"
    return main(f"gpu.launch {sizes} {{\n{inside}\ngpu.terminator\n}}")


def evaluated(source, seconds=20):
    """What it prints, and how many ops were run one iteration at a time."""
    with mlir.new_context(), mlir.ir.Location.unknown():
        top = read_program(programs.host_program(parse(source)))
    host = Host(world := World(), Budget(seconds, ""), None)
    host.call(top.body.ops[0], [])
    return "".join(world.printed), host.executed


def passes_filecheck(path, text):
    done = subprocess.run(
        [program("FileCheck-22"), path], input=text, text=True, capture_output=True
    )
    assert done.returncode == 0, done.stderr[:2000]


@pytest.mark.parametrize(
    ("name", "warning"),
    [
        ("TensorCore/wmma-matmul-f32", ""),
        # It prints shared memory before the copy, on purpose.
        ("sm90/tma_load_64x8_8x128_noswizzle", "uninitialized shared memory"),
        # In these two every thread runs mbarrier.init, with no barrier after it. A late warp's init
        # sets the phase and the counts anew, and so wipes out an arrival.
        ("sm90/tma_load_128x64_swizzle128b", "an uninitialized mbarrier, expect_tx is too low"),
        # It also reads the tile that all threads have stored, with no barrier between.
        ("sm90/gemm_f32_f16_f16_128x128x128", "a race, an uninitialized mbarrier"),
    ],
)
def test_upstreams_programs_print_what_they_check(name, warning):
    path = shared(f"upstream/llvm-21/Integration/GPU/CUDA/{name}.mlir")
    done = command("run", path, "--device", "cpu", "--json")
    found = json.loads(done.stdout)
    passes_filecheck(path, found["stdout"])
    titles = {said["message"].partition(":")[0] for said in found["warnings"]}
    assert (", ".join(sorted(titles)), done.returncode) == (warning, int(bool(warning)))
    assert (found["ran"], found["notes"], found["timing"]) == ("ptx", [], None)


@pytest.mark.parametrize(
    "path", [DATA / "kernels/cluster_multicast.mlir", "samples/host_program.mlir"]
)
def test_our_programs_through_a_bundle(path, tmp_path):
    assert command("compile", path, "--emit", "bundle", "-o", tmp_path / "b").returncode == 0
    done = command("run", tmp_path / "b", "--device", "cpu")
    passes_filecheck(path, done.stdout)
    assert done.stderr == ""


def test_a_frozen_bundle_of_format_2_runs():
    bundle = explorer.Bundle.from_bytes((DATA / "format2-program.bundle").read_bytes())
    result = explorer.run_bundle(bundle, "cpu")
    assert result.stdout.startswith("sum of squares: 85344\n")
    assert [(launch.line, launch.grid) for launch in result.launches] == [
        (20, (2, 1, 1)),
        (29, (1, 1, 1)),
    ]
    assert all(b".entry" in kernel.code for _, kernel in bundle.program.kernels)
    bundle = explorer.Bundle.from_bytes((DATA / "format2-tma_copy.bundle").read_bytes())
    assert explorer.run_bundle(bundle, "cpu").outputs[0].check.matches


def test_a_kernel_of_a_program_still_runs_alone():
    source = SAMPLES["host_program"].source
    bundle = compiled(source, launch=explorer.Launch(kernel="main_kernel")).bundle
    assert [output.name for output in explorer.run_bundle(bundle, "cpu").outputs] == ["device"]


VULKAN = """
module attributes {gpu.container_module, spirv.target_env = #spirv.target_env<#spirv.vce<v1.3, [Shader], [SPV_KHR_storage_buffer_storage_class]>, #spirv.resource_limits<>>} {
  gpu.module @m {
    gpu.func @scale(%x: memref<2x4xf32>, %by: f32, %row: index) kernel attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [2, 1, 1]>} {
      %i = gpu.global_id x
      %old = memref.load %x[%row, %i] : memref<2x4xf32>
      %new = arith.mulf %old, %by : f32
      memref.store %new, %x[%row, %i] : memref<2x4xf32>
      gpu.return
    }
  }
  func.func @main() {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %f = arith.constant 1.5 : f32
    %x = memref.alloc() : memref<2x4xf32>
    %open = memref.cast %x : memref<2x4xf32> to memref<?x?xf32>
    call @fillResource2DFloat(%open, %f) : (memref<?x?xf32>, f32) -> ()
    scf.for %i = %c0 to %c2 step %c1 {
      gpu.launch_func @m::@scale blocks in (%c2, %c1, %c1) threads in (%c2, %c1, %c1) args(%x : memref<2x4xf32>, %f : f32, %c1 : index)
    }
    %any = memref.cast %x : memref<2x4xf32> to memref<*xf32>
    call @printMemrefF32(%any) : (memref<*xf32>) -> ()
    return
  }
  func.func private @fillResource2DFloat(memref<?x?xf32>, f32)
  func.func private @printMemrefF32(memref<*xf32>)
}"""


@pytest.mark.parametrize("device", ["cpu", "vulkan"])
def test_a_program_for_vulkan_has_a_time_for_each_launch(device):
    if device == "vulkan":
        need_lavapipe()
    result = explorer.run_bundle(compiled(VULKAN).bundle, device)
    assert result.stdout.endswith(
        "data = \n[[1.5,   1.5,   1.5,   1.5], \n [3.375,   3.375,   3.375,   3.375]]\n"
    )
    assert [bool(launch.timing) for launch in result.launches] == [device == "vulkan"] * 2
    assert (result.reference and result.reference.verdict) == (
        "agrees" if device == "vulkan" else None
    )


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (f"%m = memref.alloc() : {M}\nscf.for %i = %c0 to %c128 step %c1 {{\nmemref.store %i, %m[%i] : {M} // here\n}}", "out of bounds: [9] in a memref of 9"),
        (f"%m = memref.alloc() : {M}\nmemref.dealloc %m : {M}\nmemref.store %c1, %m[%c1] : {M} // here", "is used after it was freed"),
        (f"%m = gpu.alloc () : {M}\nmemref.store %c1, %m[%c1] : {M} // here", "is on the device"),
        ("%m = memref.alloc(%c128) : memref<?x65536x65536xf32> // here\nmemref.dealloc %m : memref<?x65536x65536xf32>", "the limit is 1 GiB"),
        ("call @system(%c1) : (index) -> () // here", "@system is an external function"),
    ],
)  # fmt: skip
def test_a_fault_of_the_host_names_its_line(body, words):
    source = main(body, "func.func private @system(index)")
    with pytest.raises(explorer.InputError) as raised:
        explorer.run_bundle(compiled(source).bundle)
    assert words in raised.value.message
    assert "// here" in source.splitlines()[raised.value.line - 1]


def test_an_endless_loop_runs_out_of_budget():
    with pytest.raises(explorer.DeviceError, match="host code is over its budget"):
        evaluated(
            main(
                "%t = arith.constant true\nscf.while : () -> () {\nscf.condition(%t)\n} do { scf.yield }"
            ),
            0.1,
        )


@pytest.mark.parametrize(
    ("inside", "wanted"),
    [
        ("%j = arith.subi %i, %c1 : index\n%x = memref.load %m[%j] : M\n%y = arith.addi %x, %i : index\nmemref.store %y, %m[%i] : M", [0, 1, 3, 6, 10, 15, 21, 28, 36]),
        ("%j = arith.subi %i, %c1 : index\n%x = memref.load %m[%i] : M\nmemref.store %i, %m[%i] : M\nmemref.store %x, %m[%j] : M", [0, 0, 0, 0, 0, 0, 0, 0, 8]),
        ("%x = memref.load %m[%c0] : M\n%y = arith.addi %x, %i : index\nmemref.store %y, %m[%c0] : M", [36, 0, 0, 0, 0, 0, 0, 0, 0]),
        ("scf.for %j = %c0 to %i step %c1 {\n%x = memref.load %m[%j] : M\n%y = arith.addi %x, %c1 : index\nmemref.store %y, %m[%j] : M\n}", [8, 7, 6, 5, 4, 3, 2, 1, 0]),
        ("%s = scf.for %j = %c0 to %i step %c1 iter_args(%a = %c1) -> index {\n%b = arith.addi %a, %j : index\nscf.yield %b : index\n}\nmemref.store %s, %m[%i] : M", [0, 1, 2, 4, 7, 11, 16, 22, 29]),
        ("%s = scf.for %j = %c0 to %i step %c1 iter_args(%a = %c1) -> index {\n%b = arith.addi %a, %a : index\nscf.yield %b : index\n}\nmemref.store %s, %m[%i] : M", [0, 2, 4, 8, 16, 32, 64, 128, 256]),
        ("%j = arith.subi %i, %c1 : index\n%x = memref.load %m[%j] : M\n%k = arith.subi %i, %x : index\n%far = arith.muli %k, %c8 : index\n%at = arith.subi %far, %c8 : index\n%y = memref.load %m[%at] : M\nmemref.store %i, %m[%i] : M", list(range(9))),
    ],
    ids=["scan", "shift", "reduction", "triangle", "sum", "doubling", "in bounds only in order"],
)  # fmt: skip
def test_loops_give_what_they_give_in_order(inside, wanted):
    loop = f"%m = memref.alloc() : {M}\nscf.for %i = %c1 to %c9 step %c1 {{\n{inside.replace(': M', f': {M}')}\n}}\n{SHOW}"
    assert json.loads(evaluated(main(loop))[0].partition("data = ")[2]) == wanted


def test_a_product_in_loops_and_in_linalg_are_done_by_numpy():
    t = "memref<128x128xf32>"
    nest = "scf.for %i = %c0 to %c128 step %c1 {{\nscf.for %j = %c0 to %c128 step %c1 {{\n{}\n}}\n}}".format
    fill = f"%n = affine.apply affine_map<(i, j) -> ((i * 3 + j) mod 7)>(%i, %j)\n%w = arith.index_cast %n : index to i32\n%x = arith.sitofp %w : i32 to f32\nmemref.store %x, %a[%i, %j] : {t}"
    product = f"scf.for %k = %c0 to %c128 step %c1 {{\n%x = memref.load %a[%i, %k] : {t}\n%y = memref.load %a[%k, %j] : {t}\n%z = memref.load %b[%i, %j] : {t}\n%p = arith.mulf %x, %y : f32\n%s = arith.addf %z, %p : f32\nmemref.store %s, %b[%i, %j] : {t}\n}}"
    show = "\n".join(
        f"%v{m} = vector.load %{m}[%c9, %c2] : {t}, vector<3xf32>\nvector.print %v{m} : vector<3xf32>"
        for m in "bc"
    )
    body = "\n".join(
        [
            *(f"%{m} = memref.alloc() : {t}" for m in "abc"),
            nest(fill),
            nest(product),
            f"linalg.matmul ins(%a, %a : {t}, {t}) outs(%c : {t})",
            show,
        ]
    )
    printed, one_by_one = evaluated(main(body))
    a = (np.arange(128)[:, None] * 3 + np.arange(128)) % 7
    assert printed == 2 * "( {}, {}, {} )\n".format(*(a @ a)[9, 2:5])
    assert one_by_one < 100


def test_shuffles_and_a_reduction_by_a_region():
    inside = """%w = arith.index_cast %t : index to i32
%all = arith.constant -1 : i32
%three = arith.constant 3 : i32
%last = arith.constant 31 : i32
%a = nvvm.shfl.sync idx %all, %w, %three, %last : i32 -> i32
%b = nvvm.shfl.sync down %all, %w, %three, %last : i32 -> i32
%c = gpu.all_reduce %w uniform {
^bb(%x: i32, %y: i32):
  %z = arith.addi %x, %y : i32
  "gpu.yield"(%z) : (i32) -> ()
} : (i32) -> i32
gpu.printf "%d %d %d\\n", %a, %b, %c : i32, i32, i32"""
    lines = explorer.run_bundle(
        compiled(launched(inside), device="cpu").bundle, "cpu"
    ).stdout.splitlines()
    assert [lines[n] for n in (0, 30, 32)] == ["3 3 8128", "3 30 8128", "35 35 8128"]


def test_what_was_printed_before_a_fault_is_kept():
    inside = '%ok = arith.cmpi ult, %t, %c9 : index\nscf.if %ok {\ngpu.printf "."\n}\ncf.assert %ok, "too far"'
    done = command("run", "-", "--device", "cpu", text=launched(inside))
    assert (done.returncode, done.stdout) == (1, "." * 9)
    assert "an assertion fails: too far (cf.assert, thread (9, 0, 0)" in done.stderr


def test_narrow_integers_reach_a_shader_that_lacks_them():
    need_lavapipe()
    source = (
        VULKAN.replace("f32", "i8")
        .replace("mulf", "muli")
        .replace("1.5", "3")
        .replace("%by: i8, ", "")
        .replace("%f : i8, ", "")
    )
    source = (
        source.replace("%old, %by", "%old, %old")
        .replace("2DFloat", "2DInt8")
        .replace("MemrefF32", "MemrefI8")
    )
    assert explorer.run_bundle(compiled(source).bundle, "vulkan").stdout.endswith(
        "[81,   81,   81,   81]]\n"
    )


def test_a_warp_that_multiplies_f16_rounds_once():
    t = "memref<8x8xf16>"
    inside = f"linalg.matmul ins(%a, %a : {t}, {t}) outs(%c : {t})"
    fill = f"%x = arith.constant 1.7 : f16\n%a = gpu.alloc host_shared () : {t}\n%c = gpu.alloc host_shared () : {t}\nlinalg.fill ins(%x : f16) outs(%a : {t})\n"
    source = (
        launched(inside)
        .replace("gpu.launch", fill + "gpu.launch")
        .replace("return", f"%r = memref.load %c[%c1, %c2] : {t}\nvector.print %r : f16\nreturn")
    )
    printed = explorer.run_bundle(compiled(source, device="cpu").bundle, "cpu").stdout
    assert printed == f"{np.float16(8 * float(np.float16(1.7)) ** 2):g}\n"


def test_two_programs_are_compared_by_what_they_print():
    need_lavapipe()
    first, other = (compiled(text).bundle for text in (VULKAN, VULKAN.replace("mulf", "addf")))
    same = explorer.compare_bundles(first, first, "vulkan")
    assert (same.verdict, same.outputs_agree) == ("same code", True)
    assert "summed over 2 launches" in same.after.timing.method
    changed = explorer.compare_bundles(first, other, "cpu")
    assert (changed.verdict, changed.outputs_agree) == ("unknown", False)
