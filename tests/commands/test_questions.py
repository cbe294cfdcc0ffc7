import json

from tests.support import DATA, command

ZEROS = DATA / "float-zero-does-not-fold.mlir"
IDLE_MATRIX = "func.func @idle(%m: !spirv.coopmatrix<8x8xi32, Subgroup, MatrixA>) { return }\n"


def test_why():
    done = command("why", ZEROS, "%b")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("%b in @zeros (line 5)\n  %b = arith.mulf %x, %z : f16\n%b stays")
    assert "folds to 0.0 with fastmath<nnan,nsz>\n" in done.stdout
    assert "MulFOfNegF" in done.stdout
    assert done.stdout.endswith(f"mlir-opt {ZEROS} --canonicalize --canonicalize --cse\n")
    done = command("why", ZEROS, 1)
    assert (done.returncode, done.stdout) == (2, "")
    assert "line 1 is a comment" in done.stderr


def test_why_as_json_asks_the_case_that_has_the_line():
    text = f"this is no MLIR\n// -----\n{ZEROS.read_text()}"
    done = command("why", "-", "6:3", "--json", "--split-input-file", text=text)
    (answer,) = json.loads(done.stdout)["answers"]
    assert (answer["value"], answer["line"], answer["fate"]) == ("%a", 6, "stays")
    probe = answer["probes"][0]
    assert (probe["condition"], probe["becomes"]) == ("if %z is -0.0", "%x")
    assert "return %arg0, " in command("opt", "-", text=probe["source"]).stdout


def test_why_shows_an_mlir_opt_command_unless_a_rule_of_ours_did_something():
    source = (DATA / "coopmatrix-constant-arithmetic.mlir").read_text()
    line = command("why", "-", "%m", text=IDLE_MATRIX).stdout.splitlines()[-1]
    assert line == "To reproduce: mlir-opt - --canonicalize --canonicalize --cse"
    line = command("why", "-", "%m", text=IDLE_MATRIX + source).stdout.splitlines()[-1]
    assert line.endswith(",cse  # mlir-opt has no nvgpu-fold or coopmatrix-fold")


def test_history():
    lines = command("history", ZEROS, "%d").stdout.splitlines()
    assert lines[2] == "  step 1 (canonicalize): %d is replaced by %z, which is 0.0"
    (found,) = json.loads(command("history", ZEROS, 7, "--json").stdout)["histories"]
    assert [(event["step"], event["replaced_by"]) for event in found["events"]] == [
        (0, None),
        (1, "%z"),
    ]
    listed = command("history", "samples/tma_copy.mlir", "--op", "muli", "--json")
    assert [step["step"] for step in json.loads(listed.stdout)["steps"]] == [1, 2]
