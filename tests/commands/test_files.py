"""No command destroys an input, leaves a stump, or lets a pipe change its status."""

import os
import resource
import shlex
import subprocess
import sys

import numpy as np
import pytest

from tests.support import ROOT, SAMPLES, command

KERNEL = """// launch: grid=1 block=4
// expect: b = a + 1
gpu.module @m {
  gpu.func @k(%a: memref<4xi32>, %b: memref<4xi32>) kernel {
    %i = gpu.thread_id x
    %one = arith.constant 1 : i32
    %x = memref.load %a[%i] : memref<4xi32>
    %y = arith.addi %x, %one : i32
    memref.store %y, %b[%i] : memref<4xi32>
    gpu.return
  }
}
"""
PROGRAM = shlex.join([sys.executable, "-m", "explorer"])


@pytest.fixture
def kernel(tmp_path):
    (path := tmp_path / "k.mlir").write_text(KERNEL)
    return path


def shell(line, **options):
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", f"{PROGRAM} {line}"],
        capture_output=True,
        text=True,
        cwd=ROOT,
        **options,
    )
    assert "Traceback" not in done.stderr
    assert "Exception ignored" not in done.stderr
    return done


@pytest.mark.parametrize(
    "words",
    [
        "opt -o",
        "opt --split-input-file -o",
        "compile --emit ptx -o",
        "export --to html -o",
        "graph -o",
        "run --device cpu --csv",
    ],
)
@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_an_output_may_not_be_the_input(kernel, words, link):
    output = kernel.with_name("other.svg") if link else kernel
    if link:
        link(kernel, output)
    name, *flags = words.split()
    done = command(name, kernel, *flags, output)
    assert (done.returncode, done.stdout, kernel.read_text()) == (2, "", KERNEL)
    assert f"{output} is " in done.stderr
    assert str(kernel) in done.stderr


def test_nor_any_other_file_that_is_read(kernel):
    other = kernel.with_name("other.npy")
    other.write_text("precious")
    for flags in (["--rules", other], ["--against", other], ["--arg", f"a={other}"]):
        done = command("run", kernel, *flags, "--csv", other)
        assert (done.returncode, other.read_text()) == (2, "precious")
        assert f"{other} is an input" in done.stderr
    done = shell(f"opt - -o {kernel} < {kernel}")
    assert (done.returncode, kernel.read_text()) == (2, KERNEL)
    assert "is standard input" in done.stderr


def test_save_spares_an_input_in_its_folder(kernel):
    folder = kernel.parent
    for name in "ab":
        np.save(folder / f"{name}.npy", np.arange(4))
    run = "run", kernel, "--device", "cpu", "--save", folder, "--arg"
    done = command(*run, f"b={folder / 'b.npy'}")
    assert (done.returncode, np.load(folder / "b.npy").tolist()) == (2, [0, 1, 2, 3])
    assert "b.npy is an input" in done.stderr
    assert command(*run, f"a={folder / 'a.npy'}").returncode == 0  # only b is saved
    assert np.load(folder / "b.npy").tolist() == [1, 2, 3, 4]


def test_a_result_that_lacks_a_case_replaces_no_file(kernel):
    done = command("opt", "-", "--split-input-file", "-o", kernel, text=f"{KERNEL}// -----\nno")
    assert (done.returncode, kernel.read_text()) == (1, KERNEL)


def test_a_failed_write_leaves_the_old_file(kernel):
    done = shell(
        f"export samples/fast_math.mlir --to html -o {kernel}",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**16, 2**16)),
    )
    assert (done.returncode, kernel.read_text()) == (2, KERNEL)
    assert f"cannot write {kernel}: File too large" in done.stderr
    assert list(kernel.parent.iterdir()) == [kernel]


def test_a_write_follows_a_link_and_keeps_the_mode(kernel):
    kernel.chmod(0o640)
    (link := kernel.with_name("link")).symlink_to(kernel)
    assert command("opt", "samples/fast_math.mlir", "-o", link).returncode == 0
    assert (link.is_symlink(), kernel.stat().st_mode & 0o777) == (True, 0o640)
    assert kernel.read_text() == command("opt", "samples/fast_math.mlir").stdout


def test_standard_output_by_name_adds_to_a_file(kernel):
    assert shell(f"opt samples/fast_math.mlir -o /dev/stdout >> {kernel}").returncode == 0
    assert kernel.read_text() == KERNEL + command("opt", "samples/fast_math.mlir").stdout


@pytest.mark.parametrize("pipe", ["| true", "2>&1 | true", ">&-"])
def test_a_closed_pipe_keeps_the_verdict(pipe):
    text = f"{KERNEL}// -----\n{SAMPLES['wrong_carry'].source}"
    assert shell(f"check - --split-input-file {pipe}", input=text).returncode == 1


def test_a_closed_pipe_still_saves(kernel):
    assert shell(f"run {kernel} --device cpu --save {kernel.parent} | true").returncode == 0
    assert np.load(kernel.with_name("b.npy")).shape == (4,)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("words", ["opt samples/fast_math.mlir", "opt --help"])
def test_a_full_disk_is_a_message(words):
    done = shell(f"{words} > /dev/full")
    assert done.returncode == 2
    assert "cannot write to standard output: No space left" in done.stderr
