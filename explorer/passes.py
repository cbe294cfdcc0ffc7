"""The catalogue of passes and their options. Nothing outside a catalogue reaches MLIR."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import Enum

DEFAULT_PIPELINE = "canonicalize,nvgpu-fold,coopmatrix-fold,canonicalize,cse"
OURS = "not in upstream MLIR"
GREEDY_PASSES = "canonicalize", "fold"
"""They are the greedy driver and no more, so each of their steps is one whole rewrite."""
USUAL_TOPIC, OTHER_BUILD = "Simplifying", "Only in this build"
USER_PASS = "user-rules"
INTERPRETER = "transform-interpreter"
KERNEL_BARRIERS = "gpu-eliminate-kernel-barriers"
USER_ACTIVITY = "running your rules"


class Wheel(Enum):
    """A build of MLIR that is installed with the explorer, by its Python package."""

    IREE = "iree"
    NVIDIA = "numba_cuda_mlir"


@dataclass(frozen=True)
class Option:
    name: str
    explanation: str
    default: str
    choices: tuple[str, ...] = ()
    pattern: str = ""
    """What a value must match, where there are no `choices`."""
    refusal: str = ""
    """Why it may not be used."""

    def accepts(self, value: str) -> bool:
        return value in self.choices if self.choices else bool(re.fullmatch(self.pattern, value))


@dataclass(frozen=True)
class PassInfo:
    name: str
    explanation: str
    """Empty where MLIR has yet to be asked for it, and for the options: see `engine/manual.py`."""
    options: tuple[Option, ...] = ()
    runs_on: tuple[str, ...] = ()
    """The ops that the pass runs on, where it cannot run on a whole module."""
    rules: str = ""
    """For a pass of ours, its module in `explorer/rules/`."""
    triggers: tuple[str, ...] = ()
    """Without one of these in the text, a pass of ours has nothing to do."""
    refusal: str = ""
    """Why it may not run."""
    is_pipeline: bool = False
    """One of another build's own, which stands for its passes."""
    topic: str = USUAL_TOPIC
    wheel: Wheel = Wheel.IREE
    fixup: str = ""
    """For a pass of ours that has no rules, its function in `explorer/engine/fixups/`."""
    script: str = ""
    """For a pass of ours that only applies IREE's or upstream's transform ops, those, on `%op`."""


Catalogue = Mapping[str, PassInfo]


SWITCH = ("true", "false")
_COUNT = r"-1|[1-9]\d{0,5}"
PATTERN_NAMES = r"(?:[\w:<>(), &*.-]|\{anonymous\})*"
_DRIVER = (
    Option(
        "region-simplify",
        "Remove dead block arguments; `aggressive` also merges identical blocks.",
        "normal",
        ("disabled", "normal", "aggressive"),
    ),
    Option("top-down", "Visit ops from the first to the last.", "true", SWITCH),
    Option("max-iterations", "Sweeps over the IR; -1 is no limit.", "10", pattern=_COUNT),
    Option("test-convergence", "Fail if the last sweep still changed the IR.", "false", SWITCH),
)
_PATTERNS = (
    Option("max-num-rewrites", "Pattern rewrites in a sweep; -1 is no limit.", "-1", (), _COUNT),
    Option("disable-patterns", "C++ names of patterns to leave out.", "", (), PATTERN_NAMES),
    Option("enable-patterns", "C++ names of the only patterns to use.", "", (), PATTERN_NAMES),
)
_NVGPU = "nvgpu.tma.create", "predicate", "gpu.subgroup_mma_elementwise"


def _ours(name: str, explanation: str, module: str, *triggers: str) -> PassInfo:
    """A pass of the `RULES` in a module. With no triggers, it is tried on all IR."""
    switch = Option("disable-rules", "Names of rules to leave out.", "", (), r"[^{}\"']*")
    return PassInfo(name, f"{explanation} ({OURS}).", (switch,), (), module, triggers or ("",))


