"""Change a setting of one descriptor in the user's own text, wherever its type must agree."""

import bisect
import re
from collections import defaultdict, deque
from collections.abc import Hashable
from dataclasses import dataclass

from explorer.errors import UsageError
from explorer.hardware.tensor_map import SETTINGS
from explorer.intake.patching import TYPE, Source
from explorer.intake.text import clean
from explorer.intake.unwrap import dumps
from explorer.ir.ids import Id
from explorer.ir.lexer import STRING, SUFFIX, closing_bracket
from explorer.ir.trace import Trace
from explorer.pictures.catalogue import located
from explorer.pictures.descriptor import chosen
from explorer.pictures.flow import Flow, declared, symbol_path
from explorer.pictures.reader import Reader, function_of, is_function

_FIELD = rf"\s*\w+\s*=\s*(?:{TYPE}|!{SUFFIX})\s*"
_SPELLING = re.compile(rf"<(?:{_FIELD},){{4}}{_FIELD}>")
_MENTION = re.compile(rf"{_SPELLING.pattern}|!{SUFFIX}")
_DEFINITION = re.compile(rf"(!{SUFFIX})\s*=\s*(?:!{SUFFIX}\s*)?")
_SIGNATURE = re.compile(r"\bfunction_type\s*=\s*\(")
_NAME = re.compile(rf"sym_name\s*=\s*({STRING})")
_LONGEST_SIGNATURE = 20_000

Span = tuple[int, int]
"""Of a descriptor's parameters, where the source writes them out."""


@dataclass(frozen=True)
class Change:
    value: str
    words: tuple[tuple[int, str, int], ...]
    """Each one's line, its text, and how often that text comes before it on the line. Cleaning the
    source keeps lines, but not columns."""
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
    if dumps(source.text):
        raise UsageError("this is a log of several dumps; paste one of them to change it")
    place = located(trace, step, line_id)
    target = place and chosen(*place, name)
    if not place or not target:
        raise UsageError("there is no descriptor on this line")
    reader = Reader(trace.listing(trace.start))
    spellings = _Spellings(source, reader)
    node = _in_the_source(target[0], place[0], reader) or next(
        iter(spellings.aliases.get(target[1], ())), None
    )
    meaning, joined = _meaning(source, target[2]), spellings.joined_to(node)
    spans = [one for one in joined if _meaning(source, source.code[slice(*one)]) == meaning]
    if not spans:
        raise UsageError("the source does not spell this descriptor's type")
    word = re.compile(rf"\b{setting}\s*=\s*(\w+)")
    words = []
    for match in filter(None, (word.search(source.code, *span) for span in spans)):
        start = match.start(1)
        twins = source.text.count(match[1], source.text.rfind("\n", 0, start) + 1, start)
        words.append((spellings.line_at(start), match[1], twins))
    changed = set(spans)
    aliases = [alias for alias, own in spellings.aliases.items() if changed.intersection(own)]
    return Change(value, tuple(words), next(iter(aliases), ""))


def _in_the_source(value: str, now: Reader, first: Reader) -> str:
    """An op that a step made stands for the one that it replaced."""
    made = now.definition(value)
    if made is None or made.id in first.by_id:
        return Id.parse(value).owner
    twins = (one.id for one in first.lines if (one.origin, one.op) == (made.origin, made.op))
    return next(twins, "")


def _meaning(source: Source, spelling: str) -> Hashable:
    """Equal for all spellings of one type."""
    fields = dict(re.findall(rf"(\w+)\s*=\s*(!{SUFFIX}|{TYPE})", spelling))
    tile = re.sub(r"\s", "", source.resolve(fields.pop("tensor", "")))
    return re.findall(r"^memref<((?:[\d?]+x)*)", tile), sorted(fields.items())


