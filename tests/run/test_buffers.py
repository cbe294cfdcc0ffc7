"""Buffers with members, gaps, aliases and other elements: on the reference, and on lavapipe."""

import numpy as np
import pytest

from explorer import Bundle, DeviceError, InputError, run_bundle
from tests.support import DATA, SAMPLES, compiled, missing, need_lavapipe


def shader(comments, variables, body):
    """`variables` has a binding, a block and a storage class for each name. `$name` is its type."""
    types = {
        name: f"!spirv.ptr<!spirv.struct<({block}), Block>, {space}>"
        for name, (_, block, space) in variables.items()
    }
    declared = "\n".join(
        f"spirv.GlobalVariable @{name} bind(0, {variables[name][0]}) : {type_}"
        for name, type_ in types.items()
    )
    addresses = "\n".join(
        f"%{name} = spirv.mlir.addressof @{name} : {type_}" for name, type_ in types.items()
    )
    for name, type_ in types.items():
        body = body.replace(f"${name}", type_)
    return f"""// launch: grid=1
{comments}
spirv.module Logical GLSL450 requires #spirv.vce<v1.3, [Shader], []> {{
  spirv.GlobalVariable @id built_in("LocalInvocationIndex") : !spirv.ptr<i32, Input>
  {declared}
  spirv.func @k() "None" {{
    %c0 = spirv.Constant 0 : i32
    %c1 = spirv.Constant 1 : i32
    %at = spirv.mlir.addressof @id : !spirv.ptr<i32, Input>
    %i = spirv.Load "Input" %at : i32
    {addresses}
    {body}
    spirv.Return
  }}
  spirv.EntryPoint "GLCompute" @k, @id
  spirv.ExecutionMode @k "LocalSize", 4, 1, 1
}}"""  # fmt: skip


def chain(name, variable, indices, space="StorageBuffer"):
    types = ", i32" * len(indices.split(","))
    return f"%{name} = spirv.AccessChain %{variable}[{indices}] : ${variable}{types} -> !spirv.ptr<f32, {space}>\n"


FLOATS = "!spirv.rtarray<f32, stride=4>"
MEMBERS = shader(
    "// arg @u: ramp 4\n// arg @b_0: 3\n// arg @b_1_0: 7 4\n// arg @b_1_1: zeros 4\n// expect: b_1_1 = u * b_0",
    {
        "u": (0, "!spirv.array<4 x f32, stride=16> [0]", "Uniform"),
        "b": (1, "f32 [0], !spirv.rtarray<!spirv.struct<(i32 [0], f32 [8])>, stride=16> [16]", "StorageBuffer"),
    },
    chain("p", "u", "%c0, %i", "Uniform") + chain("q", "b", "%c0") + chain("r", "b", "%c1, %i, %c1")
    + """%x = spirv.Load "Uniform" %p : f32
    %y = spirv.Load "StorageBuffer" %q : f32
    %z = spirv.FMul %x, %y : f32
    spirv.Store "StorageBuffer" %r, %z : f32""",
)  # fmt: skip
ALIASES = shader(
    "// arg @a: ramp 2x4xf16",
    dict.fromkeys("ab", (0, f"{FLOATS} [0]", "StorageBuffer")),
    chain("p", "a", "%c0, %i") + chain("q", "b", "%c0, %i")
    + """%x = spirv.Load "StorageBuffer" %p : f32
    %y = spirv.FNegate %x : f32
    spirv.Store "StorageBuffer" %q, %y : f32""",
)  # fmt: skip


@pytest.fixture(params=["cpu", "vulkan"])
def device(request):
    if request.param == "vulkan":
        need_lavapipe()
    return request.param


def outputs(source, device):
    bundle = Bundle.from_bytes(compiled(source).bundle.to_bytes())
    return {output.name: output for output in run_bundle(bundle, device).outputs}


