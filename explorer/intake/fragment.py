"""Loose ops with no function round them, as documentation shows them."""

import re
from collections.abc import Mapping

from explorer.intake.patching import START, TYPE
from explorer.ir.lexer import SUFFIX, code_only

_ALIASES = re.compile(rf"(?:\s*[!#]{SUFFIX}\s*=\s*#?{TYPE})*\s*")
_RETURN = re.compile(rf"{START}(?:func\.|spirv\.)?[rR]eturn(?:Value)?\b[^:]*+(?::(.*))?")


def is_fragment(text: str) -> bool:
    code = code_only(text)
    holders = r"(?:func\.func|gpu\.func|spirv\.func|(?:\w+\.)?module)\b"
    return (
        "%" in code
        and not re.search(f'{START}{holders}|"builtin\\.module"', code)
        and '"func.func"' not in text
    )


class Fragment:
    def __init__(self, text: str) -> None:
        code = code_only(text)
        start = aliases.end() if (aliases := _ALIASES.match(code)) else 0
        self._aliases, self._ops = text[:start], text[start:]
        self._return = _RETURN.search(code.rstrip().rpartition("\n")[2])
        self.has_return = self._return is not None

    def function(self, arguments: Mapping[str, str], results: Mapping[str, str]) -> str:
        """Both have a type for each name. A return in the text overrules `results`."""
        types = ", ".join(results.values())
        last_op = f"func.return {', '.join(results)} : {types}" if results else "func.return"
        if self._return:
            types, last_op = self._return[1] or "", ""
        is_spirv = bool(self._return and self._return[0].startswith("spirv."))
        listed = ", ".join(f"{name}: {type_}" for name, type_ in arguments.items())
        head = f"{'spirv' if is_spirv else 'func'}.func @fragment({listed}) -> ({types})"
        control = ' "None"' if is_spirv else ""
        return f"{self._aliases}{head}{control} {{ {self._ops}\n{last_op} }}"
