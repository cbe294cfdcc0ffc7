"""`check` on all of LLVM's test files, each under the pass that it tests."""

import pytest

import explorer
from explorer.intake.text import split_cases
from explorer.ir.lines import is_text
from tests.support import IS_SWEEP, ROOT, program, shared

PASSES = {
    "nvgpu-to-nvvm": "convert-nvgpu-to-nvvm",
    "optimize-shared-memory": "nvgpu-optimize-shared-memory",
    "fold-memref-alias-ops": "fold-memref-alias-ops",
    "canonicalization": "canonicalize,cse",
}
FAULTS = {"IAddCarryFold": False, "NVGPUAsyncCopyLowering": False, "CombineNestedIfs": True}
"""And whether each needs poison."""


def verdicts(path, every=1):
    passes = PASSES.get(path.stem, "canonicalize")
    tool = program("mlir-opt-22") if passes.startswith("nvgpu-") else None
    for case in split_cases(path.read_text())[::every]:
        try:
            trace = explorer.trace_passes(case, passes, mlir_opt=tool)
        except explorer.InputError:
            continue
        if not is_text(trace.input):
            yield trace, explorer.check(trace)


@pytest.mark.parametrize(
    ("name", "every"),
    [
        ("llvm-21/Dialect/NVGPU/optimize-shared-memory", 1),
        ("llvm-21/Dialect/SCF/canonicalize", 16),
        ("llvm-17/Conversion/NVGPUToNVVM/nvgpu-to-nvvm", 14),
    ],
)
def test_some_cases_agree(name, every):
    found = verdicts(shared(f"upstream/{name}.mlir"), every)
    assert {verdict.verdict for _, verdict in found} == {"agrees"}


@pytest.mark.skipif(not IS_SWEEP, reason="it takes minutes; `make sweep` runs it")
def test_nearly_all_are_decided_and_each_fault_is_in_the_docs():
    paths = sorted(shared("upstream/SOURCES.tsv").parent.rglob("*.mlir"))
    found = [pair for path in paths for pair in verdicts(path)]
    decided = [trace for trace, verdict in found if verdict.verdict != "unchecked"]
    stepped = sum(bool(trace.steps) for trace, _ in found)
    print(f"{len(decided)} of {len(found)} are decided; {stepped} have a step")
    assert len(decided) >= 0.95 * len(found)
    faults = {
        trace.steps[step.step - 1].rule.split("::")[-1]: step.only_for_poison
        for trace, verdict in found
        for step in verdict.steps
        if step.verdict == "wrong"
    }
    assert faults == FAULTS
    assert all(rule in (ROOT / "docs/hunt.md").read_text() for rule in faults)
