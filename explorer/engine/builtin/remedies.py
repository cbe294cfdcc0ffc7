"""What would let a failed conversion through. Each remedy is tried before it is named."""

from collections.abc import Callable, Iterator, Sequence

from explorer.engine.builtin import mlir, wheels
from explorer.engine.builtin.mlir import Op, ir
from explorer.ir.attributes import Vce, vce_in
from explorer.ir.lexer import items
from explorer.ir.pipeline import Pass, Pipeline
from explorer.workers.child import announce

ENTRY_POINT_ABI, TARGET_ENV = "spirv.entry_point_abi", "spirv.target_env"
EXAMPLE_ABI = f"{ENTRY_POINT_ABI} = #{ENTRY_POINT_ABI}<workgroup_size = [32, 1, 1]>"
PREPARING_PASSES = (
    *("fold-memref-alias-ops", "lower-affine", "inline", "convert-linalg-to-loops"),
    *("expand-strided-metadata", "arith-expand", "convert-vector-to-scf", "canonicalize"),
    *("convert-scf-to-cf", "vector-to-subgroup-mma"),
)
"""Passes that remove ops which conversions have no pattern for."""
_MOST_PASSES = 3
_FEATURES = {
    **dict.fromkeys(["Shader", "Int8", "Int16", "Int64", "Float16", "Float64", "Int64Atomics"], ""),
    **dict.fromkeys(["GroupNonUniform", "GroupNonUniformArithmetic", "GroupNonUniformShuffle"], ""),
    "StorageBuffer8BitAccess": "SPV_KHR_8bit_storage",
    "StorageBuffer16BitAccess": "SPV_KHR_16bit_storage",
    "CooperativeMatrixKHR": "SPV_KHR_cooperative_matrix",
    "": "SPV_KHR_storage_buffer_storage_class",
}
"""Capabilities that a kernel may need, each with its extension."""

Attempt = Callable[[Sequence[str]], str | None]
"""Runs some passes and then the conversion. Gives its diagnostic, or None if it succeeds."""


def illegal_op(diagnostic: str) -> str | None:
    match = mlir.ILLEGAL_OP.search(diagnostic)
    return match[1] if match else None


def pass_remedy(diagnostic: str, candidates: Sequence[str], attempt: Attempt) -> str:
    """A sentence, or nothing. A pass that removes one illegal op may bring in another."""
    op = illegal_op(diagnostic)
    chains: list[tuple[tuple[str, ...], str | None]] = [((), op)]
    for chain, blocker in chains if op else ():
        for name in candidates:
            if (failure := attempt(passes := (*chain, name))) is None:
                return f"Run {','.join(passes)} first: that removes {op}, and the rest converts"
            if len(passes) < _MOST_PASSES and illegal_op(failure) not in (None, op, blocker):
                chains.append((passes, illegal_op(failure)))
    return ""


def remedy(top: Op, conversion: Pipeline, diagnostic: str, candidates: Sequence[str]) -> str:
    """For the built-in engine. `top` is the IR that the conversion was given."""

    def attempt(passes: Sequence[str], start: Op = top) -> str | None:
        announce("looking for a remedy")
        try:
            wheels.run(mlir.clone(start), *map(Pass, passes), *conversion)
        except ir.MLIRError as error:
            return mlir.input_error(error, lambda _: (None, None)).message
        return None

    if not illegal_op(diagnostic):
        return ""
    if conversion[-1].name != "convert-gpu-to-spirv":
        return pass_remedy(diagnostic, candidates, attempt)
    return (
        next(_kernels_without_abi(top), "")
        or pass_remedy(diagnostic, candidates, attempt)
        or _environment_remedy(top, lambda start: attempt((), start) is None)
    )


def targets_spirv(op: mlir.Op) -> bool:
    marks = ENTRY_POINT_ABI, TARGET_ENV
    return any(mark in outer.attributes for outer in mlir.ancestors(op) for mark in marks)


def is_kernel(function: Op) -> bool:
    return "gpu.kernel" in function.attributes or "kernel" in function.attributes


def _kernels_without_abi(top: Op) -> Iterator[str]:
    for op in mlir.find(top, "gpu.func"):
        if is_kernel(op) and ENTRY_POINT_ABI not in op.attributes:
            yield f"@{op.attributes['sym_name'].value} has no block size: add {EXAMPLE_ABI}"


def _environment_remedy(top: Op, converts: Callable[[Op], bool]) -> str:
    """The fewest additions to the target environment with which it converts."""

    def widened(words: Sequence[str]) -> Op:
        copy = mlir.clone(top)
        for op in [op for op in mlir.walk(copy) if TARGET_ENV in op.attributes] or [copy]:
            bare = f"#{TARGET_ENV}<#spirv.vce<v1.0, [], []>, #spirv.resource_limits<>>"
            written = str(op.attributes[TARGET_ENV]) if TARGET_ENV in op.attributes else bare
            text = _with_words(written, words)
            op.attributes[TARGET_ENV] = ir.Attribute.parse(text)
        return copy

    needed = ["v1.6", *filter(None, (*_FEATURES, *_FEATURES.values()))]
    if not converts(widened(needed)):
        return ""
    for word in needed[::-1]:
        if converts(widened(fewer := [other for other in needed if other != word])):
            needed = fewer
    has_one = any(TARGET_ENV in op.attributes for op in mlir.walk(top))
    start = f"It converts if the {TARGET_ENV} has" if has_one else f"Add a {TARGET_ENV} with"
    return f"{start} {', '.join(needed)}" if needed else ""


def _with_words(target_env: str, words: Sequence[str]) -> str:
    old = vce_in(target_env)
    assert old is not None
    extensions = [word for word in words if word.startswith("SPV_")]
    capabilities = [word for word in words if word not in (*extensions, "v1.6")]
    version = "1.6" if "v1.6" in words else old.version
    new = Vce(version, old.capabilities + capabilities, old.extensions + extensions)
    return target_env.replace(items(target_env)[0], str(new))
