"""A pipeline of passes, and how it is written and read as text."""

import difflib
import functools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from explorer import limits
from explorer.errors import UsageError
from explorer.ir.lexer import split_outside_brackets
from explorer.passes import (
    CATALOGUE,
    DEFAULT_PIPELINE,
    NAMED_PIPELINES,
    PATTERN_NAMES,
    SWITCH,
    USER_PASS,
    Catalogue,
)

_ANCHORS = (
    *("builtin.module", "func.func", "gpu.module", "gpu.func"),
    *("llvm.func", "spirv.module", "spirv.func"),
)
_IREE_ANCHORS = (
    *("util.func", "util.initializer", "flow.executable", "stream.executable", "hal.executable"),
    *("hal.executable.variant", "vm.module", "vm.func", "vm.initializer"),
)
"""For the passes that its logs name."""


@dataclass(frozen=True)
class Pass:
    """One use of a pass. `anchors` are the ops it is nested under, below the top module."""

    name: str
    options: tuple[tuple[str, str], ...] = ()
    anchors: tuple[str, ...] = ()
    script: str = field(default="", compare=False, repr=False)
    """For `transform-interpreter`, that of the source."""

    def __str__(self) -> str:
        return nest(self.anchors, with_options(self.name, self.options))

    def option(self, name: str) -> str:
        known = CATALOGUE[self.name].options if self.name in CATALOGUE else ()
        defaults = {option.name: option.default for option in known}
        return dict(self.options).get(name, defaults.get(name, ""))

    @property
    def is_ours(self) -> bool:
        """Whether it is written in Python: by us, or by the user."""
        return self.has_rules or (self.name in CATALOGUE and bool(CATALOGUE[self.name].fixup))

    @property
    def has_rules(self) -> bool:
        return self.name in CATALOGUE and bool(CATALOGUE[self.name].rules)

    @property
    def is_in_mlir(self) -> bool:
        return not (self.is_ours or (self.name in CATALOGUE and CATALOGUE[self.name].script))

    @property
    def needs_built_in(self) -> bool:
        return not self.is_in_mlir and self.name != USER_PASS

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
        return bool(re.fullmatch(PATTERN_NAMES, pattern)) and _names(pattern) == [pattern]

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


def for_mlir(pass_: Pass) -> str:
    """The pass as MLIR knows it, which has no `fold`."""
    if pass_.name != "fold":
        return str(pass_)
    return str(
        Pass("canonicalize", (*pass_.options, ("enable-patterns", "none_such")), pass_.anchors)
    )


def switched(pipeline: Pipeline, pass_name: str, rule: str, on: bool) -> Pipeline:
    """In every use of the pass, or the next one would do the same rewrite."""
    return tuple(
        pass_.switching(rule, on) if pass_.name == pass_name else pass_ for pass_ in pipeline
    )


def with_user_rules(pipeline: Pipeline) -> Pipeline:
    """They run on the IR as it was written, and again on what the other passes made of it."""
    if any(pass_.name == USER_PASS for pass_ in pipeline):
        return pipeline
    rules = Pass(USER_PASS)
    if format_pipeline(pipeline) == DEFAULT_PIPELINE:  # its last two passes clear up after rules
        return (rules, *pipeline[:-2], rules, *pipeline[-2:])
    return (rules, *pipeline, rules) if pipeline else (rules,)


def nest(anchors: tuple[str, ...], text: str) -> str:
    return "".join(f"{anchor}(" for anchor in anchors) + text + ")" * len(anchors)


def nested_text(pass_: Pass, ops: Iterable[tuple[str, ...]]) -> str:
    """For MLIR, which does not nest a pass by itself. Each op is a path from the top module."""
    return ",".join(for_mlir(replace(pass_, anchors=path)) for path in dict.fromkeys(ops))


def for_mlir_opt(passes: Pipeline, has_kernels: bool = True, is_shown: bool = False) -> list[str]:
    """Its flags. A pass that is named bare is nested under the ops that it runs on."""

    def paths(pass_: Pass) -> list[tuple[str, ...]]:
        kinds = CATALOGUE[pass_.name].runs_on if pass_.name in CATALOGUE else ()
        if pass_.anchors or not kinds:
            return [pass_.anchors]
        inside = [("gpu.module", kind) for kind in kinds if kind in ("func.func", "gpu.func")]
        return [kinds[:1], *inside * has_kernels]

    has_options = any(for_mlir(pass_) != pass_.name for pass_ in passes)
    if all(paths(pass_) == [()] for pass_ in passes) and not (is_shown and has_options):
        return [f"--{for_mlir(pass_).replace('{', '=', 1).removesuffix('}')}" for pass_ in passes]
    texts = (nested_text(pass_, paths(pass_)) for pass_ in passes)
    return [f"--pass-pipeline=builtin.module({','.join(texts)})"]


@functools.cache
def passes_of(text: str) -> Pipeline:
    """For a pipeline in `passes.py`, or its name."""
    named = NAMED_PIPELINES.get(text)
    return parse_pipeline(",".join(named.parts) if named else text)


def groups_of(pipeline: Pipeline) -> Iterator[tuple[str, Pipeline]]:
    """Each named pipeline in it, and each other pass, with its text."""
    while pipeline:
        names = (name for name in NAMED_PIPELINES if _begins(pipeline, passes_of(name)))
        group = passes_of(name) if (name := next(names, "")) else pipeline[:1]
        yield name or str(pipeline[0]), group
        pipeline = pipeline[len(group) :]


def _begins(pipeline: Pipeline, start: Pipeline) -> bool:
    return pipeline[: len(start)] == start


