"""Say what a step of a cut did."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from explorer.engine.cutting.alignment import Alignment, is_alike
from explorer.engine.cutting.model import Cut, Patterns
from explorer.engine.cutting.pairing import Pairs
from explorer.engine.listing import summary
from explorer.errors import in_words
from explorer.ir.change import Change
from explorer.ir.ids import NO_ID, Id
from explorer.ir.lines import Line, by_id
from explorer.ir.trace import Edit, Lowered, Step, StepKind, added_by

FROM_THE_RUN = "cut from the whole run"
_HARDWARE = ("nvgpu.", "nvvm.", "gpu.subgroup_mma", "spirv.KHR.")


class Teller:
    def __init__(self, cut: Cut, alignment: Alignment, pairs: Pairs, has_parts: bool) -> None:
        self._cut, self._alignment, self._pairs, self._has_parts = cut, alignment, pairs, has_parts

    def step(self, groups: list[Id], edits: tuple[Edit, ...], gone: list[Line]) -> Step:
        old = self._alignment.old.by_id
        roots = [old[group] for group in groups if group in old and old[group].op]
        roots = [root for root in roots if root.id not in self._cut.illegal]
        roots = [root for root in roots if not self._alignment.is_incidental(root.id)] or roots
        heirs = {root.id: self._alignment.new_lines(root.id) for root in roots}
        for group in groups if self._cut.patterns is None else ():
            # A translation may leave the old op behind, for a later pass to remove.
            if group not in old and (source := self._alignment.source(group)) in old:
                heirs.setdefault(source, []).extend(self._alignment.new_lines(group))
        lowered = {tag: made for tag in heirs if (made := self._worker(old[tag], heirs[tag]))}
        if self._cut.patterns is not None and roots:
            step = self._lowering(roots, lowered, self._cut.patterns)
        else:
            step = self._change(roots, lowered, edits, gone)
        became = tuple(Lowered(root, made.id) for root, made in lowered.items())
        return replace(step, edits=edits, lowered=became)

    def _worker(self, root: Line, heirs: list[Line]) -> Line | None:
        """Of the ops that stand for an old one, that which does its work."""
        made = [line for line in heirs if line.op and not line.is_cast]
        if self._cut.patterns is None:
            # Without a conversion, only an op of another dialect counts as a lowering.
            made = [line for line in made if _dialect(line) != _dialect(root)]
            if not any(line.op.startswith(_HARDWARE) for line in made):
                return None
        mnemonic = root.op.partition(".")[2].lower()
        # An op on tensors may come back as one on scalars, in the body of the op that it becomes.
        is_wrapped = any(line.op == root.op and line.indent > root.indent for line in made)

        def fitness(line: Line) -> tuple[bool, ...]:
            is_like = line.op.lower().endswith(f".{mnemonic}")
            is_holder = line.opens_region and (root.opens_region or is_wrapped)
            is_work = not (line.is_plumbing or line.is_constant)
            return (
                is_holder,
                line.op.startswith(_HARDWARE) and is_like,
                is_like and is_work,
                line.op.startswith(_HARDWARE) and not _is_bookkeeping(line, root),
                line.op.endswith("cond_br"),
                is_work,
                line.is_constant == root.is_constant,
            )

        return max(made[::-1], key=fitness, default=None)

    def _lowering(self, roots: list[Line], lowered: Mapping[Id, Line], patterns: Patterns) -> Step:
        root = max(roots, key=lambda root: (root.is_function, root.id in patterns))
        made = lowered.get(root.id)
        subject = "it" if _title(root) == root.op else _title(root)
        if made is None:
            parts = [f"{subject} needs no op of its own"]
        elif made.op == root.op:
            parts = [f"{subject} is rebuilt"]
        else:
            parts = [f"{subject} becomes {made.op}"]
        lines = self._alignment.new_lines(root.id)
        if rest := [line.op for line in lines if line.op and line is not made and not line.is_cast]:
            parts[0] += f", with {summary.tally(rest)}"
        if others := [other for other in roots if other is not root]:
            names = summary.tally(other.op for other in others)
            parts.append(f"{names} {'goes' if len(others) == 1 else 'go'} with it")
        rule, is_named, later = _credit(root, patterns)
        parts += later
        has_body = any(not (other.is_call or other.op.endswith("return")) for other in others)
        if (root.is_function or root.is_module) and not has_body:
            parts += ["it is shown after its body, so that each step verifies"] * self._has_parts
        words = f"{root.op}: {'; '.join(parts)}"
        return Step("", StepKind.LOWERING, rule, words, (), root=root.id, is_named=is_named)

    def _change(
        self,
        roots: list[Line],
        lowered: Mapping[Id, Line],
        edits: tuple[Edit, ...],
        gone: list[Line],
    ) -> Step:
        old = self._alignment.old.by_id
        facts = [f"{old[tag].title} becomes {made.op}" for tag, made in lowered.items()]
        facts += (fact for root in roots if root.id not in lowered for fact in self._facts(root))
        change = without_casts(gone, added_by(edits), may_become=len(roots) == 1 and not lowered)
        told = [in_words(facts, most=6), *summary.overview(change, or_changes=False)]
        words = "; ".join([*filter(None, told), *_rewritten(change)] or summary.overview(change))
        if root := next((root for root in roots if root.id in self._cut.rewrites), None):
            rule, is_named, later = _credit(root, self._cut.rewrites)
            words = f"{root.op}: {'; '.join([words, *later])} ({FROM_THE_RUN})"
            return Step("", StepKind.PATTERN, rule, words, (), root=root.id, is_named=is_named)
        if not self._has_parts:
            return Step(
                "", StepKind.PASS, self._cut.pass_name, f"{self._cut.pass_name}: {words}", ()
            )
        words = f"{self._cut.pass_name}: {words} ({FROM_THE_RUN}, in our order)"
        return Step(
            "",
            StepKind.CHANGE,
            self._cut.pass_name,
            words,
            (),
            root=roots[0].id if roots else NO_ID,
        )

    def _facts(self, root: Line) -> Iterator[str]:
        new = self._alignment.new
        now = new.by_id.get(root.id)
        if root.is_function and root.symbol and not (now and now.opens_region == root.opens_region):
            yield f"{root.symbol} {'loses its body' if now else 'goes'}"
        elif self._cut.pass_name == "inline" and root.is_call and not (now and now.is_call):
            yield f"a call of {root.symbol} gives way to its body"
        elif now and is_alike(root, now) and self._alignment.new_lines(root.id) == [now]:
            pairs = dict.fromkeys(zip(root.uses, now.uses, strict=False))
            for (was, name), (stands, other) in pairs:
                if was != stands and name != other and new.home(was) in new.by_id:
                    yield f"{root.title} uses {other} for {name}"
        for value, name in root.results.items():
            if not (image := self._pairs.forward.get(value)):
                continue
            home = new.by_id[new.home(image)]
            is_same_op = image == value and home.op == root.op
            if not (is_same_op or home.is_cast):
                literal = None if root.is_constant else home.literal
                if (other := literal or new.name(image)) != name:
                    yield f"{name} is {other}"


def _title(line: Line) -> str:
    if line.is_label:
        return line.title.partition("(")[0].strip(" :")
    return (line.symbol if line.is_function else "") or line.title


def _rewritten(change: Change) -> list[str]:
    """The ops and blocks that stay, with other types, attributes or numbers of values."""
    lines = (now for then, now in change.kept if then.op == now.op and not is_alike(then, now))
    owners = dict.fromkeys(line.owner for line in lines if line.owner in change.after)
    names = [_title(change.after[owner]) for owner in owners]
    return [f"rewrites {summary.tally(names)}"] * bool(names)


def of_removal(change: Change, pass_name: str) -> Step:
    """Values that go between two patterns of a pass. That is common, and needs no cut."""
    words = f"{pass_name}: {'; '.join(summary.overview(change))}"
    return Step("", StepKind.CHANGE, pass_name, words, change.edits, root=change.removed[-1].id)


def _credit(root: Line, patterns: Patterns) -> tuple[str, bool, list[str]]:
    """The rule, whether MLIR names it, and words on later patterns. An op that was folded has no
    pattern of its own, though its constant may."""
    later = list(patterns.get(root.id, ()))
    is_own = later and f".{root.op}".endswith(f".{later[0].op}")
    first = later.pop(0).pattern if is_own else None
    rule = first or (f"{summary.UNNAMED} of {root.op}" if is_own else root.op)
    named = in_words(dict.fromkeys(each.pattern for each in later if each.pattern), most=3)
    return rule, bool(first), [f"the ops made on the way go through {named}"] * bool(named)


def _dialect(line: Line) -> str:
    return line.op.partition(".")[0]


def _is_bookkeeping(line: Line, root: Line) -> bool:
    """What stands round a matrix product, or finds out where the thread is."""
    is_aside = ".sreg." in line.op and not root.op.startswith("gpu.")
    return is_aside or any(word in line.op for word in ("fence", "wgmma.commit", "wgmma.wait"))


def without_casts(gone: list[Line], come: list[Line], may_become: bool) -> Change:
    """Just the lines that the step touches. Casts are left out, unless they are all. Where many
    ops change, one that gets another's id need not be what that became."""
    before = by_id(gone)
    come = [
        line._replace(id=Id(f"new {line.id}"))
        if before.get(line.id, line).op != line.op and (line.is_cast or not may_become)
        else line
        for line in come
    ]
    after = by_id(come)
    moving = (line for line in (*gone, *come) if (line.id in before) != (line.id in after))
    if not all(line.is_cast for line in moving):
        gone, come = ([line for line in lines if not line.is_cast] for lines in (gone, come))
    return Change(by_id(gone), by_id(come), (Edit(0, len(gone), tuple(come)),), tuple(gone))
