"""The catalogue of passes, and pipelines of them. Nothing outside this catalogue reaches MLIR."""

import difflib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from explorer import limits
from explorer.errors import UsageError

DEFAULT_PIPELINE = "canonicalize,nvgpu-fold,coopmatrix-fold,canonicalize,cse"
OURS = "not in upstream MLIR"


@dataclass(frozen=True)
class Option:
    name: str
    explanation: str
    default: str
    choices: tuple[str, ...] = ()
    pattern: str = ""
    """What a value must match, where there are no `choices`."""

    def accepts(self, value: str) -> bool:
        return value in self.choices if self.choices else bool(re.fullmatch(self.pattern, value))


@dataclass(frozen=True)
class PassInfo:
    name: str
    explanation: str
    options: tuple[Option, ...] = ()
    anchors: tuple[str, ...] = ()
    """The ops that the pass runs on, where it cannot run on a whole module."""
    needs: str = ""
    """Said when the pass fails."""
    rules: str = ""
    """For a pass of ours, its module in `explorer/rules/`."""
    triggers: tuple[str, ...] = ()
    """Without one of these in the text, a pass of ours has nothing to do."""


_SWITCH = ("true", "false")
_COUNT = r"-1|[1-9]\d{0,5}"
_PATTERN_NAMES = r"[\w:<>(), ]*"
_DRIVER = (
    Option(
        "region-simplify",
        "Remove dead block arguments; `aggressive` also merges identical blocks.",
        "normal",
        ("disabled", "normal", "aggressive"),
    ),
    Option("top-down", "Visit ops from the first to the last.", "true", _SWITCH),
    Option("max-iterations", "Sweeps over the IR; -1 is no limit.", "10", pattern=_COUNT),
    Option("test-convergence", "Fail if the last sweep still changed the IR.", "false", _SWITCH),
)
_PATTERNS = (
    Option("max-num-rewrites", "Pattern rewrites in a sweep; -1 is no limit.", "-1", (), _COUNT),
    Option("disable-patterns", "C++ names of patterns to leave out.", "", (), _PATTERN_NAMES),
    Option("enable-patterns", "C++ names of the only patterns to use.", "", (), _PATTERN_NAMES),
)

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
        PassInfo(
            "nvgpu-fold",
            f"Static TMA boxes, constant predicates ({OURS}).",
            rules="tma",
            triggers=("nvgpu.tma.create", "predicate"),
        ),
        PassInfo(
            "coopmatrix-fold",
            f"Matrix algebra, such as m - m ({OURS}).",
            rules="coopmatrix",
            triggers=("coopmatrix<",),
        ),
        PassInfo(
            "coopmatrix-nv-to-khr",
            f"Turns NV cooperative matrices into KHR ones, inferring their use ({OURS}).",
            rules="nv_to_khr",
            triggers=("NV.coopmatrix<", "CooperativeMatrixNV"),
        ),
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
            (Option("use-64bit-index", "Make index 64 bits wide, not 32.", "false", _SWITCH),),
            needs="a spirv.target_env on the module that allows all that the kernel uses, and a "
            "spirv.entry_point_abi on each kernel",
        ),
        PassInfo(
            "spirv-lower-abi-attrs",
            "Turns a SPIR-V kernel's arguments into global variables and adds its entry point.",
            anchors=("spirv.module",),
        ),
    )
}

_ANCHORS = ("builtin.module", "func.func", "gpu.module", "gpu.func", "spirv.module", "spirv.func")


@dataclass(frozen=True)
class Pass:
    """One use of a pass. `anchors` are the ops it is nested under, below the top module."""

    name: str
    options: tuple[tuple[str, str], ...] = ()
    anchors: tuple[str, ...] = ()

    def __str__(self) -> str:
        return nest(self.anchors, with_options(self.name, self.options))

    def option(self, name: str) -> str:
        defaults = {option.name: option.default for option in CATALOGUE[self.name].options}
        return (defaults | dict(self.options)).get(name, "")


