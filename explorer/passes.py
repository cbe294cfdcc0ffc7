"""The catalogue of passes, and pipelines of them. Nothing outside a catalogue reaches MLIR."""

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from explorer import limits
from explorer.errors import UsageError
from explorer.syntax import split_outside_brackets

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
    needs: str = ""
    """Said when the pass fails."""
    rules: str = ""
    """For a pass of ours, its module in `explorer/rules/`."""
    triggers: tuple[str, ...] = ()
    """Without one of these in the text, a pass of ours has nothing to do."""
    refusal: str = ""
    """Why a pass of another build may not run."""


Catalogue = Mapping[str, PassInfo]


_SWITCH = ("true", "false")
_COUNT = r"-1|[1-9]\d{0,5}"
_PATTERN_NAMES = r"(?:[\w:<>(), &*.-]|\{anonymous\})*"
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
_RULES = (Option("disable-rules", "Names of rules to leave out.", "", (), r"[^{}\"']*"),)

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
            _RULES,
            rules="tma",
            triggers=("nvgpu.tma.create", "predicate"),
        ),
        PassInfo(
            "coopmatrix-fold",
            f"Matrix algebra, such as m - m ({OURS}).",
            _RULES,
            rules="coopmatrix",
            triggers=("coopmatrix<",),
        ),
        PassInfo(
            "coopmatrix-nv-to-khr",
            f"Turns NV cooperative matrices into KHR ones, inferring their use ({OURS}).",
            rules="nv_to_khr",
            triggers=("NV.coopmatrix<", "CooperativeMatrixNV"),
        ),
        PassInfo(
            USER_PASS,
            f"Your own rules, from --rules ({OURS}).",
            _RULES,
            rules="user",
            triggers=("",),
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
        known = CATALOGUE[self.name].options if self.name in CATALOGUE else ()
        return ({option.name: option.default for option in known} | dict(self.options)).get(
            name, ""
        )

    @property
    def is_ours(self) -> bool:
        """Whether its rules are in Python: ours, or the user's."""
        return self.name in CATALOGUE and bool(CATALOGUE[self.name].rules)

    @property
    def needs_built_in(self) -> bool:
        return self.is_ours and self.name != USER_PASS

    @property
    def _switch(self) -> str:
        return "disable-rules" if self.is_ours else "disable-patterns"

    @property
    def switched_off(self) -> list[str]:
        listed = self.option(self._switch)
        return (
            [*filter(None, map(str.strip, listed.split(",")))] if self.is_ours else _names(listed)
        )

    def can_name(self, pattern: str) -> bool:
        return bool(re.fullmatch(_PATTERN_NAMES, pattern)) and _names(pattern) == [pattern]

    def switching(self, rule: str, on: bool) -> "Pass":
        names = [name for name in self.switched_off if name != rule] + [rule] * (not on)
        options = dict(self.options) | {self._switch: ",".join(names)}
        if not names:
            del options[self._switch]
        return replace(self, options=tuple(options.items()))


Pipeline = tuple[Pass, ...]


def _names(listed: str) -> list[str]:
    """A comma between angle brackets is part of a C++ name."""
    return list(filter(None, map(str.strip, split_outside_brackets(listed, ","))))


def with_options(name: str, options: Iterable[tuple[str, str]]) -> str:
    written = [f"{key}={_quoted(key, value)}" for key, value in options]
    return f"{name}{{{' '.join(written)}}}" if written else name


def _quoted(key: str, value: str) -> str:
    """MLIR would split a name at its comma, and then silently match no pattern."""
    names = _names(value) if key.endswith("-patterns") else []
    if any("," in name for name in names):
        return '{"' + '","'.join(names) + '"}'
    # Up to LLVM 17, the quotes would become part of a name.
    return value if re.fullmatch(r"(?:[\w:<>,.-]|\{anonymous\})+", value) else f'"{value}"'


def for_mlir(one: Pass) -> str:
    """The pass as MLIR knows it, which has no `fold`."""
    if one.name != "fold":
        return str(one)
    return str(Pass("canonicalize", (*one.options, ("enable-patterns", "none_such")), one.anchors))


def with_user_rules(pipeline: Pipeline) -> Pipeline:
    """They run on the IR as it was written, and again on what the other passes made of it."""
    if any(one.name == USER_PASS for one in pipeline):
        return pipeline
    rules = Pass(USER_PASS)
    if format_pipeline(pipeline) == DEFAULT_PIPELINE:  # its last two passes clear up after rules
        return (rules, *pipeline[:-2], rules, *pipeline[-2:])
    return (rules, *pipeline, rules) if pipeline else (rules,)


def nest(anchors: tuple[str, ...], text: str) -> str:
    return "".join(f"{anchor}(" for anchor in anchors) + text + ")" * len(anchors)


def format_pipeline(pipeline: Pipeline) -> str:
    text = ",".join(map(str, pipeline))
    nested_module = any(one.anchors[:1] == ("builtin.module",) for one in pipeline)
    return f"builtin.module({text})" if nested_module else text


_ELEMENT = re.compile(r"\s*(?:--?)?([\w.-]+)\s*(?:\{((?:[^{}]|\{[^{}]*\})*)\}|(\())?|\s*([,)])")
_OPTION = re.compile(r"""\s*([\w-]+)(?:=((?:"[^"]*"|'[^']*'|\{[^{}]*\}|[^\s"'])*))?\s*""")


def parse_pipeline(text: str, catalogue: Catalogue | None = CATALOGUE) -> Pipeline:
    """Read `canonicalize{top-down=false},cse`, or MLIR's `builtin.module(...)` form.

    Give no catalogue only for the pipeline of a trace, which its engine has accepted."""
    passes = tuple(_elements(text.strip(), catalogue))
    if len(passes) > limits.PIPELINE_PASSES:
        raise UsageError(f"a pipeline may have {limits.PIPELINE_PASSES} passes, not {len(passes)}")
    return passes


def _elements(text: str, catalogue: Catalogue | None) -> Iterator[Pass]:
    opened: list[str] = []
    position = 0
    while position < len(text):
        match = _ELEMENT.match(text, position)
        if not match or (match[4] == ")" and not opened):
            raise UsageError(f"cannot read the pipeline from '{text[position:][:40].strip()}' on")
        name, options, opens, mark = match.groups()
        position = match.end()
        if opens:
            is_op = name in _ANCHORS or (catalogue is not CATALOGUE and "." in name)
            if not is_op or len(opened) > len(_ANCHORS):
                raise UsageError(f"passes can be nested under {', '.join(_ANCHORS)}; not '{name}'")
            opened.append(name)
        elif mark == ")":
            opened.pop()
        elif name:
            anchors = opened[1:] if opened[:1] == ["builtin.module"] else opened
            parts = name, tuple(_options(name, options or "")), tuple(anchors)
            yield Pass(*parts) if catalogue is None else checked_pass(*parts, catalogue)
    if opened:
        raise UsageError(f"the pipeline lacks the ')' that closes '{opened[-1]}('")


def _options(name: str, text: str) -> Iterator[tuple[str, str]]:
    position, text = 0, text.strip()
    while position < len(text):
        if not (match := _OPTION.match(text, position)):
            raise UsageError(f"cannot read the options of {name} from '{text[position:][:40]}' on")
        yield (
            match[1],
            "true"
            if match[2] is None
            else re.sub("[\"']|^{(?=.*}$)|(?<!{anonymous)}$", "", match[2]),
        )
        position = match.end()


def checked_pass(
    name: str,
    options: Iterable[tuple[str, str]] = (),
    anchors: tuple[str, ...] = (),
    catalogue: Catalogue = CATALOGUE,
) -> Pass:
    if name not in catalogue:
        raise UsageError(f"there is no pass '{name}'; {offer(name, list(catalogue))}")
    info = catalogue[name]
    if info.refusal:
        raise UsageError(f"{name} may not run here: {info.refusal}")
    known = {option.name: option for option in info.options}
    given = {}
    for key, value in options:
        if key not in known:
            raise UsageError(f"{name} has no option '{key}'; {offer(key, list(known))}")
        option = known[key]
        if option.refusal:
            raise UsageError(f"{name}'s {key} may not be set here: {option.refusal}")
        if option.choices == _SWITCH:
            value = {"1": "true", "0": "false"}.get(value, value)
        if not option.accepts(value):
            allowed = f"; use {' or '.join(map(repr, option.choices))}" if option.choices else ""
            raise UsageError(f"'{value}' is no value for {name}'s {key}{allowed}")
        given[key] = value
    changed = tuple((key, value) for key, value in given.items() if value != known[key].default)
    return Pass(name, changed, anchors or info.anchors)


def offer(word: str, known: list[str]) -> str:
    if close := difflib.get_close_matches(word, known, n=1, cutoff=0.75):
        return f"did you mean '{close[0]}'?"
    if len(known) > 40:
        return "the program's --help lists its passes"
    return f"there are {', '.join(known)}" if known else "it takes none"
