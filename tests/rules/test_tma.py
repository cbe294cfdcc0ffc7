"""Static boxes in the back end. Each rule's own tests are in `tests/filecheck/rules/`."""

import re

from explorer.kernels.launch_comments import launch_comments
from tests.support import SAMPLES, compiled, stage, traced


def test_both_forms_compile_alike():
    text = SAMPLES["tma_static_box"].source
    host = text.partition("  gpu.module")[0]
    static = traced(text, "func.func(canonicalize,nvgpu-fold)").ir()
    assert static.count("box[16, 32]") == 2
    dynamic, folded = (
        compiled(text.replace(host, re.sub(r"box\[16, \S*\]", "box[%rows, %columns]", host))),
        compiled(launch_comments(text) + static),
    )
    assert stage(dynamic, "ptx") == stage(folded, "ptx")
    assert dynamic.bundle.kernel == folded.bundle.kernel
