"""The op of a what-if, in printed IR."""

import re

from explorer.engine.probe import Site
from explorer.ir.lexer import RESULT_LIST, split_outside_brackets
from explorer.ir.lines import Line, Listing


def line_at(lines: Listing, site: Site) -> Line | None:
    found = [line for line in lines if (line.origin, line.op) == (site.line, site.op)]
    return found[site.nth] if site.nth < len(found) else None


def size_of(line: Line) -> int:
    """Its operands and results. An op that keeps as many has not folded."""
    head = RESULT_LIST.match(line.text.lstrip())
    counts = re.findall(r"%[^:,]*(?::(\d+))?", head[0] if head else "")
    return len(line.operands) + sum(int(count or 1) for count in counts)


def sizes_in(text: str, op: str) -> list[tuple[str, int]]:
    """How many results and values each op of the name has. Some print without their dialect."""
    name = re.escape(op.removeprefix("func."))
    found = re.findall(rf"(?:(:\d+) = \"?)?{name}(?![\w.])(.*)", text)
    return sorted((results, rest.count("%")) for results, rest in found)


def op_words(line: Line) -> str:
    """Without its results and its types."""
    text = line.text.strip()
    results = RESULT_LIST.match(text)
    return split_outside_brackets(text[results.end() if results else 0 :], " : ")[0].removesuffix(
        " {"
    )
