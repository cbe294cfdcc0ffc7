"""Single-step another build's greedy driver, by the stops of `builtin/driver.py` written as text.

A process costs far more than a probe, so the probes of one step go to it together, as the cases of
a split file.
"""

import functools
import itertools
from collections.abc import Iterator, Sequence

from explorer.engine.builds import Build
from explorer.engine.builtin.patterns import logged, profiled
from explorer.engine.builtin.stops import SEALED
from explorer.engine.external import program
from explorer.engine.external.program import ProgramLostError
from explorer.engine.external.recorder import TextRecorder
from explorer.engine.external.stops import Stop
from explorer.engine.listing import summary
from explorer.ir.change import Change, compare
from explorer.ir.ids import NO_ID, Id
from explorer.ir.lexer import is_constant_op
from explorer.ir.lines import Line, users_of
from explorer.ir.pipeline import Pass
from explorer.ir.read.printout import STOP, Printout, TextOp
from explorer.ir.trace import Step

_NEAR, _BATCH = (-1, 0, 1, 2, 3), 8


class StepLostError(Exception):
    """The program crashed or hung on a visit of this op."""

    def __init__(self, visited: Id) -> None:
        self.visited = visited


class _Probe:
    """What came of one stop. `text` is None if the program was lost, and empty if it refused."""

    def __init__(self, text: str | None) -> None:
        self.text = text

    @functools.cached_property
    def top(self) -> Printout:
        return Printout(self.text or "")

    def has(self, op: TextOp) -> bool:
        return not op.parent or f'"{op.tag}"' in (self.text or "")

    @property
    def stop(self) -> str:
        """What is left of it."""
        return "".join(line for name, line in self.top.stops if name == STOP)


