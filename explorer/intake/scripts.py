"""Tell a transform script from the IR that it is to change."""

import re
from collections.abc import Iterator

from explorer.intake.patching import START
from explorer.ir.lexer import Span, blanked, closing_bracket, code_only, terms

_HEAD = re.compile(rf"{START}transform\.(?:named_sequence|sequence|with_pdl_patterns)\b")
# A head with no body matches too, so that the search goes on from its end.
_MODULE = re.compile(
    rf"{START}(?:builtin\.)?module\s+(?:@\w+\s+)?attributes\s*\{{"
    r"(?=[^{}]*?transform\.with_named_sequence)[^{}]*+\}\s*(?P<body>\{)?"
)
_PAYLOAD = re.compile(rf"{START}(?!transform\.|pdl\.)[a-z_]++\.\w++\s++(?:\w++\s++)?@")
_ALIAS = re.compile(r"^[ \t]*+[#!][\w.$-]++\s*+=", re.M)
_MODULE_HEAD = "module attributes {transform.with_named_sequence} {"
_LINE_END = re.compile(r"[<(\[{]|\n")


def _sequences(code: str) -> Iterator[Span]:
    """One that is only declared has no body."""
    end = 0
    while head := _HEAD.search(code, end):
        end, before = head.end(), ""
        for term in terms(code, head.end()):
            if "\n" in code[end : term.start] and _starts_an_op(term.text):
                break
            end = len(code) if term.text in "([{<" else term.end
            if end == len(code) or (term.text[0] == "{" and before != "attributes"):
                break
            before = term.text
        yield head.start(), end


def _starts_an_op(word: str) -> bool:
    return word == "}" or word.startswith("module") or (word[0].isalpha() and "." in word)


def _spans(code: str) -> list[Span]:
    """A module goes as a whole, unless the IR is in it too."""
    spans = list(_sequences(code))
    rest, end, modules = _without(code, spans), 0, []
    while module := _MODULE.search(rest, end):
        end = module.end()
        if module["body"]:
            closed = closing_bracket(rest, module.start("body"))
            if not _PAYLOAD.search(rest, end, closed):
                modules.append((module.start(), end := closed))
    outermost, end = [], 0
    for span in sorted(spans + modules):
        if span[0] >= end:
            outermost.append(span)
            end = span[1]
    return outermost


def _without(text: str, spans: list[Span]) -> str:
    parts, done = [], 0
    for start, end in spans:
        parts += [text[done:start], blanked(text[start:end])]
        done = end
    return "".join(parts) + text[done:]


def without_transform_scripts(text: str) -> tuple[str, list[int]]:
    """Also returns the line where the script begins, if there is one."""
    spans = _spans(code_only(text)) if "transform." in text else []
    return _without(text, spans), [text.count("\n", 0, start) + 1 for start, _ in spans[:1]]


def script_in(text: str) -> str:
    """The script in modules, with the text's aliases, and each op on its line. Empty if none."""
    code = code_only(text) if "transform." in text else ""
    if not (spans := _spans(code)):
        return ""
    aliases = [(alias.start(), _end_of_alias(code, alias.end())) for alias in _ALIAS.finditer(code)]
    loose = [span for span in spans if _HEAD.match(code, span[0])]
    kept, done = [], 0
    for start, end in sorted(spans + aliases):
        if start >= done:
            opening, closing = [(start, end)] == loose[:1], [(start, end)] == loose[-1:]
            kept += [
                blanked(text[done:start]),
                _MODULE_HEAD * opening,
                text[start:end],
                "}" * closing,
            ]
            done = end
    return "".join(kept)


def _end_of_alias(code: str, at: int) -> int:
    while (mark := _LINE_END.search(code, at)) and mark[0] != "\n":
        at = closing_bracket(code, mark.start())
    return mark.start() if mark else len(code)
