"""Change a setting of one descriptor in the user's own text, wherever its type must agree."""

import bisect
import re
from collections import defaultdict, deque
from dataclasses import dataclass

from explorer.errors import UsageError
from explorer.hardware.tensor_map import SETTINGS
from explorer.intake.descriptors import Spellings
from explorer.intake.logs.steps import is_log
from explorer.intake.patching import Source
from explorer.intake.text import clean
from explorer.ir.ids import NO_ID, Id
from explorer.ir.read.listed import Tree
from explorer.ir.trace import Trace
from explorer.pictures.catalogue import located
from explorer.pictures.descriptor import chosen
from explorer.pictures.flow import Flow, declared


@dataclass(frozen=True)
class Change:
    value: str
    words: tuple[tuple[int, str, int], ...]
    """As `Spellings.word` gives them. Cleaning the source keeps lines, but not columns."""
    alias: str
    """The alias that changes, if one does."""

    @property
    def lines(self) -> list[int]:
        return sorted({line for line, _, _ in self.words})

    def applied_to(self, text: str) -> str:
        """`text` is the trace's source, or the file of which that is one case."""
        parts = re.split(r"(\r\n?|\n)", text)
        for line, old, twins in reversed(self.words):
            pieces = parts[2 * line - 2].split(old)
            before, after = old.join(pieces[: twins + 1]), old.join(pieces[twins + 1 :])
            parts[2 * line - 2] = before + self.value + after
        return "".join(parts)


def with_setting(
    trace: Trace, step: int, line_id: str, name: str, setting: str, value: str
) -> Change:
    """`name` picks one of the arguments that a line declares."""
    if value not in SETTINGS.get(setting, ()):
        raise UsageError("a descriptor has no such setting")
    source = Source(clean(trace.source))
    if is_log(source.text):
        raise UsageError("this is a log of several dumps; paste one of them to change it")
    place = located(trace, step, line_id)
    target = place and chosen(*place, name)
    if not place or not target:
        raise UsageError("there is no descriptor on this line")
    tree, spellings = Tree(trace.listing(trace.start)), Spellings(source)
    _join(flow := Flow(tree), spellings, tree)
    node = _in_the_source(target.value, place[0], tree)
    leader = flow.leader(node or next(iter(spellings.aliases.get(target.name, ())), None))
    meaning = spellings.meaning(target.type.text)
    joined = (span for span in spellings.spans if flow.leader(span) == leader)
    spans = [span for span in joined if spellings.meaning(source.code[slice(*span)]) == meaning]
    if not spans:
        raise UsageError("the source does not spell this descriptor's type")
    words, changed = filter(None, (spellings.word(span, setting) for span in spans)), set(spans)
    aliases = (alias for alias, own in spellings.aliases.items() if changed.intersection(own))
    return Change(value, tuple(words), next(aliases, ""))


def _in_the_source(value: Id, now: Tree, first: Tree) -> Id:
    """An op that a step made stands for the one that it replaced."""
    made = now.by_id.get(value.owner)
    if made is None or made.id in first.by_id:
        return value.owner
    twins = (line.id for line in first.lines if (line.origin, line.op) == (made.origin, made.op))
    return next(twins, NO_ID)


def _join(flow: Flow, spellings: Spellings, tree: Tree) -> None:
    """Join each spelling of a descriptor's type to the values that it describes."""
    # In generic form a function's type is an attribute, and may come after its body.
    namesakes, taken = defaultdict(deque), set()
    for function in flow.functions:
        namesakes[function.symbol].append(function)
    for name, first in spellings.signatures():
        own = flow.slots.get(namesakes[name].popleft().id, []) if namesakes[name] else []
        for mention, slot in zip(spellings.mentions[first : first + len(own)], own, strict=False):
            taken.add(mention)
            flow.join(mention[1], slot)
    # Any other mention belongs to the last op that starts at or above it, or to a label after that.
    ops, slots, written, origin = {0: tree.top}, defaultdict(list), defaultdict(list), 0
    for line in tree.lines:
        if line.op:
            ops[origin := line.origin] = tree.ops[line.id]
        slots[origin] += declared(tree, line) if line.is_label else flow.slots.get(line.id, ())
    origins, unsure = sorted(ops), defaultdict(list)
    for at, span in (mention for mention in spellings.mentions if mention not in taken):
        written[origins[bisect.bisect(origins, spellings.line_at(at)) - 1]].append(span)
    for origin, spans in written.items():
        # The label of a function in generic form has its parameters, and not its results.
        own = slots[origin][: len(spans)] if ops[origin].is_function else slots[origin]
        if len(spans) == len(own):
            for pair in zip(spans, own, strict=True):
                flow.join(*pair)
        else:  # they follow a region, say; so they belong to something in this function
            unsure[ops[origin].function or tree.top] += [*spans, *own]
    for owner, nodes in unsure.items():
        flow.join(*nodes, *(slot for op in owner.walk() for slot in flow.slots.get(op.id, ())))
