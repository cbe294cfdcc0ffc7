"""A failed conversion names a remedy only if it works."""

import re

import pytest

import explorer
from tests.support import DATA, compiled, program

SUBVIEW = (DATA / "subview-does-not-legalize.mlir").read_text()
PLAIN = re.sub(r".*memref.subview.*\n", "", SUBVIEW).replace("%top[%t] : !half", "%x[%t] : !buf")
TO_SPIRV = "convert-gpu-to-spirv"


def failure(source, **tools):
    with pytest.raises(explorer.InputError) as caught:
        explorer.run_passes(source, TO_SPIRV, **tools)
    return caught.value.message


@pytest.mark.parametrize("tool", [None, "mlir-opt-22"])
def test_the_passes_that_remove_the_op(tool):
    tools = {"mlir_opt": tool and program(tool)}
    message = failure(SUBVIEW, **tools)
    assert "target_env" not in message
    assert "entry_point_abi" not in message
    passes = re.search(r"'memref.subview'. Run (fold-memref-alias-ops\S*) first", message)[1]
    assert "spirv.Load" in explorer.run_passes(SUBVIEW, f"{passes},{TO_SPIRV}", **tools)


def test_an_attribute_is_named_only_if_it_is_missing():
    message = failure(re.sub(r" attributes \{spirv.entry_point_abi.*>\}", "", PLAIN))
    assert ("@upper has no block size" in message, "target_env" in message) == (True, False)


def test_the_capability_that_it_lacks():
    shuffle = (
        "%w = arith.constant 32 : i32\n%s, %ok = gpu.shuffle xor %v, %w, %w : f32\nmemref.store %s,"
    )
    source = PLAIN.replace("memref.store %v,", shuffle)
    advice = "It converts if the spirv.target_env has GroupNonUniformShuffle"
    assert failure(source).endswith(advice)
    with pytest.raises(explorer.InputError, match=advice):
        compiled(source)
    assert compiled(source.replace("[Shader]", "[Shader, GroupNonUniformShuffle]")).stages


def test_no_remedy_is_made_up():
    source = PLAIN.replace("gpu.return", '"my.op"() : () -> ()\ngpu.return')
    assert failure(source).endswith("failed to legalize operation 'my.op'")
