from dataclasses import replace

import pytest

from explorer import Argument, Bundle, InputError, Launch, read_launch, run_passes
from explorer.kernels.kernel import Kernel, Parameter
from explorer.kernels.launch import completed
from explorer.kernels.launch_comments import format_launch, with_launch
from tests.support import DATA, SAMPLES, command, compiled, traced


def test_comments_are_read():
    source = "// launch: grid = 4, 2 block=64 shared=1024\r\n  // arg %a: ramp 8x4\n// arg @n: -0x10\n// expect: %a = a * n\n"
    assert read_launch(source) == Launch(
        grid=(4, 2, 1),
        block=(64, 1, 1),
        shared=1024,
        arguments=(Argument("a", "ramp", (8, 4)), Argument("n", "value", (), -16)),
        expectations=(("a", "a * n"),),
    )


def test_prose_is_no_launch():
    prose = "// arg %a: the input\n// expect: nothing\n// Launch: two kernels\n// launch kernel 2\n"
    assert read_launch(prose + "// // launch: grid=2\n//// launch: grid=2") == Launch()
    assert read_launch("// Launch latency=5us\n// Expect: x = 0 after folding") == Launch()
    assert read_launch("// launch:\n// expected-error {{a = b}}\n// argument 1: dead") == Launch()
    assert read_launch("// expect: sum = 3\nfunc.func @main() {") == Launch()


COMMENTS = """// launch: grid=2x2 block=4
// arg %a: ramp 4x4
// arg %n: -3
// expect: b = a - n
"""
KERNEL = """gpu.module @m {
  gpu.func @k(%a: memref<?x?xi32>, %b: memref<4x4xi32>, %n: i32) kernel attributes {note = "a"} {
    %less = arith.constant -1 : i32
    %i = "gpu.thread_id"() <{dimension = #gpu<dim x>}> : () -> index
    memref.store %less, %b[%i, %i] : memref<4x4xi32>
    gpu.return
  }
}
"""
SOURCE = COMMENTS + KERNEL


def each_line(form, text=SOURCE):
    return "".join(form.format(n, line) + "\n" for n, line in enumerate(text.splitlines(), 1))


PASTES = {
    "mail": each_line("> {1}"),
    "mail with its head": "On Monday, the list wrote:\n" + each_line(">> {1}"),
    "typed above a mail": COMMENTS + each_line("> {1}", KERNEL),
    "colours": each_line("\x1b[1;32m{1}\x1b(B\x1b[m"),
    "zero-width spaces": SOURCE.replace("ar", "a\u200br").replace("//", "\u200b//"),
    "another block": f"```mlir\n{SOURCE}```\nSay:\n```text\n// arg %n: 9\n```\n",
    "typed above a block": f"{COMMENTS}Look:\n```mlir\n{KERNEL}```",
    "equals sign": SOURCE.replace("%n: -3", "%n = -3"),
    "no colons": SOURCE.replace("launch:", "launch").replace("expect:", "expect").replace("%a: r", "%a r"),
    "capitals": SOURCE.replace("launch", "Launch").replace("arg", "ARG").replace("expect", "Expect").replace("ramp", "Ramp"),
    "commas and colons": SOURCE.replace("grid=2x2 block=4", "grid: 2,2, block: 4"),
    "other endings": SOURCE.replace("arg %", "args %").replace("expect", "expected"),
    "three slashes": SOURCE.replace("//", "///"),
    "tabs": COMMENTS.replace(" ", "\t") + KERNEL,
    "notes": each_line("{1}  // as it should be", COMMENTS) + KERNEL,
    "notes after a hash": each_line("{1} # note", COMMENTS) + KERNEL,
    "after code": SOURCE.replace("// expect: b = a - n\n", "").replace("gpu.return", "gpu.return // expect: b = a - n"),
    "sigils": SOURCE.replace("b = a - n", "%b == %a - %n"),
    "spaced sizes": SOURCE.replace("2x2", "2 x 2").replace("ramp 4x4", "ramp 4 \u00d7 4"),
    "a new file's diff": "--- /dev/null\n+++ b/k.mlir\n@@ -0,0 +1,12 @@\n" + each_line("+{1}"),
    "added lines": each_line(" {1}").replace(" // arg", "+// arg").replace("     memref", "+    memref"),
    "removed lines": each_line("-{1}"),
    "cat -n": each_line("{0:6}\t{1}"),
    "grep -n": each_line("{0}:{1}"),
    "a gutter": each_line("{0:3} | {1}"),
    "a word processor": SOURCE.replace("-", "\u2013").replace('"a"', "\u201ca\u201d").replace('"gpu.thread_id"', "\u201cgpu.thread_id\u201d"),
}  # fmt: skip


@pytest.mark.parametrize("name", PASTES)
def test_a_paste_gives_the_clean_launch_and_ir(name):
    launch = read_launch(PASTES[name])
    assert launch == Launch(
        grid=(2, 2, 1),
        block=(4, 1, 1),
        arguments=(Argument("a", "ramp", (4, 4)), Argument("n", "value", (), -3)),
        expectations=(("b", "a - n"),),
    )
    assert run_passes(PASTES[name], "") == run_passes(SOURCE, "")
    other = replace(launch, seed=5).with_argument(Argument("b", "zeros", (4, 4)))
    rewritten = with_launch(PASTES[name], other)
    assert read_launch(rewritten) == other
    assert traced(rewritten, "").input == traced(PASTES[name], "").input  # on the same lines