def test_members_std140_arrays_and_arrays_of_structs(device):
    found = outputs(MEMBERS, device)
    assert {name: output.values.tolist() for name, output in found.items()} == {
        "b_1_1": [0, 3, 6, 9]
    }


def test_two_variables_of_one_binding_hold_the_same_halves(device):
    values = outputs(ALIASES, device)["a"].values
    # The sign of each f32 is that of the second f16 in it.
    assert (values.dtype, values.tolist()) == (np.float16, [[0, -1, 2, -3], [4, -5, 6, -7]])


def test_elements_that_do_not_fill_the_declared_ones():
    assert outputs(ALIASES.replace("2x4xf16", "7xf16"), "cpu")["a"].values.tolist() == [
        *(0, -1, 2, -3, 4, -5, 6)
    ]
    with pytest.raises(InputError, match="u takes 16 bytes, and 3xf16 has 6"):
        outputs(MEMBERS.replace("ramp 4", "ramp 3xf16"), "cpu")


def test_a_cuda_buffer_of_bytes_may_hold_floats():
    source = """// arg %m: ramp 2xf32
    gpu.module @m { gpu.func @k(%m: memref<?xi8>) kernel {
      %i = arith.constant 7 : index
      %sign = arith.constant 0xBF : i8
      memref.store %sign, %m[%i] : memref<?xi8>
      gpu.return
    } }"""
    assert outputs(source, "cpu")["m"].values.tolist() == [0, -1]


def test_data_that_is_said_to_be_in_a_file_is_asked_for():
    with pytest.raises(InputError, match=r"--arg a=FILE\.npy"):
        outputs(ALIASES.replace("ramp 2x4xf16", "file"), "cpu")


def integer_product(flags):
    source = SAMPLES["coopmatrix_gemm_8"].source.replace("xf16", "xi8").replace("xf32", "xi32")
    source = source.replace("<f16, stride=2>", "<i8, stride=1>").replace("<f16", "<i8")
    source = (
        source.replace("0.0 : f32", "0 : i32")
        .replace("dense<0.0>", "dense<0>")
        .replace("f32", "i32")
    )
    source = (
        source.replace("Float16", "Int8")
        .replace("16BitAccess", "8BitAccess")
        .replace("16bit", "8bit")
    )
    head, tail = source.split("CooperativeMatrixMulAdd")
    return f"{head}CooperativeMatrixMulAdd{tail.replace(' :', flags + ' :', 1)}"


@pytest.mark.parametrize("fill", ["random", "ramp"])
@pytest.mark.parametrize(
    "flags", ["", ", <ASigned>", ", <ASigned | BSigned | CSigned | ResultSigned>"]
)
def test_bytes_are_as_signed_as_the_product_reads_them(flags, fill):
    assert outputs(integer_product(flags).replace("random", fill), "cpu")["c"].check.matches


def test_more_push_constants_than_the_device_takes():
    need_lavapipe()
    block = "!spirv.struct<(!spirv.array<2048 x f32, stride=4> [0]), Block>"
    variable = f"spirv.GlobalVariable @many : !spirv.ptr<{block}, PushConstant>"
    with pytest.raises(DeviceError, match="the push constants have 8192 bytes"):
        outputs(ALIASES.replace("  spirv.func", f"{variable}\nspirv.func"), "vulkan")


def test_the_validation_layer_is_heard(validation_log):
    need_lavapipe()
    run_bundle(compiled(MEMBERS.replace("[Shader], []", "[Shader], [SPV_NV_ray_tracing]")).bundle)
    if "VUID" not in validation_log():
        missing("Khronos's validation layer (see docs/architecture.md)")


def test_a_frozen_bundle_of_format_3_runs(device):
    bundle = Bundle.from_bytes((DATA / "format3-members.bundle").read_bytes())
    (output,) = run_bundle(bundle, device).outputs
    assert (output.values.tolist(), bundle.elements["b_1_0"]) == ([0, 3, 6, 9], "ui8")