class TextStepper:
    def __init__(
        self, build: Build, stops: list[Stop], pass_: Pass, recorder: TextRecorder
    ) -> None:
        self._build, self._pass, self._recorder = build, pass_, recorder
        self._stops = stops
        self._label = f"running {pass_.name}"
        self._target = 0
        simplify = next(
            o for o in build.catalogue[pass_.name].options if o.name == "region-simplify"
        )
        self._no_regions = "disabled" if "disabled" in simplify.choices else "false"

    def steps(self) -> Iterator[tuple[Step, Change]]:
        """Ends early where text cannot carry on, as on IR that does not verify."""
        self._list_ops()
        if self._changes(gathered := self._gathered(self._recorder.tagged)):
            change = self._recorder.capture(gathered.top)
            yield summary.of_constants(change), change
        for target in range(len(self._targets())):
            self._target, near = target, 0
            while True:
                self._list_ops()
                found = self._search(near)
                near = found[0] if found else 0
                if not (step := self._visit(*found) if found else self._regions()):
                    break
                yield step

    def _targets(self) -> list[TextOp]:
        path = self._pass.anchors[::-1]
        return [
            op
            for op in self._recorder.top.ops
            if tuple(outer.name for outer in (op, *op.ancestors()))[:-1] == path
        ]

    def _list_ops(self) -> None:
        """List the ops that a stop may stand above. A stop halts each later target at its top."""
        ops, self._shape = self._recorder.top.ops, self._recorder.top.shape
        self._stop = min(self._stops, key=lambda stop: stop.drawbacks(self._recorder.tagged))
        places: dict[TextOp, list[TextOp]] = {target: [] for target in self._targets()}
        for op in ops:
            if op.parent and op.parent.name not in SEALED and not is_constant_op(op.name):
                for target in places.keys() & set(op.ancestors()):
                    places[target].append(op)
        self._places, *later = [*places.values()][self._target :] or [[]]
        self._guards = [own[0] for own in later if own]

    def _planted(self, place: int | None) -> str:
        lines = self._recorder.tagged.split("\n")
        stops = {op.first: f"{STOP}{index}" for index, op in enumerate(self._guards)}
        if place is not None and place < len(self._places):
            stops[self._places[place].first] = STOP
        for index, name in stops.items():
            lines[index] = f"{self._stop.text(name)}\n{lines[index]}"
        return "\n".join(lines)

    def _run(
        self, texts: Sequence[str], patterns: bool, *flags: str, **overrides: str
    ) -> program.Output:
        options = {"max-iterations": "1", "max-num-rewrites": "1"}
        options["region-simplify"] = self._no_regions
        if patterns and self._pass.name != "fold":
            options |= {key: value for key, value in self._pass.options if "-patterns" in key}
            if "enable-patterns" in options:
                options["enable-patterns"] += f",{self._stop.pattern}"
        else:
            options["enable-patterns"] = self._stop.pattern or "none_such"
        options |= {key.replace("_", "-"): value for key, value in overrides.items()}
        pass_ = Pass("canonicalize", tuple(o for o in options.items() if o[1]), self._pass.anchors)
        flags += (f"--pass-pipeline=builtin.module({pass_})", "--verify-each=false")
        flags += ("--split-input-file",) * (len(texts) > 1) + program.WITH_LOCATIONS
        text = program.SPLIT.join(f"{text}\n{self._recorder.resources}" for text in texts)
        return program.run(self._build, text, flags, self._label)

    def _alone(self, text: str, patterns: bool, **overrides: str) -> _Probe:
        try:
            return _Probe(self._run([text], patterns, **overrides).text)
        except ProgramLostError:
            return _Probe(None)

    def _probes(self, places: list[int]) -> Iterator[_Probe]:
        """One case that fails takes the output of all with it. Then they go one by one."""
        texts = list(map(self._planted, places))
        try:
            outputs = self._run(texts, True).text.split(program.SPLIT)
        except ProgramLostError:
            outputs = [None] * (len(texts) == 1)
        if len(outputs) == len(texts):
            return map(_Probe, outputs)
        return (self._alone(text, True) for text in texts)

    def _changes(self, probe: _Probe) -> bool:
        return bool(probe.text) and probe.top.verifies and probe.top.shape != self._shape

    def _search(self, near: int) -> tuple[int, _Probe] | None:
        """The highest stop that lets anything happen. The last place is that of no stop at all."""
        last, quiet, found = len(self._places), -1, None
        far = (near + 2**power for power in range(3, last.bit_length() + 1))
        guesses = {*(near + offset for offset in _NEAR), *far, last}
        while places := sorted(at for at in guesses if quiet < at <= last):
            for place, probe in zip(places, self._probes(places), strict=True):
                if probe.text is None or self._changes(probe) or not probe.top.verifies:
                    found, last = (place, probe), place - 1
                    break
                quiet = place
            stride = max((last - quiet) // _BATCH, 1)
            guesses = {last, last - 1, last - 2, *range(quiet + 1, last, stride)}
        return found

    def _gathered(self, text: str) -> _Probe:
        """The driver merges and hoists constants before it visits any op."""
        return self._alone(text, False, max_num_rewrites="0")

    def _capture(self, top: Printout) -> Change:
        """New constants are gathered now, or that would be part of the next step."""
        before = self._recorder.lines
        change = self._recorder.capture(top)
        if any(line.is_constant for line in change.new):
            gathered = self._gathered(self._recorder.tagged)
            if gathered.text and gathered.top.shape != top.shape:
                return compare(before, self._recorder.capture(gathered.top).after)
        return change

    def _place_past(self, place: int, outer: TextOp | None = None) -> int:
        """A fold that erases the op round a stop takes the stop too, and the driver runs on."""
        outer = outer or self._places[place].parent
        inside = itertools.takewhile(lambda op: outer in [*op.ancestors()], self._places[place:])
        return place + sum(1 for _ in inside)

    def _visit(self, place: int, probe: _Probe) -> tuple[Step, Change] | None:
        visited = self._places[place - 1] if place else None
        if probe.text is None:
            if visited and place < len(self._places) and self._places[place].parent is visited:
                probe = self._alone(self._planted(place := self._place_past(place)), False)
            if not self._changes(probe):
                raise StepLostError(visited.tag if visited else NO_ID)
        suspects = [op.tag for op in (visited, *visited.ancestors())][::-1] if visited else []
        lines = list(self._recorder.lines.values())
        around = self._around(place)
        if step := self._erasure(place, [op for op in around if _is_unused(lines, op.tag)]):
            return step
        own = probe.stop
        if self._pass.name != "fold" and (not own or self._stop.unvisited in own):
            if not self._stop.pattern and place < len(self._places):
                return self._pattern(suspects, place)  # with any fold that enabled it
            probe = self._alone(self._planted(place), False)
            if not self._changes(probe):
                return self._pattern(suspects, place)
        while probe.text and not probe.stop and place < len(self._places):
            probe = self._alone(self._planted(place := self._place_past(place)), False)
        if not self._changes(probe):
            return None
        change = self._capture(probe.top)
        return summary.of_visit(change, _root(change, suspects)), change

    def _around(self, place: int) -> list[TextOp]:
        """The ops that hold the stop, from the outside in."""
        return [*self._places[place].ancestors()][::-1] if place < len(self._places) else []

    def _erasure(self, place: int, ops: list[TextOp]) -> tuple[Step, Change] | None:
        """A stop has an effect, so a dead op round it stays, though the driver would erase it."""
        for op in ops:
            probe = self._alone(self._planted(self._place_past(place, op)), False)
            if self._changes(probe) and not probe.has(op):
                change = self._capture(probe.top)
                return summary.of_visit(change, op.tag), change
        return None

    def _pattern(self, suspects: list[Id], place: int) -> tuple[Step, Change] | None:
        """No stop is needed, since the driver halts after the pattern; so none can disturb it."""
        logs = "profile-actions-to", "log-actions-to"
        flag = next((flag for flag in logs if flag in self._build.flags), None)
        try:
            output = self._run([self._planted(None)], True, *[f"--{flag}"] * bool(flag))
        except ProgramLostError:
            raise StepLostError(suspects[-1] if suspects else NO_ID) from None
        if not self._changes(probe := _Probe(output.text)):
            return None
        if step := self._erasure(place, [op for op in self._around(place) if not probe.has(op)]):
            return step
        tried = (
            profiled(output.log) if flag == logs[0] else [name for name, _ in logged(output.log)]
        )
        for _ in self._guards:  # each guard's patterns come after the one that made the step
            tried = _without_last_visit(tried, self._stop.pattern)
        change = self._capture(probe.top)
        name = tried[-1] if tried else None
        return summary.of_pattern(change, name, _root(change, suspects)), change

    def _regions(self) -> tuple[Step, Change] | None:
        asked = dict(self._pass.options).get("region-simplify", "")
        if not self._changes(
            probe := self._alone(self._planted(None), False, region_simplify=asked)
        ):
            return None
        change = self._capture(probe.top)
        return summary.of_regions(change), change


def _is_unused(lines: list[Line], tag: Id) -> bool:
    has_results = any(line.id == tag and line.results for line in lines)
    return has_results and not users_of(lines, tag)


def _without_last_visit(tried: list[str], pattern: str) -> list[str]:
    """A visit tries an op's patterns in turn, each once, up to the one that works."""
    family, seen = pattern.partition("Of")[0], set()
    while tried and tried[-1].startswith(family) and tried[-1] not in seen:
        seen.add(tried[-1])
        tried = tried[:-1]
    return tried


def _root(change: Change, suspects: list[Id]) -> Id:
    """A stop inside an op can keep it from changing, so the root may be an outer op."""
    touched = {line.owner for line in change.old}
    gone = (tag for tag in suspects if tag in change.before and tag not in change.after)
    reshaped = (
        tag
        for tag in suspects[::-1]
        if tag in touched and change.before[tag].text.strip() != change.after[tag].text.strip()
    )
    outer = (tag for tag in suspects[::-1] if tag in touched)
    return (
        next(gone, None) or next(reshaped, None) or next(outer, suspects[-1] if suspects else NO_ID)
    )
