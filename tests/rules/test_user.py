"""Rules from a user's file."""

import math
import re
import textwrap

import pytest

import explorer
from explorer.errors import InputError
from explorer.rules import constant_of, make_constant
from tests.support import ROOT, command, function, same_ir

EXAMPLES = re.findall(r"```python\n(.*?)```", (ROOT / "docs/rules.md").read_text(), re.DOTALL)
TIMES_EIGHT = function(
    "%x: i32", "  %c = arith.constant 8 : i32\n  %p = arith.muli %x, %c : i32\n  return %p : i32"
)
SUBTRACT = function("%x: i32, %y: i32", "  %d = arith.subi %x, %y : i32\n  return %d : i32")
STORES = """
func.func @f(%m: memref<i32>, %c: i1, %x: i32, %y: i32) -> i32 {
  memref.store %x, %m[] : memref<i32>
  memref.store %y, %m[] : memref<i32>
  %less = arith.cmpi slt, %x, %y : i32
  %r = scf.if %less -> i32 {
    %sum = arith.addi %x, %y : i32
    scf.yield %sum : i32
  } else {
    scf.yield %y : i32
  }
  return %r : i32
}"""


def rule(op, body, name="Mine"):
    """The class is on line 2 of a file, and its body starts on line 5."""
    head = f"class {name}(Rule):\n    ops = {op!r}\n    def apply(self, op, changes):\n"
    return head + textwrap.indent(textwrap.dedent(body).strip("\n"), " " * 8) + "\n"


@pytest.fixture
def run(tmp_path):
    def run(source, text, pipeline="user-rules"):
        (tmp_path / "mine.py").write_text(f"from explorer.rules import *\n{text}")
        return explorer.trace_passes(source, pipeline, rules=[tmp_path / "mine.py"])

    return run


def test_the_manuals_rule_joins_the_default_pipeline(tmp_path):
    (file := tmp_path / "shift.py").write_text(EXAMPLES[0])
    done = command("trace", "-", "--rules", file, text=TIMES_EIGHT)
    assert (done.returncode, done.stderr) == (0, "")
    assert "step 1  user-rules  pattern  multiply-to-shift" in done.stdout
    assert "your rule at shift.py:4 (not in upstream MLIR)" in done.stdout
    assert "%p = arith.shli %x, %c : i32" in done.stdout
    assert "arith.constant 3 : i32" in explorer.run_passes(TIMES_EIGHT, rules=[file])


def test_a_new_constant_is_not_named_after_another_number(run):
    trace = run(TIMES_EIGHT.replace("%c", "%c8"), EXAMPLES[0])
    assert "%c3 = arith.constant 3" in trace.ir() and "%c8" not in trace.ir()


def test_rules_run_again_after_the_passes_that_were_asked_for(run):
    trace = run(TIMES_EIGHT.replace("%x, %c", "%c, %x"), EXAMPLES[0], "canonicalize")
    assert trace.pipeline == "user-rules,canonicalize,user-rules"
    assert [step.rule for step in trace.steps] == ["arith.muli", "multiply-to-shift"]


def test_a_plain_xdsl_pattern_leaves_other_constants_alone(run):
    source = function(
        "%x: i32",
        """
  %inf = arith.constant dense<0xFF800000> : vector<2xf32>
  %nan = arith.constant 0x7FC00123 : f32
  %u = spirv.IAdd %x, %x : i32
  %s = arith.addi %u, %u : i32
  return %s, %inf, %nan : i32, vector<2xf32>, f32""",
        "i32, vector<2xf32>, f32",
    )
    trace = run(source, EXAMPLES[1] + EXAMPLES[0])
    assert trace.error is None
    assert [step.rule for step in trace.steps] == ["AddToItself", "multiply-to-shift"]
    wanted = "%k = arith.constant 1 : i32\n%s = arith.shli %u, %k"
    assert same_ir(trace.ir(), source.replace("%s = arith.addi %u, %u", wanted))


def test_an_edit_is_picked_up(run):
    for index, name in enumerate("xy"):
        trace = run(SUBTRACT, rule("arith.subi", f"changes.replace(op, op.operands[{index}])"))
        assert f"return %{name}" in trace.ir()


