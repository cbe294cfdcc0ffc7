"""Blank what stands before each line of a paste: a mail's marks, line numbers, a diff's marks."""

import re

from explorer.errors import InputError
from explorer.ir.lexer import RESULT_LIST, position_of

# Launch comments are often typed above a paste.
_TOP = r"(?:\s*+//[^\n]*+)*+\s*+"
_QUOTED = re.compile(rf"{_TOP}(?P<head>[^\n]{{0,200}} wrote:\s*+)?>")
_QUOTE = re.compile(r"^[ \t]*+>(?:[> ]*>)?", re.M)
_NUMBERED = re.compile(rf"{_TOP}\d")
_NUMBER = re.compile(r"^[ \t]*+(\d{1,7})(?:[ \t]*+[|│:]|[.)-]?(?=\s|$))", re.M)
# A list or a sum that goes on in the next line may begin with a sign too, but no statement does.
_CHANGED = re.compile(
    rf"^([ \t]*+)([+-])[ \t]*+(?:{RESULT_LIST.pattern}|//|[}}^]|[!#][\w$.-]++ *+="
    r'|"?[a-z_]++\.[A-Za-z]|(?:return|module)\b)',
    re.M,
)
_DIFF_HEAD = re.compile(
    r"^(?:diff --git |index [0-9a-f]++\.\.|new file mode |--- |\+\+\+ |@@ |\\ No newline).*", re.M
)


def _blank(match: re.Match[str]) -> str:
    return " " * len(match[0])


def without_quotes(text: str) -> str:
    if not (quoted := _QUOTED.match(text)):
        return text
    if head := quoted["head"]:
        text = text.replace(head, "\n" * head.count("\n"), 1)
    return _QUOTE.sub(_blank, text)


def without_line_numbers(text: str) -> str:
    """No MLIR begins with a digit. A number that does not count on belongs to the IR."""
    last = -1

    def blank(match: re.Match[str]) -> str:
        nonlocal last
        if int(match[1]) <= last:
            return match[0]
        last = int(match[1])
        return _blank(match)

    return _NUMBER.sub(blank, text) if _NUMBERED.match(text) else text


def without_diff_marks(text: str) -> str:
    """A diff that only adds stands for its new side. Any other holds two programs, or parts."""
    if not (first := _CHANGED.search(text)):
        return text
    if hunks := list(re.finditer(r"^@@ ", text, re.M))[1:]:
        message = "this is a diff that leaves lines out here; paste the file itself"
        raise InputError(message, *position_of(text, hunks[0].start()))
    text = _DIFF_HEAD.sub("", text)
    marks = re.compile(rf"^{first[1]}[+-]", re.M)
    removed = re.search(rf"^{first[1]}-", text, re.M)
    if removed and re.search(rf"^(?!{first[1]}-|//)[ \t]*+\S", text, re.M):
        message = (
            "this is a diff, whose - and + marks make two programs; paste one side, without marks"
        )
        raise InputError(message, *position_of(text, removed.end() - 1))
    return marks.sub(_blank, text)
