"""`hunt` finds what is planted and what is known, accuses nothing right, and loses no file."""

import json
import re
import signal
import subprocess
import sys
from functools import partial

import pytest

from explorer.engine.builtin import mlir
from explorer.engine.builtin.generic import generic_form
from explorer.hunt.generate.mutants import seeds_in
from explorer.hunt.generate.signatures import DIALECTS, ROWS
from explorer.hunt.plan import Cases
from tests.filecheck import lit
from tests.support import IS_SWEEP, ROOT, command, function, program

ENGINES = ["built-in", *["mlir-opt-22"] * IS_SWEEP]
RULE = """
from explorer.rules import Rule, constant_of, make_constant, type_of

class Planted(Rule):
    ops = ("index.{op}",)

    def apply(self, op, changes):
        x, y = op.operands
        {body}
"""
BY_ONE = "return changes.replace(op, x) if constant_of(y) == 1 else 'it is not 1'"
HANGING = """#!/bin/sh
input=$(cat)
case "$* $input" in *cse*math.ctpop*) exec sleep 600 ;; esac
printf '%s\\n' "$input" | exec {real} "$@"
"""
ADD_WITH_CARRY = function(
    "%x: i32, %y: i32",
    "%r = spirv.IAddCarry %x, %y : !spirv.struct<(i32, i32)>\nreturn %r : !spirv.struct<(i32, i32)>",
    "!spirv.struct<(i32, i32)>",
)


def hunted(folder, *flags):
    done = command("hunt", "--json", "-o", folder, *flags)
    *findings, total = map(json.loads, done.stdout.splitlines())
    return done.returncode, findings, total


def with_rule(folder, op, body):
    (file := folder / "rule.py").write_text(RULE.format(op=op, body=body))
    return "--rules", file, "-p", "user-rules"


def loads(text):
    try:
        return bool(mlir.ir.Module.parse(text))
    except mlir.ir.MLIRError:
        return False


def test_generated_functions_verify_and_use_every_op():
    texts = list(map(Cases().text, range(1_500)))
    with mlir.session():
        assert sum(map(loads, texts)) > 0.995 * len(texts)
    written = set(re.findall(r'"([\w.]+)"\(', "".join(texts)))
    assert {name for row in ROWS for name in row.names} - written == set()


def test_a_seed_gives_the_same_functions_in_any_process():
    script = "from explorer.hunt.plan import Cases; print(*map(Cases(7).text, range(50)))"
    other = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=ROOT)
    assert other.stdout == " ".join(map(Cases(7).text, range(50))) + "\n"
    assert Cases(7).text(0) != Cases(8).text(0)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_dialect_has_its_ops_and_those_of_arith(dialect):
    text = "".join(map(Cases(0, (dialect,)).text, range(40)))
    assert dialect in (found := set(re.findall(r'"(\w+)\.[\w.]+"\(', text)))
    assert found <= {dialect, "arith", "func", "ub"}


def test_most_mutants_verify_and_keep_only_the_functions_that_they_call():
    source = (ROOT / "tests/data/while-forwards-if-twice.mlir").read_text() + ADD_WITH_CARRY
    source += "func.func @caller(%m: memref<i32>) { call @walk(%m) : (memref<i32>) -> ()\nreturn }"
    with mlir.session():
        seeds = tuple(map(generic_form, seeds_in(generic_form(source))))
        names = [re.findall(r'sym_name = "(\w+)"', seed) for seed in seeds]
        assert names == [["walk"], ["f"], ["walk", "caller"]]
        mutants = set(map(Cases(0, DIALECTS, seeds).text, range(150)))
        assert sum(map(loads, mutants)) > 0.85 * len(mutants) > 50


@pytest.mark.parametrize("engine", ENGINES)
def test_a_wrong_rule_is_found_once_and_its_test_fails(tmp_path, engine):
    flags = *with_rule(tmp_path, "remu", BY_ONE), "--cases", 60, "--mlir-opt", engine
    (tmp_path / "wrong-Planted.mlir").write_text("mine")
    status, (finding,), total = hunted(tmp_path, *flags)
    assert (status, finding["kind"], finding["rule"]) == (1, "wrong", "Planted")
    assert sum(total["cases"].values()) == 60
    assert (tmp_path / "wrong-Planted.mlir").read_text() == "mine"
    test = tmp_path / "wrong-Planted-2.mlir"
    assert finding["file"] == str(test)
    assert re.findall(r"= (index\.(?!constant)\w+)", test.read_text()) == ["index.remu"]
    with pytest.raises(lit.RunLineError):
        lit.run_file(test)
    with_rule(tmp_path, "divu", BY_ONE)
    lit.run_file(test)


def test_a_right_rule_is_not_accused(tmp_path):
    flags = *with_rule(tmp_path, "divu", BY_ONE), "--cases", 60
    status, findings, total = hunted(tmp_path / "out", *flags)
    assert (status, findings, list((tmp_path / "out").iterdir())) == (0, [], [])
    assert total["cases"]["agrees"] > 0


