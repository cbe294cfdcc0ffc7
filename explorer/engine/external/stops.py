"""Stops that can be written as text: a few ops that one of upstream's patterns rewrites."""

import functools
from dataclasses import dataclass, replace

from explorer.engine.builds import Build
from explorer.engine.external import program
from explorer.ir.pipeline import with_options
from explorer.ir.read.printout import STOP, Printout

_CLANG, _GCC = "(anonymous namespace)::", "{anonymous}::"


@dataclass(frozen=True)
class Stop:
    pattern: str
    """Empty if this build cannot be told its name: LLVM 16 takes no name with a space."""
    inner: str
    """The pattern cannot match the user's IR if that lacks this op."""
    unvisited: str
    """Text that the pattern takes away."""
    ops: tuple[str, ...]

    def text(self, name: str) -> str:
        return "\n".join(f'{op.replace("%", f"%{name}_")} loc("{name}")' for op in self.ops)

    def fits(self, text: str) -> bool:
        """A `spirv.module` may hold only SPIR-V."""
        return self.inner.startswith("spirv.") or "spirv.module" not in text

    def drawbacks(self, text: str) -> tuple[bool, bool]:
        return not self.pattern, f"{self.inner} " in text


def _negated(compare: str, type_: str) -> Stop:
    pointer = "!spirv.ptr<i1, Function>"
    ops = (
        f'%a = "spirv.Undef"() : () -> {type_}',
        f'%b = "spirv.Undef"() : () -> {type_}',
        f'%p = "spirv.Undef"() : () -> {pointer}',
        f'%c = "spirv.{compare}"(%a, %b) : ({type_}, {type_}) -> i1',
        '%n = "spirv.LogicalNot"(%c) : (i1) -> i1',
        f'"spirv.Store"(%p, %n) : ({pointer}, i1) -> ()',
    )
    return Stop(
        f"{_CLANG}ConvertLogicalNotOf{compare}", f"spirv.{compare}", "spirv.LogicalNot ", ops
    )


_STOPS = (
    _negated("LogicalEqual", "i1"),
    _negated("LogicalNotEqual", "i1"),
    _negated("INotEqual", "i32"),
    _negated("IEqual", "i32"),
    Stop(
        "CollapseShapeOpMemRefCastFolder",
        "memref.collapse_shape",
        "memref<?x3xf32> into",
        (
            '%a = "stop.source"() : () -> memref<2x3xf32>',
            '%b = "memref.cast"(%a) : (memref<2x3xf32>) -> memref<?x3xf32>',
            '%c = "memref.collapse_shape"(%b) {reassociation = [[0, 1]]}'
            " : (memref<?x3xf32>) -> memref<?xf32>",
            '"stop.sink"(%c) : (memref<?xf32>) -> ()',
        ),
    ),
)


@functools.cache
def working_stops(build: Build) -> list[Stop]:
    """Tried out, as a build may lack a dialect, and names patterns as its compiler did."""
    options = {option.name for option in build.catalogue["canonicalize"].options}
    if not {"max-num-rewrites", "enable-patterns", "region-simplify"} <= options:
        return []
    named: dict[Stop, str] = {}
    for namespace in (_CLANG, _GCC):
        names = {stop: stop.pattern.replace(_CLANG, namespace) for stop in _STOPS}
        named |= {stop: names[stop] for stop in _halting(build, ",".join(names.values()))}
        if len(named) == len(_STOPS):
            return [replace(stop, pattern=named[stop]) for stop in _STOPS]
    return [replace(stop, pattern=named.get(stop, "")) for stop in _halting(build, "")]


def _halting(build: Build, only: str) -> list[Stop]:
    text = "\n".join(stop.text(f"{STOP}{index}") for index, stop in enumerate(_STOPS))
    pass_ = with_options("canonicalize", [("enable-patterns", only)] if only else [])
    flags = [f"--pass-pipeline=builtin.module({pass_})", *program.WITH_LOCATIONS]
    left = Printout(program.run(build, text, flags, "starting").text).stops
    # In a build without the dialect, the ops stay as they were written.
    return [
        stop
        for index, stop in enumerate(_STOPS)
        if (own := "".join(line for name, line in left if name == f"{STOP}{index}"))
        and f'"{stop.inner}"' not in own
        and stop.unvisited not in own
    ]