_UPSTREAM = {
    USUAL_TOPIC: """symbol-dce sccp mem2reg sroa remove-dead-values control-flow-sink
        loop-invariant-code-motion loop-invariant-subset-hoisting symbol-privatize topological-sort
        duplicate-function-elimination math-uplift-to-fma generate-runtime-verification""",
    "Loops": """lower-affine convert-scf-to-cf scf-parallel-loop-fusion scf-parallel-loop-tiling
        affine-data-copy-generate affine-expand-index-ops affine-expand-index-ops-as-affine
        affine-fold-memref-alias-ops affine-loop-coalescing affine-loop-fusion
        affine-loop-invariant-code-motion affine-loop-normalize affine-loop-tile affine-loop-unroll
        affine-loop-unroll-jam affine-parallelize affine-pipeline-data-transfer
        affine-raise-from-memref affine-scalrep affine-simplify-min-max
        affine-simplify-structures""",
    "Linalg and tensors": """convert-elementwise-to-linalg convert-linalg-to-affine-loops
        convert-linalg-to-loops convert-linalg-to-parallel-loops linalg-block-pack-matmul
        linalg-fold-into-elementwise linalg-fold-unit-extent-dims linalg-fuse-elementwise-ops
        linalg-generalize-named-ops linalg-inline-scalar-operands linalg-morph-ops
        linalg-specialize-generic-ops simplify-depthwise-conv tosa-to-arith tosa-to-linalg
        tosa-to-tensor reify-result-shapes resolve-ranked-shaped-type-result-dims
        resolve-shaped-type-result-dims outline-shape-computation remove-shape-constraints
        shape-to-shape-lowering convert-shape-to-std""",
    "Bufferization": """one-shot-bufferize eliminate-empty-tensors empty-tensor-to-alloc-tensor
        buffer-deallocation-simplification ownership-based-buffer-deallocation
        buffer-results-to-out-params bufferization-lower-deallocations
        drop-equivalent-buffer-results optimize-allocation-liveness""",
    "Memrefs": """fold-memref-alias-ops expand-strided-metadata expand-realloc flatten-memref
        memref-emulate-wide-int memref-expand normalize-memrefs bubble-down-memory-space-casts""",
    "Vectors": """affine-super-vectorize convert-vector-to-scf iree-llvmgpu-vector-to-gpu
        iree-spirv-vector-to-gpu-subgroup-mma-ops iree-llvmgpu-vector-lowering
        iree-spirv-initial-vector-lowering iree-spirv-final-vector-lowering
        iree-codegen-vector-transfer-lowering iree-codegen-drop-vector-unit-dims""",
    "GPU": """gpu-launch-sink-index-computations gpu-kernel-outlining gpu-eliminate-barriers
        gpu-async-region gpu-decompose-memrefs gpu-map-parallel-loops nvgpu-optimize-shared-memory
        nvvm-attach-target spirv-attach-target rocdl-attach-target xevm-attach-target""",
    "To NVVM and LLVM": """convert-nvgpu-to-nvvm convert-gpu-to-nvvm convert-nvvm-to-llvm
        convert-arith-to-llvm convert-cf-to-llvm convert-complex-to-llvm convert-complex-to-standard
        convert-func-to-llvm convert-index-to-llvm convert-math-to-llvm finalize-memref-to-llvm
        gpu-to-llvm reconcile-unrealized-casts llvm-add-comdats llvm-legalize-for-export
        llvm-optimize-for-nvvm-target llvm-request-c-wrappers llvm-use-default-visibility""",
    "To SPIR-V": """convert-gpu-to-spirv spirv-lower-abi-attrs convert-cf-to-spirv
        convert-func-to-spirv""",
    "Scripts": INTERPRETER,
    "Other targets": """amdgpu-emulate-atomics amdgpu-fold-memrefs-ops amdgpu-maskedload-to-load
        amdgpu-resolve-strided-metadata arm-neon-2d-to-intr arm-sme-outer-product-fusion
        arm-sme-vector-legalization enable-arm-streaming""",
}
"""By topic, the passes of the wheels that touch nothing but the IR. `buffer-hoisting`,
`buffer-loop-hoisting` and `promote-buffers-to-stack` are left out, as they do nothing in IREE's."""
_IN_NVIDIAS = """duplicate-function-elimination math-uplift-to-fma convert-shape-to-std
    convert-vector-to-scf nvgpu-optimize-shared-memory convert-nvgpu-to-nvvm convert-gpu-to-nvvm
    convert-nvvm-to-llvm convert-arith-to-llvm convert-cf-to-llvm convert-complex-to-llvm
    convert-func-to-llvm convert-index-to-llvm convert-math-to-llvm finalize-memref-to-llvm
    gpu-to-llvm sroa generate-runtime-verification"""