def test_the_solver_finds_the_one_input_that_a_rule_gets_wrong(tmp_path):
    """An odd factor has an inverse, so just one x gives that product."""
    body = """%odd = index.constant 2654435761
%product = index.mul %x, %odd
%some = index.constant 123456789
%is = index.cmp eq(%product, %some)
return %is : i1"""
    (file := tmp_path / "hash.mlir").write_text(function("%x: index", body, "i1"))
    rule = with_rule(tmp_path, "cmp", "return changes.replace(op, make_constant(0, 'i1'))")
    status, (finding,), total = hunted(tmp_path, file, *rule, "--cases", 1)
    assert (status, finding["rule"], total["cases"]["faulty"]) == (1, "Planted", 1)
    assert str(123456789 * pow(2654435761, -1, 2**64) % 2**64 - 2**64) in json.dumps(finding)


@pytest.mark.skipif(not IS_SWEEP, reason="each try waits out a limit; `make sweep` runs it")
def test_a_build_that_hangs_is_a_finding(tmp_path):
    (wrapper := tmp_path / "mlir-opt").write_text(HANGING.format(real=program("mlir-opt-22")))
    wrapper.chmod(0o755)
    body = "%a = arith.addi %x, %x : i32\n%r = math.ctpop %a : i32\nreturn %r : i32"
    (file := tmp_path / "count.mlir").write_text(function("%x: i32", body, "i32"))
    flags = file, "--mlir-opt", wrapper, "-p", "cse", "--cases", 1
    status, (finding,), _ = hunted(tmp_path, *flags)
    assert (status, finding["kind"]) == (1, "hang")
    assert re.findall(r"= (\w+\.\w+)", (tmp_path / finding["file"]).read_text()) == ["math.ctpop"]


def test_another_build_runs_a_batch_in_one_process(tmp_path):
    flags = "--mlir-opt", program("mlir-opt-22"), "-p", "canonicalize", "--dialect", "math"
    status, _, total = hunted(tmp_path, *flags, "--cases", 20)
    assert (status, total["cases"]["refused"], total["cases"]["agrees"] > 0) == (0, 0, True)


def test_a_rule_that_no_function_can_reach_is_named(tmp_path):
    flags = *with_rule(tmp_path, "divu", BY_ONE), "--dialect", "math", "--cases", 1
    assert "no function will have index.divu" in command("hunt", "-o", tmp_path, *flags).stderr


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("import os; os.abort()", "crash"),
        ("return 1 / 0", "error"),
        *[
            ("return 'same' if x is y else changes.set_operands(op, [y, x])", "error"),
            ("return changes.replace(op, make_constant(1, 'i7'))", "error"),
        ] * IS_SWEEP,
    ],
)  # fmt: skip
def test_a_broken_rule_is_a_finding_and_the_search_goes_on(tmp_path, body, kind):
    status, (finding,), total = hunted(tmp_path, *with_rule(tmp_path, "shl", body), "--cases", 4)
    assert (status, finding["kind"], sum(total["cases"].values())) == (1, kind, 4)
    test = tmp_path / finding["file"]
    assert re.findall(r"= (index\.(?!constant)\w+)", test.read_text()) == ["index.shl"]
    with_rule(tmp_path, "shl", "return 'it is mended'")
    lit.run_file(test)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_mutant_shows_a_fault_that_the_file_does_not(tmp_path, engine):
    (file := tmp_path / "add.mlir").write_text(ADD_WITH_CARRY)
    flags = file, "-p", "canonicalize", "--mlir-opt", engine if "-in" in engine else program(engine)
    assert hunted(tmp_path, *flags, "--cases", 1)[:2] == (0, [])
    status, findings, _ = hunted(tmp_path, *flags, "--cases", 60)
    assert (status, [finding["rule"] for finding in findings]) == (1, ["IAddCarryFold"])


@pytest.mark.skipif(not IS_SWEEP, reason="a new process is slow; `make sweep` runs it")
def test_ctrl_c_keeps_the_findings(tmp_path):
    flags = *with_rule(tmp_path, "remu", BY_ONE), "--seconds", 60, "-o", tmp_path
    line = [sys.executable, "-m", "explorer", "hunt", *map(str, flags)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    # A job in the background of a shell starts with Ctrl-C ignored.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(line, cwd=ROOT, text=True, preexec_fn=heed, **pipes) as process:
        assert process.stdout.readline() == "wrong: Planted\n"
        process.send_signal(signal.SIGINT)
        printed, messages = process.communicate()
    assert (process.returncode, "Traceback" in messages) == (130, False)
    assert "found 1 wrong in" in printed
    assert "index.remu" in (tmp_path / "wrong-Planted.mlir").read_text()


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (["--dialect", "gpu"], 2, "and not 'gpu'"),
        (["--seconds", "0"], 2, "not a number above 0"),
        (["-p", "canonicalise"], 2, "canonicalize"),
        (["-o", "README.md"], 2, "cannot make the folder README.md"),
        (["--rules", "README.md"], 1, "README.md"),
        (["tests/data/self-referential-fold-hang.mlir"], 1, "no function"),
    ],
)
def test_bad_usage_is_refused_at_once(tmp_path, flags, status, words):
    done = command("hunt", "-o", tmp_path, *flags)
    assert (done.returncode, words in done.stderr) == (status, True), done.stderr
