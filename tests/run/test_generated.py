"""Generated nvgpu kernels: their PTX against their IR, and both against NumPy.

`make sweep` takes many more seeds.
"""

from dataclasses import replace

import numpy as np
import pytest

import explorer
from explorer.evaluate.findings import Kind
from explorer.run.data import make_inputs
from tests.run.generated import FAMILIES
from tests.support import IS_SWEEP, compiled

QUICK, WHOLE = {"warpgroup_mma": 4}, {"warpgroup_mma": 300}
SEEDS = [
    (family, seed)
    for family in FAMILIES
    for seed in range(WHOLE.get(family, 80) if IS_SWEEP else QUICK.get(family, 2))
]


def is_right(case, bundle, result):
    inputs = dict(zip(bundle.elements, make_inputs(bundle), strict=True))
    changed = {output.name: output.values for output in result.outputs}
    found = changed.get("out", inputs["out"].copy())
    wanted = case.wanted(**inputs)
    slack = case.tolerance * abs(wanted).mean() if case.tolerance else 0
    return np.allclose(found, wanted, case.tolerance, slack, equal_nan=True)


@pytest.mark.parametrize(("family", "seed"), SEEDS)
def test_the_ptx_differs_from_the_ir_just_where_lint_says(family, seed):
    case = FAMILIES[family](np.random.default_rng(seed))
    errors = [found.message for found in explorer.lint(case.source) if found.severity == "error"]
    assert all(error.startswith("MLIR lowers this") for error in errors)
    bundle = compiled(case.source, device="cpu", allow_wrong=True).bundle

    meant = explorer.run_bundle(replace(bundle, code=b""), "cpu")
    assert (meant.ran, meant.warnings) == ("ir", ())
    assert is_right(case, bundle, meant)
    if not case.compiles:
        return

    assert not bundle.kernel.refusal
    done = explorer.run_bundle(bundle, "cpu")
    assert done.ran == "ptx"
    assert [found.kind for found in done.warnings][:1] == [Kind.LOWERING] * bool(errors)
    assert is_right(case, bundle, done) == (not errors)