Pipeline = tuple[Pass, ...]


def with_options(name: str, options: Iterable[tuple[str, str]]) -> str:
    written = [
        f"{key}={value}" if re.fullmatch(r"[\w-]+", value) else f'{key}="{value}"'
        for key, value in options
    ]
    return f"{name}{{{' '.join(written)}}}" if written else name


def nest(anchors: tuple[str, ...], text: str) -> str:
    return "".join(f"{anchor}(" for anchor in anchors) + text + ")" * len(anchors)


def format_pipeline(pipeline: Pipeline) -> str:
    text = ",".join(map(str, pipeline))
    nested_module = any(one.anchors[:1] == ("builtin.module",) for one in pipeline)
    return f"builtin.module({text})" if nested_module else text


_ELEMENT = re.compile(r"\s*(?:--?)?([\w.-]+)\s*(?:\{([^{}]*)\}|(\())?|\s*([,)])")
_OPTION = re.compile(r"""\s*([\w-]+)(?:=((?:"[^"]*"|'[^']*'|[^\s"'])*))?\s*""")


def parse_pipeline(text: str) -> Pipeline:
    """Read `canonicalize{top-down=false},cse`, or MLIR's `builtin.module(...)` form."""
    passes = tuple(_elements(text.strip()))
    if len(passes) > limits.PIPELINE_PASSES:
        raise UsageError(f"a pipeline may have {limits.PIPELINE_PASSES} passes, not {len(passes)}")
    return passes


def _elements(text: str) -> Iterator[Pass]:
    opened: list[str] = []
    position = 0
    while position < len(text):
        match = _ELEMENT.match(text, position)
        if not match or (match[4] == ")" and not opened):
            raise UsageError(f"cannot read the pipeline from '{text[position:][:40].strip()}' on")
        name, options, opens, mark = match.groups()
        position = match.end()
        if opens:
            if name not in _ANCHORS or len(opened) > len(_ANCHORS):
                raise UsageError(f"passes can be nested under {', '.join(_ANCHORS)}; not '{name}'")
            opened.append(name)
        elif mark == ")":
            opened.pop()
        elif name:
            anchors = opened[1:] if opened[:1] == ["builtin.module"] else opened
            yield checked_pass(name, _options(name, options or ""), tuple(anchors))
    if opened:
        raise UsageError(f"the pipeline lacks the ')' that closes '{opened[-1]}('")


def _options(name: str, text: str) -> Iterator[tuple[str, str]]:
    position, text = 0, text.strip()
    while position < len(text):
        if not (match := _OPTION.match(text, position)):
            raise UsageError(f"cannot read the options of {name} from '{text[position:][:40]}' on")
        yield match[1], "true" if match[2] is None else re.sub("[\"']", "", match[2])
        position = match.end()


def checked_pass(
    name: str, options: Iterable[tuple[str, str]] = (), anchors: tuple[str, ...] = ()
) -> Pass:
    if name not in CATALOGUE:
        raise UsageError(f"there is no pass '{name}'; {_offer(name, list(CATALOGUE))}")
    info = CATALOGUE[name]
    known = {option.name: option for option in info.options}
    given = {}
    for key, value in options:
        if key not in known:
            raise UsageError(f"{name} has no option '{key}'; {_offer(key, list(known))}")
        option = known[key]
        if option.choices == _SWITCH:
            value = {"1": "true", "0": "false"}.get(value, value)
        if not option.accepts(value):
            allowed = f"; use {' or '.join(map(repr, option.choices))}" if option.choices else ""
            raise UsageError(f"'{value}' is no value for {name}'s {key}{allowed}")
        given[key] = value
    changed = tuple((key, value) for key, value in given.items() if value != known[key].default)
    return Pass(name, changed, anchors or info.anchors)


def _offer(word: str, known: list[str]) -> str:
    if close := difflib.get_close_matches(word, known, n=1, cutoff=0.75):
        return f"did you mean '{close[0]}'?"
    return f"there are {', '.join(known)}" if known else "it takes none"