"""IREE's wheel has the last two as well, but there they do not know the ops of `memref`."""
_FUNCTIONS = "func.func", "gpu.func", "llvm.func", "spirv.func"
_NESTED = {
    ("gpu.module",): "convert-gpu-to-nvvm",
    ("spirv.module",): "spirv-lower-abi-attrs",
    ("func.func",): """affine-data-copy-generate affine-loop-coalescing affine-loop-normalize
        affine-loop-invariant-code-motion affine-loop-tile affine-parallelize affine-scalrep
        affine-pipeline-data-transfer affine-raise-from-memref affine-simplify-structures
        affine-super-vectorize arm-sme-outer-product-fusion
        enable-arm-streaming gpu-async-region gpu-eliminate-barriers gpu-map-parallel-loops
        optimize-allocation-liveness remove-shape-constraints
        shape-to-shape-lowering llvm-request-c-wrappers""",
    _FUNCTIONS: """affine-loop-unroll affine-loop-unroll-jam affine-simplify-min-max tosa-to-linalg
        iree-llvmgpu-vector-to-gpu iree-spirv-vector-to-gpu-subgroup-mma-ops
        iree-llvmgpu-vector-lowering iree-spirv-initial-vector-lowering
        iree-spirv-final-vector-lowering iree-codegen-vector-transfer-lowering
        iree-codegen-drop-vector-unit-dims""",
}
_RUNS_ON = {name: ops for ops, names in _NESTED.items() for name in names.split()}


def _upstream(name: str, topic: str) -> PassInfo:
    wheel = Wheel.NVIDIA if name in _IN_NVIDIAS.split() else Wheel.IREE
    return PassInfo(name, "", runs_on=_RUNS_ON.get(name, ()), topic=topic, wheel=wheel)


def _patterns(*sets: str) -> str:
    listed = " ".join(f"transform.apply_patterns.vector.{name}" for name in sets)
    return f"transform.apply_patterns to %op {{ {listed} }} : !transform.any_op\n"


def _to_mma(name: str, ops: str, flag: str) -> PassInfo:
    """No pass of the wheels makes mma.sync, and IREE's for matrices fail on scalar arithmetic."""
    op = "transform.iree.vector.vector_to_mma_conversion"
    return PassInfo(
        name,
        f"Turns vector.contract and its transfers into {ops}, by IREE's {op} ({OURS}).",
        runs_on=_FUNCTIONS,
        triggers=("vector.contract",),
        topic="Vectors",
        script=f"{op} %op {{{flag}}} : (!transform.any_op) -> ()\n"
        "transform.apply_dce to %op : !transform.any_op",
    )


_SCRIPTS = (
    _to_mma("vector-to-mma-sync", "nvgpu.mma.sync and ldmatrix", "use_mma_sync"),
    _to_mma("vector-to-subgroup-mma", "gpu.subgroup_mma ops, for wmma or SPIR-V", "use_wmma"),
    PassInfo(
        "gpu-unroll-vectors",
        f"Unrolls a kernel's transfers and contractions, by upstream's patterns ({OURS}).",
        runs_on=("gpu.module",),
        triggers=("vector.transfer_", "vector.contract"),
        topic="Vectors",
        script=_patterns("lower_contraction", "lower_outerproduct", "lower_transpose")
        + _patterns(
            "transfer_permutation_patterns",
            "transfer_to_scf max_transfer_rank = 1 full_unroll = true",
        )
        + _patterns("materialize_masks", "lower_transfer max_transfer_rank = 1")
        + _patterns("lower_transpose", "lower_broadcast"),
    ),
    PassInfo(
        KERNEL_BARRIERS,
        f"The patterns of gpu-eliminate-barriers on each gpu.func, which that pass skips ({OURS}).",
        runs_on=("gpu.func",),
        triggers=("gpu.barrier",),
        topic="GPU",
        script="transform.apply_patterns to %op { transform.apply_patterns.gpu.eliminate_barriers }"
        " : !transform.any_op",
    ),
)
_FIXUPS = tuple(
    PassInfo(name, f"{words} ({OURS}).", triggers=("",), topic=topic, fixup=fixup)
    for topic, rows in {
        "GPU": [
            ("gpu-adopt-kernels", "kernels.adopt_kernels",
             "Makes a gpu.func of an llvm.func kernel, or of a function with device code"),
            ("nvgpu-restore-boxes", "nvvm.restore_boxes",
             "Turns the static sizes of a TMA box back into the operands that MLIR lowers"),
        ],
        "To NVVM and LLVM": [
            ("gpu-expand-ops", "expansions.expand",
             "Spells out the subgroup ops, narrow shuffles and reductions that no pass lowers"),
            ("gpu-lower-matrix-loops", "nvvm.lower_matrix_loops",
             "Lowers scf early where a loop carries a gpu.mma_matrix"),
            ("nvgpu-lower-tensor-map-args", "nvvm.lower_tensor_map_arguments",
             "Makes each tensor map in a kernel's signature a pointer"),
            ("llvm-export-globals", "nvvm.export_globals",
             "Makes dynamic shared memory and a kernel's global variables external"),
        ],
        "To SPIR-V": [
            ("spirv-give-block-sizes", "spirv.give_block_sizes",
             "Gives each kernel a spirv.entry_point_abi from its known_block_size"),
            ("spirv-prepare-entry-points", "spirv.prepare_entry_points",
             "Gives a spirv.module what spirv-lower-abi-attrs needs"),
            ("spirv-declare-requirements", "spirv.declare_requirements",
             "Makes a spirv.module declare all that it uses, as Vulkan asks"),
        ],
    }.items()
    for name, fixup, words in rows
)  # fmt: skip


