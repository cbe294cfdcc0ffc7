"""The harness can fail, and no rule, pass or respelling is without its file."""

import importlib
import re

import pytest

from explorer.intake.patching import Source
from explorer.intake.respell import RESPELLINGS, respell
from explorer.passes import CATALOGUE, USER_PASS
from tests.filecheck.lit import FOLDER, RunLineError, run_file, run_lines

SIX = """
func.func @six() -> i32 {
  %two = arith.constant 2 : i32
  %three = arith.constant 3 : i32
  %six = arith.muli %two, %three : i32
  return %six : i32
}"""
RIGHT = "// RUN: ir-explorer opt %s | \\\n// RUN:   FileCheck %s\n// CHECK: arith.constant 6\n"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("constant 6", "constant 7", "expected string not found"),
        ("opt %s", "opt %s -p cse", "expected string not found"),
        ("opt %s", "opt %s -p nothing", "`ir-explorer` ended with status 2"),
        ("ir-explorer", "not ir-explorer", "`ir-explorer` ended with status 0"),
        ("// CHECK", "// RUN: false\n// CHECK", "`false` ended with status 1"),
        ("// CHECK", "// CHEK", "no check strings found"),
        ("// RUN", "// RAN", "checks nothing"),
    ],
)
def test_a_wrong_file_fails(tmp_path, old, new, message):
    (file := tmp_path / "six.mlir").write_text(RIGHT + SIX)
    run_file(file)
    file.write_text(RIGHT.replace(old, new) + SIX)
    with pytest.raises(RunLineError, match=message):
        run_file(file)


def test_every_rule_has_its_four_tests():
    """It fires (`trace`), declines (`why`), keeps values (`check`), and its result verifies."""
    modules = [info.rules for info in CATALOGUE.values() if info.rules and info.name != USER_PASS]
    for module in modules:
        for rule in importlib.import_module(f"explorer.rules.{module}").RULES:
            lines = "\n".join(run_lines((FOLDER / "rules" / f"{rule.name}.mlir").read_text()))
            commands = set(re.findall(r"ir-explorer (\w+)", lines))
            if rule.ops == ("builtin.module",):  # `why` answers only for the ops in one
                commands.add("why")
            assert commands >= {"trace", "why", "check", "opt"}, rule.name


@pytest.mark.parametrize("name", [name for name, info in CATALOGUE.items() if info.explanation])
def test_every_pass_is_run(name):
    lines = [line for file in FOLDER.glob("*/*.mlir") for line in run_lines(file.read_text())]
    assert any(re.search(rf"ir-explorer .*-p '?{name}(?![\w-])", line) for line in lines)


def test_every_respelling_has_a_case():
    files = FOLDER.glob("respelling/*.mlir")
    used = {what for file in files for what in respell(Source(file.read_text()))}
    assert {row.what for row in RESPELLINGS} - used == set()
