"""Give two dumps the same aliases. MLIR numbers them afresh, and gives a nested op none."""

import re

from explorer.ir.lexer import STRING, closing_bracket

_NAME = r"[#!][A-Za-z_$][\w$]*+(?![.<])"
_DEFINITION = re.compile(rf"^({_NAME}) = (.*+)\n?", re.M)
_USE = re.compile(rf"{STRING}|{_NAME}")
_HEAD = re.compile(r"(?<![\w.#!$])[#!]?[\w.]++<")
_LONGEST = 20_000
"""Of an alias written out. Each may name the one before it twice."""


def split_definitions(text: str) -> tuple[dict[str, str], str]:
    return dict(_DEFINITION.findall(text)), _DEFINITION.sub("", text)


def _renamed(text: str, names: dict[str, str]) -> str:
    return _USE.sub(lambda use: names.get(use[0], use[0]), text) if names else text


def _written_out(definitions: dict[str, str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, text in definitions.items():
        size = len(text) + sum(len(found.get(use, "")) for use in _USE.findall(text))
        found[name] = _renamed(text, found) if size <= _LONGEST else name
    return found


class AliasTable:
    def __init__(self, definitions: dict[str, str]) -> None:
        self._definitions = dict(definitions)
        self._names = {text: name for name, text in reversed(_written_out(definitions).items())}
        self._heads = {match[0] for text in self._names if (match := _HEAD.match(text))}

    def adopted(self, other: "AliasTable", body: str) -> str:
        """A body that uses another table, in this one's names. This gains what it lacks."""
        definitions, names = other._definitions, dict[str, str]()
        for old, meaning in _written_out(definitions).items():
            if meaning == old or meaning not in self._names:
                name = old
                while name in self._definitions:
                    name += "_old"
                self._definitions[name] = _renamed(definitions[old], names)
                self._names[meaning] = name
            names[old] = self._names[meaning]
        return _renamed(body, {old: new for old, new in names.items() if old != new})

    def shortened(self, body: str) -> str:
        heads = self._heads
        parts, done = [], 0
        for head in _HEAD.finditer(body) if heads else ():
            if head[0] in heads and (start := head.start()) >= done:
                end = body.find("\n", start, start + _LONGEST)
                line = body[start : start + _LONGEST if end < 0 else end]
                if name := self._names.get(term := line[: closing_bracket(line, 0)]):
                    parts += [body[done:start], name]
                    done = start + len(term)
        return "".join(parts) + body[done:]

    def defined(self, body: str) -> str:
        """Below the definitions that it needs."""
        used, lines = set(_USE.findall(body)), []
        for name, text in reversed(self._definitions.items()):
            if name in used:
                used.update(_USE.findall(text))
                lines.append(f"{name} = {text}\n")
        return "".join(reversed(lines)) + body