class _Spellings:
    """Joins each spelling of a descriptor's type to the values that it describes."""

    def __init__(self, source: Source, reader: Reader) -> None:
        self._source, self._reader, self._flow = source, reader, Flow(reader)
        self._breaks = [match.start() for match in re.finditer("\n", source.code)]
        self.aliases: dict[str, list[Span]] = {}
        self._mentions = self._read_mentions()
        self._spans = sorted({span for _, span in self._mentions}.union(*self.aliases.values()))
        self._join_signatures()
        self._join_statements()

    def line_at(self, offset: int) -> int:
        return bisect.bisect(self._breaks, offset) + 1

    def joined_to(self, node: Hashable) -> list[Span]:
        return [span for span in self._spans if self._flow.leader(span) == self._flow.leader(node)]

    def _within(self, start: int, end: int) -> list[tuple[int, Span]]:
        found = []
        for match in _MENTION.finditer(self._source.code, start, end):
            is_spelled = match[0][0] == "<" and "swizzle" in match[0]
            spans = [match.span()] if is_spelled else self.aliases.get(match[0], [])
            found += [(match.start(), span) for span in spans]
        return found

    def _read_mentions(self) -> list[tuple[int, Span]]:
        """Where ops name a descriptor's type, and where that type is written out."""
        code, mentions, done = self._source.code, [], 0
        for match in _DEFINITION.finditer(code):
            if match[1] in self.aliases or match.start() < done:  # as in `@g : !t = dense<0>`
                continue
            mentions += self._within(done, match.start())
            opening = re.compile(r"\w*\s*<").match(code, match.end())
            done = closing_bracket(code, opening.end() - 1) if opening else match.end()
            spans = (span for _, span in self._within(match.end(1), done))
            self.aliases[match[1]] = list(dict.fromkeys(spans))
        return mentions + self._within(done, len(code))

    def _join_signatures(self) -> None:
        """In generic form a function's type is an attribute, and may come after its body."""
        flow, text, namesakes, taken = self._flow, self._source.text, defaultdict(deque), set()
        for function in flow.functions:
            namesakes[symbol_path(function)].append(function)
        for match in _SIGNATURE.finditer(self._source.code):
            symbol = _NAME.search(text, match.end(), match.end() + _LONGEST_SIGNATURE)
            if symbol and (functions := namesakes[symbol[1].strip('"'),]):
                first = bisect.bisect(self._mentions, (match.start(),))
                slots = flow.slots.get(functions.popleft().id, [])
                own = self._mentions[first : first + len(slots)]
                taken.update(own)
                for (_, span), slot in zip(own, slots, strict=False):
                    flow.join(span, slot)
        self._mentions = [one for one in self._mentions if one not in taken]

    def _join_statements(self) -> None:
        """A mention belongs to the last op that starts at or above it, or to a label after that."""
        flow, tree = self._flow, self._reader.tree
        ops, slots, written, origin = {0: tree.top}, defaultdict(list), defaultdict(list), 0
        for line in self._reader.lines:
            if line.op:
                ops[origin := line.origin] = tree.ops[line.id]
            labelled = declared(self._reader, line) if line.id[0] == "b" else ()
            slots[origin] += flow.slots.get(line.id, labelled)
        origins = sorted(ops)
        for at, span in self._mentions:
            written[origins[bisect.bisect(origins, self.line_at(at)) - 1]].append(span)
        unsure = defaultdict(list)
        for origin, spans in written.items():
            # The label of a function in generic form has its parameters, and not its results.
            own = slots[origin][: len(spans)] if is_function(ops[origin]) else slots[origin]
            if len(spans) == len(own):
                for pair in zip(spans, own, strict=True):
                    flow.join(*pair)
            else:  # they follow a region, say; so they belong to something in this function
                unsure[function_of(ops[origin]) or tree.top] += [*spans, *own]
        for owner, nodes in unsure.items():
            flow.join(*nodes, *(slot for op in owner.walk() for slot in flow.slots.get(op.id, ())))
