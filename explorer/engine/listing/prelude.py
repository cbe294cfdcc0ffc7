"""The steps before the pipeline: a log's dumps, and the upgrade from another release's spelling."""

import difflib
import re
from collections import Counter

from explorer.engine.builtin.parse import Parsed, parse
from explorer.engine.listing.recorder import same_ir
from explorer.engine.listing.summary import of_pass
from explorer.errors import InputError
from explorer.ir.change import compare
from explorer.ir.lexer import code_only, value_names
from explorer.ir.trace import Line, Listing, Step, text_of

PRELUDE = -1
"""The `pass_index` of these steps."""


def _by_id(lines: Listing) -> dict[str, Line]:
    return {line.id: line for line in lines}


def upgrade(parsed: Parsed, lines: Listing) -> tuple[Listing, Step]:
    """The listing with each respelled op as it was written, and the step from there."""
    written = code_only(parsed.written).split("\n"), parsed.written.split("\n")
    changed = {number for numbers in parsed.respelled.values() for number in numbers}
    own = [
        line
        for line in lines
        if not (line.op and value_names(line.text)[:1] and _is_helper(line, parsed))
    ]
    sharing = Counter(line.origin for line in own if line.op)
    starts = sorted(sharing)
    following = dict(zip(starts, [*starts[1:], len(written[0]) + 1], strict=True))
    ops: dict[int, list[Line]] = {}
    for line in filter(lambda line: line.op, lines):
        ops.setdefault(line.origin, []).append(line)
    aliases = {written[0][number - 1].partition("=")[0].strip(): number for number in changed}
    before = []
    for line in own:
        text = None
        if line.op and line.origin and sharing[line.origin] == 1:
            text, count = _statement(written, line.origin, following[line.origin])
            is_whole = text.endswith("{") == line.text.endswith("{")
            text = (
                text
                if is_whole and changed & set(range(line.origin, line.origin + count))
                else None
            )
        elif line.id[0] == "t":
            start = aliases.get(line.text.partition(" = ")[0])
            text = _statement(written, start, start + 20)[0] if start else None
        before.append(_as_written(line, text, ops.get(line.origin, [])) if text else line)
    if not _means_the_same(before, parsed):  # the old op had another shape, or shared its line
        before = list(lines)
    change = compare(_by_id(before), _by_id(lines))
    summary = "respelled for the engine: " + "; ".join(parsed.respelled)
    return before, Step("upgrade", "upgrade", "respelling", summary, change.edits, PRELUDE)


def _means_the_same(lines: Listing, parsed: Parsed) -> bool:
    try:
        return same_ir(parse(text_of(lines)).top, parsed.top)
    except InputError:
        return False


def _is_helper(line: Line, parsed: Parsed) -> bool:
    return line.values[0] == line.id and value_names(line.text)[0] in parsed.helpers


def _statement(written: tuple[list[str], list[str]], first: int, limit: int) -> tuple[str, int]:
    """The source from line `first` to the end of its op or the brace of its region, on one line."""
    parts = []
    for code, text in zip(*(lines[first - 1 : limit - 1] for lines in written), strict=True):
        if parts and re.match(r"\s*(?:[}^]|[!#][\w$-]+\s*=|$)", code):
            break
        parts.append(text[: len(code.rstrip())].strip())
        is_alias = parts[0][:1] in ("!", "#")
        if parts[-1].endswith("{") or (
            is_alias and sum(p.count("<") - p.count(">") for p in parts) == 0
        ):
            break
    return " ".join(parts), len(parts)


def _as_written(line: Line, text: str, beside: Listing) -> Line:
    meanings = dict(zip(value_names(line.text), line.values, strict=False))
    for other in beside:  # a helper may have taken an operand's place
        meanings = dict(zip(value_names(other.text), other.values, strict=False)) | meanings
    values = tuple(meanings.get(name, "a") for name in value_names(text))
    return line._replace(text=" " * line.indent + text, values=values)


def log_steps(names: list[str], listings: list[Listing]) -> tuple[Listing, list[Step]]:
    """A step from each dump to the next. Dumps share no tags, so lines are matched by text."""
    for index in reversed(range(len(listings) - 1)):
        listings[index] = _with_ids_of(listings[index], listings[index + 1], index)
    steps = []
    for name, old, new in zip(names[1:], listings, listings[1:], strict=False):
        if old == new:
            continue
        change = compare(_by_id(old), _by_id(new))
        summary = of_pass(change, name, "as the log shows, ", has_facts=False).summary
        steps.append(Step(name, "pass", name, summary, change.edits, PRELUDE))
    return listings[0], steps


def _with_ids_of(old: Listing, new: Listing, number: int) -> Listing:
    if [line.text for line in old] == [line.text for line in new]:
        return new

    def looks(lines: Listing) -> list[str]:
        return [re.sub(r"%[\w$.#-]+", "%", line.text.strip()) for line in lines]

    replacements: dict[str, str] = {}
    for i, j, size in difflib.SequenceMatcher(None, looks(old), looks(new)).get_matching_blocks():
        for then, now in zip(old[i : i + size], new[j : j + size], strict=True):
            if "." not in then.id and then.id[0] == now.id[0] and "." not in now.id:
                replacements[then.id] = now.id
            if then.text.endswith(("{", ":")):
                for a, b in zip(then.values, now.values, strict=False):
                    if a[0] == b[0] == "a" and b not in replacements.values():
                        replacements.setdefault(a, b)

    def renamed(name: str) -> str:
        tag = re.split("[.#]", name)[0]
        return replacements.get(tag, f"{tag}x{number}") + name[len(tag) :]

    moved = [
        line._replace(id=renamed(line.id), values=tuple(map(renamed, line.values))) for line in old
    ]
    later = _by_id(new)
    return [line._replace(origin=later.get(line.id, line).origin) for line in moved]
