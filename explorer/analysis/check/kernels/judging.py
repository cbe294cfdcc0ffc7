"""The verdict of whole runs on one step, or on a stretch of lowering."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

from explorer.analysis.check.kernels import changes
from explorer.analysis.check.kernels.evidence import Evidence
from explorer.analysis.check.kernels.harness import Harnessed
from explorer.analysis.check.kernels.programs import Program
from explorer.analysis.check.kernels.subjects import Compiled, Function, Lowered, Subject
from explorer.analysis.check.kernels.trials import chosen_launches
from explorer.analysis.check.state import State
from explorer.analysis.check.verdict import Judgement, StepVerdict
from explorer.compile.tasks import kernel_symbols
from explorer.errors import ExplorerError
from explorer.hardware.ops import DIALECTS, row_of
from explorer.ir.lines import text_of
from explorer.kernels.launch import Launch
from explorer.kernels.launch_comments import read_launch

_MOST_KERNELS = 8
_HOST_RAN = "the host code was run whole"
_PRODUCTS = ("nvgpu.mma.sync", "gpu.subgroup_mma_compute")


class KernelCheck:
    """Follows a trace, so that a step's run after is the next one's run before."""

    def __init__(self, comments: str) -> None:
        self._comments = comments
        self._too_slow: set[str] = set()

    def judge(
        self,
        step: int,
        before: State,
        after: State,
        changed: Sequence[str],
        is_unexercised: bool = False,
    ) -> StepVerdict:
        """`changed` names the functions that differ. The rest is as in `Evidence`."""
        lines = changes.changed_lines(before.lines, after.lines)
        everything = changes.op_lines(before.lines, range(len(before.lines))), set[int]()
        evidence = Evidence((before.lines, after.lines), lines if any(lines) else everything)
        evidence.is_unexercised = is_unexercised
        for name in changed:
            evidence.may_race |= changes.may_write_more(before.own(name), after.own(name))
            if changes.may_bring_a_race(before.own(name), after.own(name)):
                evidence.may_race = True
                evidence.unreached[0].update(changes.accesses(before.lines, before.spans[name]))
        then, now = (sum(line.op in _PRODUCTS for line in side.lines) for side in (before, after))
        evidence.may_round = now > then
        self._try(self._pairs(before, after, changed, evidence), evidence)
        return evidence.verdict(step)

    def judge_lowering(
        self, step: int, before: State, after: State, to_spirv: bool, may_race: bool = False
    ) -> StepVerdict:
        """`before` is the last step that is not lowered at all."""
        has_modules = any(line.op in ("gpu.module", "spirv.module") for line in before.lines)
        if not (to_spirv or has_modules) and before.spans.keys() == hosts(before):
            return StepVerdict(step, Judgement.AGREES, reason="there is no device code")
        kept = set() if to_spirv else {line.text for line in after.lines}
        spans = map(before.spans.__getitem__, before.spans.keys() - hosts(before))
        gone = {at for span in spans for at in span if before.lines[at].text not in kept}
        unreached = changes.op_lines(before.lines, gone), set[int]()
        evidence = Evidence(
            (before.lines, after.lines), unreached, may_race, may_round=True, is_lowering=True
        )
        self._try(self._lowered_pairs(before, after, to_spirv, evidence), evidence)
        return evidence.verdict(step)

    def judge_host(
        self, step: int, first: State, after: State, changed: Sequence[str]
    ) -> StepVerdict:
        """For functions of the host that a lowering has changed. `first` is not lowered at all."""
        kept = {line.text for line in after.lines}
        gone = {
            at for key in changed for at in first.spans[key] if first.lines[at].text not in kept
        }
        unreached = changes.op_lines(first.lines, gone), set[int]()
        evidence = Evidence((first.lines, after.lines), unreached, is_lowering=True)
        roots = [key for key in first.spans if key in hosts(first) and not first.is_used(key)]
        is_closed = changed and not any(map(first.is_used, changed))

        def pairs() -> Iterator[tuple[Subject, Subject]]:
            for key in (changed if is_closed else roots)[:_MOST_KERNELS]:
                with evidence.noting():
                    yield (old := _program(first, key)), old.lowered(after, key)

        self._try(pairs(), evidence)
        return evidence.verdict(step, _HOST_RAN)

    def has_unknown_callers(self, state: State, key: str) -> bool:
        """Whether it was run as a function of its own, and is no kernel."""
        return key in state.subjects and state.subjects[key].has_callers

    def _lowered_pairs(
        self, before: State, after: State, to_spirv: bool, evidence: Evidence
    ) -> Iterator[tuple[Subject, Subject]]:
        """The kernels; then plain functions that nothing calls and no run has covered."""
        names, plain = self._kernels(before, evidence), _plain_device_code(before)
        plain = [key for key in plain if not before.is_used(key)]
        if max(len(plain), len(names)) > _MOST_KERNELS:
            evidence.obstacle = f"there are more than {_MOST_KERNELS} kernels to run"
            return
        for name in names:
            with evidence.noting():
                old = self._compiled(before, name)
                yield (
                    old,
                    self._compiled(after, name) if to_spirv else Lowered(old, text_of(after.lines)),
                )
        for key in () if to_spirv else plain:
            if any(at + 1 in evidence.unreached[0] for at in before.spans[key]):
                with evidence.noting():
                    if (own := f"harness of {key}") not in before.subjects:
                        before.subjects[own] = Harnessed(before, key)
                    old = before.subjects[own]
                    yield old, Lowered(old, old.text_of(after))

    def _kernels(self, state: State, evidence: Evidence) -> list[str]:
        if state.kernels is None:
            state.kernels = []
            with evidence.noting():
                state.kernels = kernel_symbols(text_of(state.lines))
        return state.kernels

    def _compiled(self, state: State, name: str) -> Compiled:
        if name not in state.subjects:
            written = Launch()
            with contextlib.suppress(ExplorerError):
                written = read_launch(self._comments)
            first = self._kernels(state, Evidence(((), ())))[:1]
            is_described = _bare(name) == written.kernel if written.kernel else [name] == first
            launch = replace(written if is_described else Launch(), kernel=name)
            heads = {
                state.head(key).op: key for key in state.spans if key.endswith(f"@{_bare(name)}")
            }
            is_source = heads.keys() == {"gpu.func"} and "spirv." in text_of(state.lines)
            original = state.version(heads["gpu.func"]).op if is_source else None
            state.subjects[name] = Compiled(text_of(state.lines), launch, original)
        return state.subjects[name]

    def _pairs(
        self, before: State, after: State, changed: Sequence[str], evidence: Evidence
    ) -> Iterator[tuple[Subject, Subject]]:
        """The kernels that may reach a changed function; then functions that nothing calls."""
        names, symbols = self._kernels(before, evidence), {key.split("@")[-1] for key in changed}
        if symbols <= set(map(_bare, names)):
            names = [name for name in names if _bare(name) in symbols]
        for name in names[:_MOST_KERNELS]:
            with evidence.noting():
                yield self._compiled(before, name), self._compiled(after, name)
        for key in changed[:_MOST_KERNELS]:
            symbol = "@" + key.split("@")[-1]
            # Compiling takes some plain functions for kernels. A launch in the comments says so.
            may_be_called = evidence.may_race and before.head(key).op == "func.func"
            is_new = symbol not in evidence.ran or (may_be_called and not self._comments)
            is_alone = is_new and not before.is_used(key)
            if is_alone and any(row_of(line.op).on_host for line in before.own(key)):
                with evidence.noting():
                    old, new = _program(before, key), _program(after, key)
                    yield from [(old, new)] * (old.kernels == new.kernels)
            elif is_alone and before.head(key).op in ("func.func", "gpu.func"):
                with evidence.noting():
                    yield _function(before, key), _function(after, key)

    def _try(self, pairs: Iterator[tuple[Subject, Subject]], evidence: Evidence) -> None:
        for old, new in pairs:
            if old.signature != new.signature:
                evidence.obstacle = f"the parameters of {old.name} change"
            elif old.name in self._too_slow:
                evidence.obstacle = f"{old.name} is too slow to run"
            else:
                with evidence.noting():
                    for launch in chosen_launches(old, evidence):
                        evidence.compare(old, new, launch)
                        if evidence.example:
                            return
                        evidence.ran.add(old.name)
                self._too_slow.update([old.name] * old.is_too_slow)


def _bare(symbol: str) -> str:
    return symbol.partition("::")[2]


def _plain_device_code(state: State) -> list[str]:
    def is_device_code(key: str) -> bool:
        ops = [line.op for line in state.own(key) if line.op.startswith(DIALECTS)]
        return bool(ops) and not any(row_of(op).on_host for op in ops)

    if any(line.op == "gpu.module" for line in state.lines):
        return []
    return [key for key in state.spans if state.head(key).op == "func.func" and is_device_code(key)]


def hosts(state: State) -> set[str]:
    """The functions that are no device code."""
    modules = {line.symbol for line in state.lines if line.op == "gpu.module"}
    inside = {key for key in state.spans if modules & {*key.split("::")[:-1]}}
    return state.spans.keys() - inside - {*_plain_device_code(state)}


def _program(state: State, key: str) -> Program:
    if (own := f"program of {key}") not in state.subjects:
        state.subjects[own] = Program(state, key)
    return state.subjects[own]


def _function(state: State, key: str) -> Subject:
    if key not in state.subjects:
        state.subjects[key] = Function(state.version(key), state.spans[key].start + 1)
    return state.subjects[key]