CATALOGUE = {
    info.name: info
    for info in (
        PassInfo(
            "canonicalize",
            "Folds, applies patterns and removes dead code, to a fixed point.",
            _DRIVER + _PATTERNS,
        ),
        PassInfo(
            "fold",
            "Folding alone: an op becomes a constant or a value that exists. No pattern runs.",
            _DRIVER,
        ),
        _ours("nvgpu-fold", "Static TMA boxes, constant predicates, m * 1", "nvgpu", *_NVGPU),
        _ours("coopmatrix-fold", "Matrix algebra, such as m - m", "coopmatrix", "coopmatrix<"),
        PassInfo(
            "coopmatrix-nv-to-khr",
            f"Turns NV cooperative matrices into KHR ones, inferring their use ({OURS}).",
            rules="nv_to_khr",
            triggers=("NV.coopmatrix<", "CooperativeMatrixNV"),
        ),
        _ours(USER_PASS, "Your own rules, from --rules", "user"),
        PassInfo("cse", "Merges ops that compute the same value from the same operands."),
        PassInfo(
            "inline",
            "Replaces each call by the body of its callee, and canonicalizes the functions.",
            (
                Option(
                    "default-pipeline",
                    "What runs on each function while inlining; empty for nothing.",
                    "canonicalize",
                    ("canonicalize", "cse", ""),
                ),
                Option("max-iterations", "Rounds in a cycle of calls.", "4", (), r"[1-9]\d?"),
            ),
        ),
        *(_upstream(name, topic) for topic, names in _UPSTREAM.items() for name in names.split()),
        *_SCRIPTS,
        *_FIXUPS,
    )
}
OUR_FOLDS = tuple(name for name, info in CATALOGUE.items() if info.rules and name.endswith("-fold"))
"""The passes of ours that only simplify, so that `why` may suggest them."""


def by_topic(infos: Iterable[PassInfo]) -> list[PassInfo]:
    topics = ["Pipelines", *_UPSTREAM, OTHER_BUILD]
    return sorted(infos, key=lambda info: topics.index(info.topic))


# Compile runs these, part by part.
FINDING_KERNELS = "gpu-launch-sink-index-computations,gpu-kernel-outlining,gpu-adopt-kernels"
TO_NVVM_DIALECT = (
    "gpu-unroll-vectors,gpu-expand-ops,gpu.module(convert-linalg-to-loops,lower-affine),"
    "gpu-lower-matrix-loops,nvgpu-lower-tensor-map-args,"
    "gpu.module(convert-nvgpu-to-nvvm,reconcile-unrealized-casts,cse)"
)
TO_LLVM_DIALECT = (
    "gpu.module(convert-vector-to-scf,convert-scf-to-cf,convert-nvvm-to-llvm,"
    "expand-strided-metadata,lower-affine,convert-gpu-to-nvvm,convert-math-to-llvm,"
    "convert-arith-to-llvm,canonicalize,cse,reconcile-unrealized-casts),llvm-export-globals"
)
TO_SPIRV_DIALECT = (
    "spirv-give-block-sizes,"
    "gpu.module(inline{default-pipeline=cse},lower-affine,fold-memref-alias-ops,lower-affine),"
    "convert-gpu-to-spirv"
)
FINISHING_SPIRV = "spirv-prepare-entry-points,spirv-lower-abi-attrs,spirv-declare-requirements"


@dataclass(frozen=True)
class NamedPipeline:
    explanation: str
    parts: tuple[str, ...]


NAMED_PIPELINES = {
    "to-llvm": NamedPipeline(
        "All that Compile runs before LLVM makes PTX: to-nvvm, then the rest to the llvm dialect.",
        (FINDING_KERNELS, TO_NVVM_DIALECT, TO_LLVM_DIALECT),
    ),
    "to-nvvm": NamedPipeline(
        "The first half of to-llvm: each nvgpu op of a kernel becomes nvvm ops.",
        (FINDING_KERNELS, TO_NVVM_DIALECT),
    ),
    "to-spirv": NamedPipeline(
        "All that Compile runs before a shader is serialized.",
        ("coopmatrix-nv-to-khr", FINDING_KERNELS, TO_SPIRV_DIALECT, FINISHING_SPIRV),
    ),
}
