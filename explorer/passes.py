"""The catalogue of passes and their options. Nothing outside a catalogue reaches MLIR."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

DEFAULT_PIPELINE = "canonicalize,nvgpu-fold,coopmatrix-fold,canonicalize,cse"
OURS = "not in upstream MLIR"
USER_PASS = "user-rules"
USER_ACTIVITY = "running your rules"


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
    options: tuple[Option, ...] = ()
    anchors: tuple[str, ...] = ()
    """The ops that the pass runs on, where it cannot run on a whole module."""
    rules: str = ""
    """For a pass of ours, its module in `explorer/rules/`."""
    triggers: tuple[str, ...] = ()
    """Without one of these in the text, a pass of ours has nothing to do."""
    refusal: str = ""
    """Why a pass of another build may not run."""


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
_TMA = "nvgpu.tma.create", "predicate"


def _ours(name: str, explanation: str, module: str, *triggers: str) -> PassInfo:
    """A pass of the `RULES` in a module. With no triggers, it is tried on all IR."""
    switch = Option("disable-rules", "Names of rules to leave out.", "", (), r"[^{}\"']*")
    return PassInfo(name, f"{explanation} ({OURS}).", (switch,), (), module, triggers or ("",))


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
        _ours("nvgpu-fold", "Static TMA boxes, constant predicates", "tma", *_TMA),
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
        PassInfo("symbol-dce", "Removes private functions and globals that nothing refers to."),
        PassInfo(
            "loop-invariant-code-motion",
            "Moves ops that give the same value in every iteration out of their loop.",
        ),
        PassInfo(
            "fold-memref-alias-ops",
            "Makes loads and stores index the original memref, not a subview or reshape of it.",
        ),
        PassInfo(
            "lower-affine", "Turns affine loops, maps and accesses into scf, arith and memref."
        ),
        PassInfo("convert-scf-to-cf", "Turns structured loops and ifs into blocks and branches."),
        PassInfo(
            "gpu-launch-sink-index-computations",
            "Copies constants into each gpu.launch, so that they do not become kernel arguments.",
        ),
        PassInfo(
            "gpu-kernel-outlining",
            "Moves the body of each gpu.launch into a kernel function in a gpu.module.",
        ),
        PassInfo(
            "convert-gpu-to-spirv",
            "Translates the kernels of each gpu.module into a spirv.module.",
            (Option("use-64bit-index", "Make index 64 bits wide, not 32.", "false", SWITCH),),
        ),
        PassInfo(
            "spirv-lower-abi-attrs",
            "Turns a SPIR-V kernel's arguments into global variables and adds its entry point.",
            anchors=("spirv.module",),
        ),
    )
}
OUR_FOLDS = tuple(name for name, info in CATALOGUE.items() if info.rules and name.endswith("-fold"))
"""The passes of ours that only simplify, so that `why` may suggest them."""
