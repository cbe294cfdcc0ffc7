"""Loose ops with no function round them, as documentation shows them."""

import re
from collections.abc import Mapping

from explorer.intake.patching import START, TYPE
from explorer.ir.lexer import SUFFIX, code_only

_ALIASES = re.compile(rf"(?:\s*[!#]{SUFFIX}\s*=\s*#?{TYPE})*\s*")
_RETURN = re.compile(rf"{START}(?:func\.|spirv\.)?[rR]eturn(?:Value)?\b[^:]*+(?::(.*))?")

PARENTS = {
    "hal.executable.variant": "hal.executable private @executable{}",
    "gpu.func": "gpu.module @kernels{}",
    "spirv.func": "spirv.module @shader{} Logical GLSL450",
    "vm.func": "vm.module @program{}",
    "vm.initializer": "vm.module @program{}",
}
"""What an op must stand in, with a place for a number."""
_FIRST_OP = re.compile(r'"?([\w.]++)')


def in_its_parent(text: str) -> str | None:
    """If its first op loads only inside another. No line moves."""
    start = aliases.end() if (aliases := _ALIASES.match(code_only(text))) else 0
    first = _FIRST_OP.match(text, start)
    head = PARENTS.get(first[1]) if first else None
    return head and f"{text[:start]}{head.format('')} {{ {text[start:]}\n}}"


def lacking_dialect(text: str, diagnostic: str) -> str | None:
    """A name that stands only once is more likely a slip of the pen."""
    lacking = re.search(r"Dialect `(\w++)' not found for custom op", diagnostic)
    if not lacking or len(re.findall(rf"{START}{lacking[1]}\.\w", code_only(text))) < 2:
        return None
    return (
        f"the engine lacks the dialect `{lacking[1]}`. For more, print the IR in generic form "
        "(--mlir-print-op-generic), or name an opt tool that has the dialect with --mlir-opt"
    )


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
