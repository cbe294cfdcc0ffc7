"""The step before the pipeline that upgrades another release's spelling."""

from collections import Counter

from explorer.engine.builtin.parse import Parsed, parse
from explorer.engine.listing.log_steps import PRELUDE
from explorer.engine.listing.recorder import same_ir
from explorer.errors import InputError
from explorer.ir.change import compare
from explorer.ir.ids import AliasId, ArgumentId
from explorer.ir.lexer import code_only, declares, value_names
from explorer.ir.lines import Line, Listing, by_id, text_of
from explorer.ir.trace import Step, StepKind


def upgrade(parsed: Parsed, lines: Listing) -> tuple[Listing, Step]:
    """The listing with each respelled op as it was written, and the step from there."""
    written = code_only(parsed.written).split("\n"), parsed.written.split("\n")
    changed = {number for numbers in parsed.respelled.values() for number in numbers}
    own = [line for line in lines if not (line.op and line.title in parsed.helpers)]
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
            is_changed = not changed.isdisjoint(range(line.origin, line.origin + count))
            text = text if is_whole and is_changed else None
        elif isinstance(line.id, AliasId):
            start = aliases.get(line.text.partition(" = ")[0])
            text = _statement(written, start, start + 20)[0] if start else None
        before.append(_as_written(line, text, ops.get(line.origin, [])) if text else line)
    if not _means_the_same(before, parsed):  # the old op had another shape, or shared its line
        before = list(lines)
    change = compare(by_id(before), by_id(lines))
    summary = "respelled for the engine: " + "; ".join(parsed.respelled)
    return before, Step("upgrade", StepKind.UPGRADE, "respelling", summary, change.edits, PRELUDE)


def _means_the_same(lines: Listing, parsed: Parsed) -> bool:
    try:
        return same_ir(parse(text_of(lines)).top, parsed.top)
    except InputError:
        return False


def _statement(written: tuple[list[str], list[str]], first: int, limit: int) -> tuple[str, int]:
    """The source from line `first` to the end of its op or the brace of its region, on one line."""
    parts = []
    for code, text in zip(*(lines[first - 1 : limit - 1] for lines in written), strict=True):
        if parts and (code.lstrip()[:1] in "}" or declares(code)):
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
    values = tuple(meanings.get(name, ArgumentId("a")) for name in value_names(text))
    return line._replace(text=" " * line.indent + text, values=values)