@pytest.mark.parametrize(
    ("op", "body", "old", "new"),
    [
        (
            "memref.store",
            """
            if name_of(op.next_op) != "memref.store": return "no"
            changes.erase(op)""",
            "memref.store %x, %m[] : memref<i32>",
            "",
        ),
        (
            "memref.store",
            """
            if op.prev_op or op.operands[0].index != 2: return "no"
            changes.move(op.next_op, op)""",
            "%x, %m[] : memref<i32>\n  memref.store %y",
            "%y, %m[] : memref<i32>\n  memref.store %x",
        ),
        (
            "arith.cmpi",
            """
            if attribute_of(op, "predicate") != "2 : i64": return "no"
            changes.set_attribute(op, "predicate", "6 : i64")""",
            "slt",
            "ult",
        ),
        (
            "arith.addi",
            """
            if op.operands[0].index != 2: return "no"
            changes.set_operands(op, op.operands[::-1])""",
            "addi %x, %y",
            "addi %y, %x",
        ),
        (
            "scf.if",
            """
            *ops, end = op.regions[0].block.ops
            for inner in ops: changes.move(inner, op)
            changes.replace(op, end.operands)""",
            STORES[STORES.index("%r =") : STORES.index("return")],
            "%r = arith.addi %x, %y : i32\n",
        ),
        (
            "scf.if",
            """
            if len(op.regions[0].block.ops) == 1: return "no"
            then, other = op.regions
            first, second = then.detach_block(0), other.detach_block(0)
            then.add_block(second), other.add_block(first)""",
            STORES[STORES.index("%sum =") : STORES.index("return")],
            "scf.yield %y : i32 } else { %s = arith.addi %x, %y : i32 scf.yield %s : i32 }",
        ),
    ],
)
def test_any_change_is_written_back(run, op, body, old, new):
    trace = run(STORES, rule(op, body))
    assert (trace.error, len(trace.steps)) == (None, 1)
    assert same_ir(trace.ir(), STORES.replace(old, new))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return (", "mine.py:5: the file is not Python: '(' was never closed"),
        ("x = 1\nx / 0", "mine.py:6: the rule Mine raised ZeroDivisionError: division by zero"),
        ("exit(0)", "mine.py:5: the rule Mine raised SystemExit"),
        ("import time\ntime.sleep(99)", "mine.py:6: the rule Mine did not finish in 4 s"),
        ("return", "mine.py:2: the rule Mine says that it fired, but changed nothing"),
        ("return False", "mine.py:2: the rule Mine returned a bool"),
        ("changes.set_attribute(op, 'a', '1')\nreturn 'no'", "changed the IR, and then declined"),
        ("changes.replace(op, make_constant(1, 'i8'))", "mine.py:2: the rule Mine made IR that"),
        ("changes.replace(op, make_op('arith.ad', op.operands, 'i32'))", "has no such op"),
        ("changes.replace(op, make_op('math.absi', op.operands, 'i32'))", "does not verify"),
        ("changes.replace(op, make_op('arith.addi', op.operands, 'int'))", "made `int`, which"),
        ("op.operands[0] = make_constant(1, 'i32').results[0]", "never inserted"),
        ("changes.erase(op)", "mine.py:5: the rule Mine raised"),
        ("import os\nos._exit(7)", "mine.py:2: the rule exited with 7"),
    ],
)
def test_a_faulty_rule_is_named_with_its_line(run, body, message):
    trace = run(SUBTRACT, rule("arith.subi", body))
    assert message in str(trace.error)
    assert not trace.steps


def test_a_cycle_names_its_rules_and_no_others(run):
    def turn(old, new):
        body = f"changes.replace(op, make_op('arith.{new}', op.operands, 'i32'))"
        return rule(f"arith.{old}", body, f"{old}_{new}")

    trace = run(SUBTRACT, turn("subi", "ori") + turn("ori", "xori") + turn("xori", "ori"))
    assert [step.rule for step in trace.steps] == ["subi_ori", "ori_xori", "xori_ori"]
    assert isinstance(trace.error, InputError)
    assert "cycle: ori_xori (mine.py:6) and xori_ori (mine.py:10) brought" in trace.error.message
    assert trace.error.line == 2


def test_a_rule_that_grows_the_ir_is_stopped(run):
    body = """
    inner = make_op("arith.subi", op.operands, "i32")
    changes.replace(op, make_op("arith.subi", [inner, inner], "i32"))"""
    trace = run(SUBTRACT, rule("arith.subi", body))
    assert "do not end: after 100 of them, what Mine (mine.py:2) made" in str(trace.error)


def test_files_without_rules(run):
    assert "mine.py has no rule" in str(run(SUBTRACT, "x = 1").error)
    assert "RULES holds a int" in str(run(SUBTRACT, "RULES = [1]").error)
    done = command("opt", "-", "--rules", "absent.py", text=SUBTRACT)
    assert done.returncode
    assert "absent.py: No such file" in done.stderr
    assert "--rules" in explorer.trace_passes(SUBTRACT, "user-rules").warnings[0].message


def test_a_rule_can_be_switched_off(run):
    assert not run(TIMES_EIGHT, EXAMPLES[0], "user-rules{disable-rules=multiply-to-shift}").steps
    typo = run(TIMES_EIGHT, EXAMPLES[0], "user-rules{disable-rules=multiply-to-shif}")
    assert "did you mean 'multiply-to-shift'" in str(typo.error)


@pytest.mark.parametrize(
    ("number", "type_", "read"),
    [
        (255, "i8", -1),
        (-1, "ui8", 255),
        (3, "vector<4xindex>", 3),
        (1, "i1", True),
        (0.1, "f16", 0.0999755859375),
        (0.1, "bf16", 0.10009765625),
        (-0.0, "vector<2xf32>", -0.0),
        (-math.inf, "bf16", -math.inf),
    ],
)
def test_constants_come_back_as_they_were_made(number, type_, read):
    assert repr(constant_of(make_constant(number, type_).results[0])) == repr(read)