@pytest.mark.parametrize(
    ("comments", "words"),
    [
        ("// arg %n: ones", "not 'ones'"),
        ("// arg %a, %b: zeros", "one `// arg` comment for each"),
        ("// arg %n: 1\n// arg %n: 2", "n has another `arg` comment"),
        ("// Expect: c[i] = a[i]", "write an expectation as"),
        ("// expect: c = a\n//   + b", "goes on in the line below"),
        ("// launch: grid=2\n// block=64", "goes on in the line below"),
    ],
)
def test_a_comment_beside_others_is_never_dropped(comments, words):
    with pytest.raises(InputError, match=words):
        read_launch(f"// expect: b = a\n{comments}")


def test_an_expectation_counts_without_a_launch_line():
    done = command("run", "-", "--device", "cpu", "--block", 4, text=SOURCE.partition("\n")[2])
    assert (done.returncode, "NumPy disagrees on b" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("paste", "line"),
    [
        (each_line(" {1}").replace(" // arg %n: -3", "-// arg %n: -3\n+// arg %n: 4"), 3),
        (f"@@ -1,4 +1,5 @@\n{each_line('+{1}', COMMENTS)}@@ -9,2 +10,3 @@\n+ gpu.return", 6),
    ],
)
def test_a_diff_of_two_programs_or_of_parts_is_named(paste, line):
    for read in (read_launch, run_passes):
        with pytest.raises(InputError, match="this is a diff") as caught:
            read(paste)
        assert caught.value.line == line


def test_a_sign_or_a_number_that_begins_a_line_of_ir_stays():
    source = "%v = arith.constant dense<[\n-1,\n1\n]> : vector<2xi8>"
    for paste in (source, each_line("{0} {1}", source)):
        assert "dense<[-1, 1]>" in run_passes(paste, "")


def test_in_an_expectation_two_slashes_before_a_name_divide():
    launch = read_launch("// launch:\n// expect: c = a // b")
    assert launch.expectations == (("c", "a // b"),)
    assert read_launch("// expect: c = a // 2 or b").expectations == (("c", "a // 2 or b"),)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_launch_is_written_as_it_is_read(name):
    source = SAMPLES[name].source
    launch = read_launch(source)
    assert read_launch("\n".join(format_launch(launch))) == launch
    if launch.sizes:
        larger = launch.resized({launch.sizes[0].name: 2 * launch.sizes[0].value})
        assert read_launch(with_launch(source, larger)) == larger
        by_hand = read_launch(with_launch(source, replace(launch, grid=(3, 1, 1))))
        assert (by_hand.grid, by_hand.arguments) == ((3, 1, 1), launch.arguments)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("launch: grid=0", "sizes above 0"),
        ("launch: grid=1x1x1x1", "up to three"),
        ("launch: grid=2 2", "join sizes with x"),
        ("launch: grid=1,024", "sizes above 0"),
        ("arg %a: ramp 4 4", "a space between sizes"),
        ("Arg %a = rnadom", "can be random, ramp"),
        ("Launch: gird=2", "no launch setting"),
        ("launch: threads=4", "no launch setting"),
        ("arg a: /etc/passwd.npy", "can be random, ramp"),
        ("expect: c", "write an expectation"),
    ],
)
def test_a_bad_comment_is_an_error_on_its_line(line, words):
    with pytest.raises(InputError, match=words) as caught:
        read_launch(f"// launch:\n// {line}")
    assert caught.value.line == 2


def test_the_signature_fills_in_the_rest():
    parameters = (
        Parameter("a", "buffer", "f16", (None, 8)),
        Parameter("N", "spec", "i32", default=64),
    )
    launch = completed(Launch(), Kernel("k", "cuda", parameters, (32, 1, 1)))
    assert launch.arguments == (Argument("a", "random", (256, 8)), Argument("N", "value", (), 64))
    assert (launch.grid, launch.block) == ((1, 1, 1), (32, 1, 1))


@pytest.mark.parametrize("name", ["tma_copy", "coopmatrix_gemm_8"])
def test_a_bundle_survives_its_file(name):
    launch = read_launch(SAMPLES[name].source).with_argument(Argument("src", "file", npy=b"data"))
    bundle = compiled(SAMPLES[name].source, launch=launch).bundle
    assert Bundle.from_bytes(bundle.to_bytes()) == bundle


def test_a_frozen_cuda_bundle_of_format_1_opens():
    bundle = Bundle.from_bytes((DATA / "format1-tma_copy.bundle").read_bytes())
    assert (bundle.arch, bundle.launch.grid, bundle.launch.expectations) == (
        "sm_90a",
        (8, 8, 1),
        (("dst", "src + 1"),),
    )
    assert bundle.kernel.parameters[0].tensor_map.box == (32, 64)
    assert b".entry tma_copy" in bundle.code


def test_a_damaged_bundle_is_refused():
    with pytest.raises(InputError, match="damaged"):
        Bundle.from_bytes((DATA / "format1-tma_copy.bundle").read_bytes()[:-40])
