"""Put the user's `!type` and `#attribute` aliases back into printed IR."""

import re
from collections import Counter

from explorer.ir.lexer import STRING, SUFFIX

_MENTION = re.compile(f"[!#]{SUFFIX}")
_NEW_STATEMENT = re.compile(r"\s*(?:%[^=(]*=|\^|\}|[\w.]+\.\w+|[!#][\w$-]+\s*=|$)")


class Aliases:
    def __init__(self, expansions: dict[str, str], source_lines: list[str]) -> None:
        self._expansions = expansions
        self._source_lines = source_lines
        self._names: dict[str, list[str]] = {}
        for name, expansion in expansions.items():
            self._names.setdefault(expansion, []).append(name)
            # Where an op takes only one type, MLIR prints just its parameters.
            if stripped := re.fullmatch(r"!\w+\.[\w.]+(<\w+ = .*>)", expansion):
                self._names.setdefault(stripped[1], []).append(name)
        longest_first = sorted(self._names, key=len, reverse=True)
        either = "|".join(map(re.escape, longest_first))
        self._pattern = re.compile(rf"(?<![\w.!#$@%^-])({either})(?![\w.$<])|{STRING}")

    def definitions(self) -> list[str]:
        """The `!name = ...` lines, each written with the aliases above it."""
        lines: list[str] = []
        above: set[str] = set()

        def shorten(match: re.Match[str]) -> str:
            names = [name for name in self._names.get(match[1], ()) if name in above]
            return names[0] if names and "<" in match[1] else match[0]

        for name, expansion in self._expansions.items():
            # From the second character on, so that the whole does not match itself.
            lines.append(f"{name} = {expansion[0]}{self._pattern.sub(shorten, expansion[1:])}")
            above.add(name)
        return lines

    def restore(self, text: str, origin: int) -> str:
        """Where aliases mean the same, or one means a mere `i32`, the op's source decides."""
        if not self._expansions:
            return text
        mentioned = self._mentions(origin)
        seen: Counter[str] = Counter()

        def shorten(match: re.Match[str]) -> str:
            if not (expansion := match[1]):
                return match[0]
            names = self._names[expansion]
            seen[expansion] += 1
            if written := [name for name in mentioned if name in names]:
                return written[min(seen[expansion], len(written)) - 1]
            return names[0] if "<" in expansion else expansion

        return self._pattern.sub(shorten, text)

    def _mentions(self, origin: int) -> list[str]:
        if not origin:
            return []
        lines = self._source_lines[origin - 1 : origin + 15]
        end = next((i for i, line in enumerate(lines) if i and _NEW_STATEMENT.match(line)), None)
        return _MENTION.findall("\n".join(lines[:end])[:10_000])
