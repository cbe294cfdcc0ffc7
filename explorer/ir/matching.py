"""Match two listings that share no ids, such as a log's dumps, by their text alone."""

import itertools
import re
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from explorer.ir.change import longest_rising
from explorer.ir.equivalence import skeleton
from explorer.ir.lexer import replace_values, split_results, value_names
from explorer.ir.lines import Listing

Pairs = list[tuple[int, int]]
Binding = tuple[int, int]
"""A value, by the line that defines it and its place among that line's names."""

_OP = re.compile(r'"?([\w.#!^]*)')
_GONE = "%old"


class Reading(NamedTuple):
    texts: list[str]
    bindings: list[list[Binding]]
    """For each name on each line."""
    depths: dict[Binding, int]
    is_sure: bool
    """False if a value is used above its definition, so that its scope is not known."""


def _base(name: str) -> str:
    return name.partition("#")[0]


def _depth(text: str) -> int:
    """A label stands to the left of its block."""
    return len(text) - len(code := text.lstrip(" ")) + 2 * code.startswith("^")


def read(lines: Listing) -> Reading:
    live: dict[str, Binding] = {}
    stack: list[tuple[int, str]] = []
    bindings, depths, is_sure = [], {}, True
    for index, line in enumerate(lines):
        depth, results = _depth(line.text), len(split_results(line.text)[0])
        while stack and stack[-1][0] > depth:
            live.pop(stack.pop()[1], None)
        is_label = line.text.lstrip().startswith("^")
        own: list[Binding] = []
        for place, name in enumerate(map(_base, value_names(line.text))):
            if place < results or name not in live:
                is_result = place < results or is_label
                is_sure &= name not in live and (is_result or line.text.endswith("{"))
                live[name] = index, place
                depths[index, place] = depth if is_result else depth + 1
                stack.append((depths[index, place], name))
            own.append(live[name])
        bindings.append(own)
    return Reading([line.text for line in lines], bindings, depths, is_sure)


def _keys(reading: Reading) -> list[list[Hashable]]:
    """For each line: with all that it is computed from; without its operands; and its op alone."""
    looks = [skeleton(text).removeprefix("builtin.") for text in reading.texts]
    ops: list[Hashable] = []
    for text in reading.texts:
        groups, rest = split_results(text)
        name = match[1].removeprefix("builtin.") if (match := _OP.match(rest)) else ""
        ops.append((name, sum(count for _, count in groups), text.endswith("{")))
    deep: list[Hashable] = []
    for index, own in enumerate(reading.bindings):
        sources = [
            (ops[line] if reading.texts[line].endswith(("{", ":")) else deep[line], place)
            for line, place in own
            if line != index
        ]
        deep.append(hash((looks[index], *sources)))
    return [deep, [*looks], ops]


def matched(old: Reading, new: Reading) -> Pairs:
    """Lines that are unique on both sides are matched first, and then those between them."""
    olds, news = _keys(old), _keys(new)
    rounds = [(0, True), (1, True), (1, False), (2, False)]
    pairs: Pairs = []
    moved: Pairs = []
    for level, must_be_unique in rounds:
        found: Pairs = []
        fences = [(-1, -1), *pairs, (len(old.texts), len(new.texts))]
        for (i, j), (i_end, j_end) in itertools.pairwise(fences):
            if i_end - i > 1 and j_end - j > 1:
                sides = olds[level][i + 1 : i_end], news[level][j + 1 : j_end]
                found += [(i + 1 + a, j + 1 + b) for a, b in _between(*sides, must_be_unique)]
        pairs = sorted(pairs + found)
        if must_be_unique and level:
            moved = _moved(olds[0], news[0], pairs)
            moved += _moved(olds[1], news[1], pairs + moved)
            for (i, j), key in itertools.product(moved, (1, 2)):
                olds[key][i], news[key][j] = object(), object()
    return sorted(pairs + moved)


def _moved(old: list[Hashable], new: list[Hashable], pairs: Pairs) -> Pairs:
    """Of the lines that are left, those that are unique and alike but for their place."""
    places = []
    for side, keys in enumerate((old, new)):
        counts, paired = Counter(keys), {pair[side] for pair in pairs}
        places.append({k: at for at, k in enumerate(keys) if counts[k] == 1 and at not in paired})
    return [(at, places[1][key]) for key, at in places[0].items() if key in places[1]]


def _between(old: Sequence[Hashable], new: Sequence[Hashable], must_be_unique: bool) -> Pairs:
    shortest = min(len(old), len(new))
    start = next((at for at in range(shortest) if old[at] != new[at]), shortest)
    most = shortest - start
    end = next((at for at in range(most) if old[~at] != new[~at]), most)
    sides = old[start : len(old) - end], new[start : len(new) - end]
    counts = [Counter(side) for side in sides]
    places: dict[Hashable, list[int]] = {}
    for at, key in reversed(list(enumerate(sides[1], start))):
        if not must_be_unique or counts[0][key] == counts[1][key] == 1:
            places.setdefault(key, []).append(at)
    inner = [(at, places[key].pop()) for at, key in enumerate(sides[0], start) if places.get(key)]
    ends = [(len(old) - at, len(new) - at) for at in range(end, 0, -1)]
    return [(at, at) for at in range(start)] + (longest_rising(inner) if inner else []) + ends


def with_names_of(old: Reading, new: Reading, pairs: Pairs) -> list[str]:
    """The old lines, in which each value has its match's name. MLIR numbers values afresh for each
    dump, so one new op would otherwise change every line below it."""
    wishes: dict[Binding, str] = {}
    for i, j in pairs:
        names = list(map(_base, value_names(new.texts[j])))
        defined = [
            [at for at, binding in enumerate(side.bindings[line]) if binding == (line, at)]
            for side, line in ((old, i), (new, j))
        ]
        wishes |= {(i, then): names[now] for then, now in zip(*defined, strict=False)}
    if not old.is_sure:
        return old.texts
    given = _without_clashes(old, wishes)

    def renamed(text: str, bindings: list[Binding]) -> str:
        rest = iter(bindings)
        return replace_values(text, lambda name: given[next(rest)] + name[len(_base(name)) :])

    return list(map(renamed, old.texts, old.bindings))


def _without_clashes(old: Reading, wishes: dict[Binding, str]) -> dict[Binding, str]:
    """Where two values in one scope would have one name, the one with no match gives way."""
    own = {
        binding: _base(name)
        for text, bindings in zip(old.texts, old.bindings, strict=True)
        for binding, name in zip(bindings, value_names(text), strict=True)
    }
    given, taken = own | wishes, {*own.values(), *wishes.values()}
    holders: dict[str, Binding] = {}
    live: list[Binding] = []
    for index, text in enumerate(old.texts):
        while live and old.depths[live[-1]] > _depth(text):
            holders.pop(given[live.pop()], None)
        for binding in (each for at, each in enumerate(old.bindings[index]) if each == (index, at)):
            if (rival := holders.get(name := given[binding])) is not None:
                loser = rival if rival not in wishes and binding in wishes else binding
                given[loser] = _unused(own[loser], taken)
                holders[name] = rival if loser == binding else binding
            else:
                holders[name] = binding
            live.append(binding)
    return given


def _unused(name: str, taken: set[str]) -> str:
    name = _GONE + name.removeprefix(_GONE).removeprefix("%")
    while name in taken:
        name = f"{name}_{len(taken)}"
    taken.add(name)
    return name
