"""The evaluator's SPIR-V ops, against a real Vulkan driver."""

import io
import itertools

import numpy as np
import pytest

import explorer
from explorer.analysis.check.compare import differs
from explorer.analysis.check.execution import Buffers, Execution, Leeway
from explorer.analysis.check.inputs import Inputs
from explorer.evaluate.values import Value
from explorer.ir.tree import Op
from explorer.ir.types import type_of
from tests.support import compiled, need_lavapipe

BINARY = "IAdd ISub IMul BitwiseAnd BitwiseOr BitwiseXor GL.SMax GL.SMin GL.UMax GL.UMin"
UNARY = "SNegate Not GL.SAbs GL.SSign"
COMPARISONS = "IEqual INotEqual " + " ".join(
    f"{sign}{order}Than{equal}"
    for sign in "SU"
    for order in ("Less", "Greater")
    for equal in ("", "Equal")
)


def rows(t):
    """Each makes %r. `%d` is a divisor, `%s` a shift, and `%o` and `%n` a field, all defined."""
    pair = f"!spirv.struct<({t}, {t})>"
    found = {name: f"%r = spirv.{name} %a, %b : {t}" for name in BINARY.split()}
    found |= {name: f"%r = spirv.{name} %a : {t}" for name in UNARY.split()}
    found |= {
        name: f"%r = spirv.{name} %a, %d : {t}" for name in ("UDiv", "UMod", "SDiv", "SRem", "SMod")
    }
    for name in ("ShiftLeftLogical", "ShiftRightLogical", "ShiftRightArithmetic"):
        found[name] = f"%r = spirv.{name} %a, %s : {t}, {t}"
    for name in COMPARISONS.split():
        found[name] = f"%p = spirv.{name} %a, %b : {t}\n%r = spirv.Select %p, %one, %zero : i1, {t}"
    for name, member in itertools.product(
        ("IAddCarry", "ISubBorrow", "UMulExtended", "SMulExtended"), (0, 1)
    ):
        found[f"{name} {member}"] = (
            f"%p = spirv.{name} %a, %b : {pair}\n%r = spirv.CompositeExtract %p[{member} : i32] : {pair}"
        )
    for name in ("SConvert", "UConvert"):
        found[name] = f"%p = spirv.{name} %a : {t} to i8\n%r = spirv.{name} %p : i8 to {t}"
    if t == "i32":  # Vulkan has these for no other width
        found |= {
            name: f"%r = spirv.{name} %a : i32"
            for name in ("BitCount", "BitReverse", "GL.FindUMsb", "GL.FindILsb")
        }
        found |= {
            name: f"%r = spirv.{name} %a, %o, %n : i32, i32, i32"
            for name in ("BitFieldSExtract", "BitFieldUExtract")
        }
        found["BitFieldInsert"] = "%r = spirv.BitFieldInsert %a, %b, %o, %n : i32, i32, i32"
    return found


def shader(bits, count, texts):
    t = f"i{bits}"
    buffer = f"!spirv.ptr<!spirv.struct<(!spirv.rtarray<{t}, stride={bits // 8}> [0]), Block>, StorageBuffer>"
    chain = f": {buffer}, i32, i32 -> !spirv.ptr<{t}, StorageBuffer>"
    names = ["a", "b", "d", "s", "o", "n"]
    loads = "\n".join(
        f"%{name}s = spirv.mlir.addressof @{name} : {buffer}\n%{name}p = spirv.AccessChain %{name}s[%first, %i] {chain}\n"
        f'%{name} = spirv.Load "StorageBuffer" %{name}p : {t}'
        for name in names
    )
    stores = "\n".join(
        f"{text.replace('%r', f'%r{n}').replace('%p', f'%p{n}')}\n%k{n} = spirv.Constant {n * count} : i32\n%j{n} = spirv.IAdd %i, %k{n} : i32\n"
        f'%q{n} = spirv.AccessChain %out[%first, %j{n}] {chain}\nspirv.Store "StorageBuffer" %q{n}, %r{n} : {t}'
        for n, text in enumerate(texts)
    )
    variables = "\n".join(
        f"spirv.GlobalVariable @{name} bind(0, {n}) : {buffer}"
        for n, name in enumerate([*names, "out"])
    )
    return f"""spirv.module Logical GLSL450 requires #spirv.vce<v1.3, [Shader, Int8, Int16, Int64, StorageBuffer16BitAccess], []> {{
spirv.GlobalVariable @id built_in("GlobalInvocationId") : !spirv.ptr<vector<3xi32>, Input>
{variables}
spirv.func @main() "None" {{
%first = spirv.Constant 0 : i32
%zero = spirv.Constant 0 : {t}
%one = spirv.Constant 1 : {t}
%idp = spirv.mlir.addressof @id : !spirv.ptr<vector<3xi32>, Input>
%id = spirv.Load "Input" %idp : vector<3xi32>
%i = spirv.CompositeExtract %id[0 : i32] : vector<3xi32>
%out = spirv.mlir.addressof @out : {buffer}
{loads}
{stores}
spirv.Return
}}
spirv.EntryPoint "GLCompute" @main, @id
spirv.ExecutionMode @main "LocalSize", 64, 1, 1
}}"""


