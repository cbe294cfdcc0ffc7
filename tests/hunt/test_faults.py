"""The faults that the docs list are there, in just the releases that they name."""

import pytest

import explorer
from explorer.errors import EngineError, InputError, UsageError
from tests.support import DATA, IS_SWEEP, ROOT, program

CASES = (DATA / "mlir-faults.mlir").read_text().split("// -----\n")
HEADS = [[part.strip() for part in case[2:].partition("\n")[0].split("|")] for case in CASES]
"""The rewrite or the op, the passes, and the engines that have the fault."""
ENGINES = ["built-in", "mlir-opt-16", "mlir-opt-22"]
TRIALS = [
    pytest.param(case, rule, passes, engine, engine in engines, id=f"{rule} in {engine}")
    for case, (rule, passes, engines) in zip(CASES, HEADS, strict=True)
    for engine in (ENGINES if IS_SWEEP else {"built-in"} & set(engines.split(", ")))
]


def fault_in(case, passes, engine):
    """The rule that `check` refutes, the message of a crash, or the line that no longer verifies."""
    try:
        trace = explorer.trace_passes(case, passes, mlir_opt=engine)
    except (InputError, UsageError):
        return None
    if isinstance(trace.error, EngineError):
        return trace.error.message
    if trace.error and trace.error.message.startswith("canonicalize failed"):
        return case.split("\n")[trace.error.line - 1]
    verdict = explorer.check(trace)
    return verdict.rule if verdict.counterexample else None


@pytest.mark.parametrize(("case", "rule", "passes", "engine", "is_there"), TRIALS)
def test_a_fault_shows(case, rule, passes, engine, is_there):
    fault = fault_in(case, passes, engine if engine == "built-in" else program(engine))
    assert bool(fault) == is_there
    is_its_op = engine != "built-in" and f"= {fault} " in case  # where a build names no pattern
    assert not fault or rule in fault or is_its_op or engine == "mlir-opt-16"  # it names few


@pytest.mark.parametrize(("rule", "engines"), [(rule, engines) for rule, _, engines in HEADS])
def test_the_docs_name_its_releases(rule, engines):
    rows = [line.split(" | ") for line in (ROOT / "docs/hunt.md").read_text().splitlines()]
    listed = [row[-1].rstrip(" |") for row in rows if row[1:] and f"`{rule}`" in row[0]]
    assert engines.replace("mlir-opt-", "") in listed
