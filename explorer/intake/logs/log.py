"""A log of any size: its dumps, and for each the texts that the engine can be given."""

import bisect
import copy
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from explorer import limits
from explorer.errors import InputError, UsageError, in_words
from explorer.intake.fragment import PARENTS
from explorer.intake.logs import cutting, surroundings
from explorer.intake.logs.aliases import AliasTable, split_definitions
from explorer.intake.logs.index import Dump, headers, indexed
from explorer.intake.logs.printed import MODULE
from explorer.intake.logs.states import Stretch, Version
from explorer.intake.text import COLOUR, without_locations

HINT = b"Dump"
"""What has none of it is no log."""
UNKNOWN_PASS = "an earlier pass"

_SPELLING = re.compile(r"\bbuiltin\.(?=module)|(?<![\w.])[#!][\w.]++(?=<)")
"""What MLIR prints or leaves out by the place of an op."""
_NO_ALIAS = re.compile(rb"(?:[^#!]++|[#!]\w*+[.<])*+")
_MOST_SAID = 20_000


@dataclass(frozen=True)
class Sides:
    """A dump, and the same op before it, each in enough of its surroundings to load."""

    before: str | None
    after: str
    notes: tuple[str, ...]


class Log:
    def __init__(self, data: bytes, most_bytes: int = limits.LOG_BYTES) -> None:
        if len(data) > most_bytes:
            raise InputError(f"the log is larger than the limit of {most_bytes >> 20} MB")
        self.data = plain(data)
        self.dumps = tuple(indexed(self.data, most_bytes // limits.BYTES_FOR_A_DUMP))
        if not self.dumps:
            raise InputError("this is no log: no line begins `// -----// IR Dump`")
        wholes = [dump.number for dump in self.dumps if dump.is_whole]
        self._starts = starts = sorted({1, *wholes, len(self.dumps) + 1})
        data, dumps = self.data, self.dumps
        self._aliases = lru_cache(4)(
            lambda span: AliasTable(split_definitions(_without_locations(data[slice(*span)]))[0])
        )
        self._stretches = lru_cache(8)(
            lambda at: Stretch(data, dumps[starts[at - 1] - 1 : starts[at] - 1], bool(wholes))
        )

    def dump(self, number: int) -> Dump:
        """From 1; -1 is the last."""
        if not 0 < abs(number) <= len(self.dumps):
            raise UsageError(f"there is no dump {number}: the log has 1 to {len(self.dumps)}")
        return self.dumps[number - (number > 0)]

    def text(self, number: int) -> str:
        """The dump as it was printed."""
        dump = self.dump(number)
        return _decoded(self.data[dump.start : dump.end]) + "\n"

    def messages(self, number: int) -> str:
        """What was printed between the dumps while this one's pass ran."""
        said = b"\n".join(self.data[start:end].strip(b"\n") for start, end in self.said(number))
        text = _decoded(said[:_MOST_SAID]).strip("\n")
        return text + f"\n... and {len(said) - _MOST_SAID:,} bytes more" * (len(said) > _MOST_SAID)

    def said(self, number: int) -> Iterator[tuple[int, int]]:
        dump = self.dump(number)
        following = self.dumps[dump.number : dump.number + 1]
        if dump.when == "after" or dump.number == 1:
            yield self.dumps[dump.number - 2].end if dump.number > 1 else 0, dump.header
        if not following or following[0].when == "before":
            yield dump.end, following[0].header if following else len(self.data)

    def changes(self, number: int) -> bool:
        """Whether the dump differs from what the log last showed of its op, or is the first."""
        dump = self.dump(number)
        new, olds = self._version(dump.number), self._earlier(dump)
        if len(olds) != 1:
            return True
        then, now = olds[0].text(dump.number - 1), new.text(dump.number)
        spans = _outermost(olds[0]), _outermost(new)
        has_same_aliases = spans[0] == spans[1] or len({self.data[slice(*s)] for s in spans}) == 1
        if then == now and has_same_aliases:
            return False
        sides = then.split(b"\n"), now.split(b"\n")
        is_one_print = dump.is_whole and len(list(olds[0].parts(dump.number - 1))) == 1
        if len(sides[0]) != len(sides[1]) or (is_one_print and olds[0].dump.is_whole):
            return True
        doubtful = [
            pair
            for pair in zip(*sides, strict=True)
            if pair[0] != pair[1] or not (has_same_aliases or _NO_ALIAS.fullmatch(pair[0]))
        ]
        for pairs in (doubtful[:1], doubtful[1:]):  # the first mostly decides
            texts = (b"\n".join(pair[side] for pair in pairs) for side in (0, 1))
            _, before, after = self._in_the_same_aliases(dump, *texts)
            if _SPELLING.sub("", before) != _SPELLING.sub("", after):
                return True
        return False

    def is_notable(self, number: int) -> bool:
        return self.dump(number).failed or bool(self.messages(number)) or self.changes(number)

    def shows_more(self, number: int) -> bool:
        """Whether it is the first dump of the whole, after some of its parts."""
        dump = self.dump(number)
        key = self._version(dump.number).printed.key
        return [old.printed.key for old in self._earlier(dump)] not in ([], [key])

    def cause(self, number: int) -> str:
        """The passes that led to a dump."""
        dump = self.dump(number)
        if dump.when == "after":
            return dump.pass_name
        parts = [part.dump for old in self._earlier(dump) for part in old.parts(dump.number - 1)]
        parts.sort(key=lambda part: part.number)
        names = dict.fromkeys(part.pass_name for part in parts if part.when == "before")
        return in_words(names, most=4) or UNKNOWN_PASS

    def sides(
        self,
        number: int,
        room: int = limits.SOURCE_BYTES // 2 - 2 * _MOST_SAID,
        is_alone: bool = False,
    ) -> Sides:
        dump = self.dump(number)
        new, olds, notes = self._version(dump.number), self._earlier(dump), []
        stretch = self._stretch(dump.number)
        if new.slot is stretch.root:
            before = b"\n".join(surroundings.housed(olds, dump.number - 1))
            after = new.text(dump.number) + self.data[dump.printed.end : dump.end]
            if olds and olds[0].dump.is_whole:
                before += self.data[olds[0].printed.end : olds[0].dump.end]
            if self.shows_more(number):
                notes.append("Only some ops were dumped before this, so others may only seem new.")
                before = surroundings.inside(b"module", before)
        else:
            texts = [old.text(dump.number - 1) for old in olds] + [new.text(dump.number)]
            *befores, after = surroundings.surrounded(new, texts, stretch, is_alone)
            before = b"".join(befores)
        if dump.number in stretch.guessed and new.slot is not stretch.root:
            notes.append(f"There are several {dump.op}; this is compared with the most alike.")
        if max(len(before), len(after)) > room:
            before, after = map(cutting.without_blobs, (before, after))
            notes.append("It is large, so any long constants are left out.")
        table, *bodies = self._in_the_same_aliases(dump, before, after)
        then, now = map(table.defined, bodies)
        if max(len(then.encode()), len(now.encode())) > room:
            then, now = cutting.where_they_differ(then, now, room)
            notes[-1:] = ["It is too large to load, so only a part is here, as text."]
        return Sides(then if olds else None, now, tuple(notes))

    def change(self, number: int) -> str:
        """A log of two dumps, whose one step is what led to this dump."""
        dump, sides = self.dump(number), self.sides(number)
        words = f"Dump {dump.number} of {len(self.dumps)}, at line {dump.line}: {dump}."
        name = self.cause(number)
        flag = f": {dump.title.pipeline}" if dump.title.has_options else f" ({dump.title.pipeline})"
        flag *= dump.when == "after" and bool(dump.title.pipeline)
        title = f"{name}{' Failed' * dump.failed}{flag}"
        parts = [_commented(words, *sides.notes)]
        if sides.before is not None:
            parts.append(f"// -----// IR Dump Before {name} //----- //\n{sides.before}\n\n\n")
        if said := self.messages(number):
            parts.append(_commented(*said.split("\n")))
        return "".join(parts) + f"// -----// IR Dump After {title} //----- //\n{sides.after}\n\n\n"

    def number_of(self, text: str) -> int | None:
        """Of the dump whose `change` this is."""
        named = re.match(r"// \| Dump ([1-9][0-9]{0,8}) of", text)
        number = int(named[1]) if named and int(named[1]) <= len(self.dumps) else None
        return number if number and self.change(number) == text else None

    def source(self, number: int) -> str:
        """The dump as IR that loads alone."""
        sides = self.sides(number, limits.SOURCE_BYTES - _MOST_SAID)
        return f"{_commented(*sides.notes)}{sides.after}\n"

    def pass_input(self, number: int) -> str:
        """The IR that the dump's pass was given."""
        dump = self.dump(number)
        sides = self.sides(number, limits.SOURCE_BYTES - _MOST_SAID, is_alone=True)
        if dump.when == "before":
            text = sides.after
        elif (text := sides.before) is None:
            raise UsageError(
                f"the log does not have what {dump.pass_name} was given, as dump {dump.number} is "
                f"the first of {dump.op}; --mlir-print-ir-before-all prints that"
            )
        if (scope := dump.title.scope) and scope[1]:
            text = surroundings.only(text, scope)
        return f"{_commented(*sides.notes)}{text}\n"

    def path(self, number: int) -> tuple[str, ...]:
        """The ops down to the one that the pass ran on, below the module of `pass_input`."""
        dump = self.dump(number)
        version = self._version(dump.number)
        if (scope := dump.title.scope) and scope != version.printed.key:
            inner = (slot.versions[0] for slot in version.descendants())
            version = next((each for each in inner if each.printed.key == scope), version)
        chain = [version, *version.slot.ancestors()]
        ops = [each.printed.op for each in reversed(chain)]
        if ops[0] in PARENTS:
            ops.insert(0, PARENTS[ops[0]].partition(" ")[0])
        return tuple(ops[ops[0] == MODULE :])

    def state(self, number: int) -> str:
        """All that is known of the IR at a dump, with the outermost op on the log's own lines."""
        dump = self.dump(number)
        tops = self._stretch(dump.number).tops(dump.number)
        first, texts = tops[0].dump, surroundings.housed(tops, dump.number)
        texts[0] = self.data[first.start : first.printed.start] + texts[0]
        texts[0] += self.data[first.printed.end : first.end]
        padding = first.line if len(self.data) <= limits.SOURCE_BYTES else 0
        return "\n" * padding + _decoded(b"\n".join(texts))

    @cached_property
    def is_short(self) -> bool:
        """Whether all its states together are quick to parse."""
        total = whole = 0
        for dump in self.dumps:
            whole = dump.end - dump.start if dump.is_whole else whole
            total += max(whole, dump.end - dump.start)
        return max(total, len(self.data)) <= limits.SHORT_LOG

    @property
    def whole_text(self) -> str:
        return _decoded(self.data)

    def _stretch(self, number: int) -> Stretch:
        return self._stretches(bisect.bisect(self._starts, number))

    def _version(self, number: int) -> Version:
        return self._stretch(number).version(number)

    def _earlier(self, dump: Dump) -> list[Version]:
        """Its op as the log last showed it; or the parts of it that it showed."""
        new = self._version(dump.number)
        if new is not new.slot.versions[0]:
            return [new.slot.at(dump.number - 1)]
        if new.slot is not self._stretch(dump.number).root or dump.number == 1:
            return []
        tops = self._stretch(dump.number - 1).tops(dump.number - 1)
        return [top for top in tops if top.dump.number < dump.number]

    def _in_the_same_aliases(self, dump: Dump, *texts: bytes) -> tuple[AliasTable, str, str]:
        """Its op before and after, and the table that both then use."""
        new, olds = self._version(dump.number), self._earlier(dump)
        then, now = (_without_locations(text).strip("\n") for text in texts)
        table = self._aliases(_outermost(new))
        if olds and _outermost(olds[0]) != _outermost(new):
            table = copy.deepcopy(table)
            then = table.adopted(self._aliases(_outermost(olds[0])), then)
        return table, table.shortened(then), table.shortened(now)


def _outermost(version: Version) -> tuple[int, int]:
    """Where the aliases are that its text may use."""
    top = [version, *version.slot.ancestors()][-1].dump
    return top.start, top.printed.start


def plain(data: bytes) -> bytes:
    """As a terminal, Windows or a web page may have left it. MLIR itself prints only ASCII."""
    data = data.removeprefix(b"\xef\xbb\xbf")
    if b"\x1b" in data:
        data = re.sub(COLOUR.encode(), b"", data)
    for odd, usual in ((b"\r\n", b"\n"), (b"\r", b"\n"), (b"\xc2\xa0", b" ")):
        data = data.replace(odd, usual) if odd[:1] in data else data
    return data


def holds_log(data: bytes) -> bool:
    return HINT in data and next(headers(plain(data)), None) is not None


def _decoded(data: bytes) -> str:
    return data.decode(errors="replace").replace("\0", "\ufffd")


def _without_locations(data: bytes) -> str:
    text = _decoded(data)
    return without_locations(text, keeps_places=False) if " loc(" in text else text


def _commented(*lines: str) -> str:
    return "".join(f"// | {line}".rstrip() + "\n" for line in lines)