@pytest.mark.parametrize("bits", [16, 32, 64])
def test_integer_ops_agree(bits):
    need_lavapipe()
    count, kind, random = 1024, np.iinfo(f"i{bits // 8}"), np.random.default_rng(bits)
    edges = [
        0,
        1,
        2,
        3,
        7,
        -1,
        -2,
        -7,
        255,
        256,
        bits,
        kind.min,
        kind.min + 1,
        kind.max,
        kind.max - 1,
        1 << bits // 2,
    ]
    a, b = random.integers(kind.min, kind.max, (2, count), kind.dtype) >> random.integers(
        0, bits, (2, count), kind.dtype
    )
    a[:256], b[:256] = np.array(list(itertools.product(edges, edges)), kind.dtype).T
    offset = random.integers(0, bits, count)
    data = {
        "a": a,
        "b": b,
        "d": np.where((b == 0) | (b == -1) & (a == kind.min), 5, b),
        "s": b % bits,
        "o": offset,
        "n": random.integers(0, bits - offset + 1),
    }
    arguments = [explorer.Argument("out", "zeros", (len(rows(f"i{bits}")), count))]
    for name, values in data.items():
        np.save(file := io.BytesIO(), values)
        arguments.append(explorer.Argument(name, "file", npy=file.getvalue()))
    launch = explorer.Launch(grid=(count // 64, 1, 1), arguments=tuple(arguments))
    bundle = compiled(shader(bits, count, rows(f"i{bits}").values()), launch=launch).bundle
    real, ours = (
        explorer.run_bundle(bundle, device).outputs[0].values for device in ("vulkan", "cpu")
    )
    assert all(row.any() for row in real)
    assert [
        name for name, x, y in zip(rows(f"i{bits}"), real, ours, strict=True) if (x != y).any()
    ] == []


_IN_GLSL = """FAbs FSign Ceil Floor Round RoundEven Fract Sqrt InverseSqrt Exp Exp2 Log Log2
    Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh"""
FLOAT_OPS = {
    **dict.fromkeys(["FNegate", *(f"GL.{name}" for name in _IN_GLSL.split())], "a"),
    **dict.fromkeys(["FAdd", "FMul", "FDiv", "FRem", "FMod", "GL.FMax", "GL.FMin", "GL.Pow"], "ab"),
    **dict.fromkeys(["GL.Fma", "GL.FClamp"], "abd"),
}
"""Each with its operands."""


def test_floats_are_within_what_vulkan_allows():
    need_lavapipe()
    count, random, f32 = 1024, np.random.default_rng(0), type_of("f32")
    edges = [0, -0.0, 1, -1, 0.5, -0.5, 2.5, 3, -3, 7, 1e-40, 1e-10, 1e10, 3e38, np.inf, np.nan]
    data = (random.normal(size=(3, count)) * 10.0 ** random.integers(-3, 3, (3, count))).astype(
        "f4"
    )
    data[:2, :256] = np.array(list(itertools.product(edges, edges))).T
    texts = [
        "".join(f"%p{own}_ = spirv.Bitcast %{own} : i32 to f32\n" for own in operands)
        + f"%p = spirv.{name} {', '.join(f'%p{own}_' for own in operands)} : f32\n"
        + "%r = spirv.Bitcast %p : f32 to i32"
        for name, operands in FLOAT_OPS.items()
    ]
    arguments = [explorer.Argument("out", "zeros", (len(texts), count))]
    for name, values in zip("abdson", itertools.cycle(data)):
        np.save(file := io.BytesIO(), values.view("i4"))
        arguments.append(explorer.Argument(name, "file", npy=file.getvalue()))
    launch = explorer.Launch(grid=(count // 64, 1, 1), arguments=tuple(arguments))
    bundle = compiled(shader(32, count, texts), launch=launch).bundle
    real = explorer.run_bundle(bundle, "vulkan").outputs[0].values
    execution, outside = Execution(Inputs(count, (), False), Buffers()), []
    execution.leeway = Leeway.SPECIAL_FLOATS
    for (name, operands), row in zip(FLOAT_OPS.items(), real, strict=True):
        op = Op(f"spirv.{name}", tuple(operands), ("r",), (), None, [])
        op.operand_types, op.types = (f32,) * len(operands), (f32,)
        *given, theirs = (
            Value(own.view("u4").astype("u8")) for own in (*data[: len(operands)], row)
        )
        with np.errstate(all="ignore"):
            ours = execution.handler(op)(execution, op, *given)
            outside += [name] * bool(differs(ours, theirs, f32).any())
    assert outside == []