def extended(pipeline: Pipeline, name: str) -> Pipeline:
    """By a named pipeline. After `to-nvvm`, `to-llvm` adds only its second half."""
    last, named = [(), *(group for _, group in groups_of(pipeline))][-1], passes_of(name)
    return pipeline + named[len(last) * (len(last) > 1 and _begins(named, last)) :]


def format_pipeline(pipeline: Pipeline) -> str:
    """The passes of a named pipeline are written as its name."""
    text = ",".join(name for name, _ in groups_of(pipeline))
    nested_module = any(pass_.anchors[:1] == ("builtin.module",) for pass_ in pipeline)
    return f"builtin.module({text})" if nested_module else text


_ELEMENT = re.compile(r"\s*(?:--?)?([\w.-]+)\s*(?:\{((?:[^{}]|\{[^{}]*\})*)\}|(\())?|\s*([,)])")
_OPTION = re.compile(r"""\s*([\w-]+)(?:=((?:"[^"]*"|'[^']*'|\{[^{}]*\}|[^\s"'])*))?\s*""")


def parse_pipeline(text: str, catalogue: Catalogue | None = CATALOGUE) -> Pipeline:
    """Read `canonicalize{top-down=false},cse`, or MLIR's `builtin.module(...)` form.

    Give no catalogue only for the pipeline of a trace, which its engine has accepted."""
    passes: Pipeline = ()
    for element in _elements(text.strip(), catalogue):
        passes = extended(passes, element) if isinstance(element, str) else (*passes, element)
        if len(passes) > limits.PIPELINE_PASSES:
            raise UsageError(f"a pipeline may have {limits.PIPELINE_PASSES} passes, and no more")
    return passes


def written_passes(text: str) -> Iterator[Pass]:
    """As MLIR printed them: unchecked, and as far as they can be read."""
    return (Pass(each) if isinstance(each, str) else each for each in _elements(text.strip(), None))


def _elements(text: str, catalogue: Catalogue | None) -> Iterator[Pass | str]:
    """A named pipeline comes as its name."""
    opened: list[str] = []
    position = 0
    while position < len(text):
        match = _ELEMENT.match(text, position)
        if not match or (match[4] == ")" and not opened):
            raise UsageError(f"cannot read the pipeline from '{text[position:][:40].strip()}' on")
        name, options, opens, mark = match.groups()
        position = match.end()
        if opens:
            is_known = name in _ANCHORS + _IREE_ANCHORS
            is_op = is_known or (not _is_built_in(catalogue) and "." in name)
            if not is_op or len(opened) > len(_ANCHORS):
                raise UsageError(f"passes can be nested under {', '.join(_ANCHORS)}; not '{name}'")
            opened.append(name)
        elif mark == ")":
            opened.pop()
        elif name:
            anchors = opened[1:] if opened[:1] == ["builtin.module"] else opened
            parts = name, tuple(_options(name, options or "")), tuple(anchors)
            if name in NAMED_PIPELINES:
                if options or anchors:
                    raise UsageError(
                        f"{name} is a pipeline, so it has no options and is not nested"
                    )
                yield name
                continue
            yield Pass(*parts) if catalogue is None else checked_pass(*parts, catalogue)
    if opened:
        raise UsageError(f"the pipeline lacks the ')' that closes '{opened[-1]}('")


def _is_built_in(catalogue: Catalogue | None) -> bool:
    return catalogue is not None and list(catalogue) == list(CATALOGUE)


def _options(name: str, text: str) -> Iterator[tuple[str, str]]:
    position, text = 0, text.strip()
    while position < len(text):
        if not (match := _OPTION.match(text, position)):
            raise UsageError(f"cannot read the options of {name} from '{text[position:][:40]}' on")
        written = "true" if match[2] is None else match[2]
        yield match[1], re.sub("[\"']|^{(?=.*}$)|(?<!{anonymous)}$", "", written)
        position = match.end()


def checked_pass(
    name: str,
    options: Iterable[tuple[str, str]] = (),
    anchors: tuple[str, ...] = (),
    catalogue: Catalogue = CATALOGUE,
) -> Pass:
    if name not in catalogue:
        names = [*catalogue, *NAMED_PIPELINES]
        error = UnknownPassError(f"there is no pass '{name}'; {offer(name, names)}")
        error.name = name
        raise error
    info = catalogue[name]
    if info.refusal:
        raise UsageError(f"{name} may not run here: {info.refusal}")
    if not info.explanation:  # the engine checks them, once it has asked MLIR
        return Pass(name, tuple(dict(options).items()), anchors)
    known = {option.name: option for option in info.options}
    given = {}
    for key, value in options:
        if key not in known:
            raise UsageError(f"{name} has no option '{key}'; {offer(key, list(known))}")
        option = known[key]
        if option.refusal:
            raise UsageError(f"{name}'s {key} may not be set here: {option.refusal}")
        if option.choices == SWITCH:
            value = {"1": "true", "0": "false"}.get(value, value)
        if value != option.default and not option.accepts(value):
            allowed = f"; use {' or '.join(map(repr, option.choices))}" if option.choices else ""
            raise UsageError(f"'{value}' is no value for {name}'s {key}{allowed}")
        given[key] = value
    changed = tuple((key, value) for key, value in given.items() if value != known[key].default)
    return Pass(name, changed, anchors)


class UnknownPassError(UsageError):
    name = ""


def offer(word: str, known: list[str]) -> str:
    if close := difflib.get_close_matches(word, known, n=1, cutoff=0.75):
        return f"did you mean '{close[0]}'?"
    if len(known) > 40:
        return "`ir-explorer passes` lists them"
    return f"there are {', '.join(known)}" if known else "it takes none"
