"""Checks and clean-ups of raw text. None moves a line, so errors point where they should."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from explorer import limits
from explorer.errors import InputError
from explorer.intake.margins import without_diff_marks, without_line_numbers, without_quotes
from explorer.intake.unwrap import without_markdown
from explorer.ir.lexer import COMMENT, STRING, blanked, closing_bracket, code_only, position_of

MOST_CASES = 10_000

COLOUR = r"\x1b(?:\[[\d;:]*[mK]|\(B)"
"""A terminal's."""
SPLIT = re.compile(r"^[ \t]*// -----[ \t]*$", re.MULTILINE)
INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff]")
PLAIN_SIGNS = str.maketrans(
    dict.fromkeys("\u00a0\u202f\u3000" + "".join(map(chr, range(0x2000, 0x200B))), " ")
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-")
    | {"\u00d7": "x", "\u2192": "->"}
)
"""What word processors and web pages put for spaces, hyphens, a times sign and an arrow."""
_QUOTES = "\u201c\u201d\u201e"
_TYPESET = re.compile(
    rf'(?P<kept>{STRING}|{COMMENT})|["{_QUOTES}](?P<quoted>[^"{_QUOTES}\n]*+)["{_QUOTES}]'
    rf"|(?<=[\w%@^#!.$-])(?P<within>{INVISIBLE.pattern}++)(?=[\w.$>-])|[^\0-\x7f]"
)
_BRACKETS = re.compile(r"->|[<>]=|([(\[{<])|([>}\])])")
_LOCATION = re.compile(r"(?P<alias>#[\w$.-]+\s*+=\s*+)?(?<![\w$.%@^#!-])loc\s*+\(")


def decode(data: bytes) -> str:
    check_size(len(data))
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError("this is not UTF-8 text; save it as UTF-8", line, 1) from None


def check_size(size: int) -> None:
    if size > limits.SOURCE_BYTES:
        raise InputError(f"the input is larger than the limit of {limits.SOURCE_BYTES / 1e6:g} MB")


def clean(source: str) -> str:
    """Undo what editors and web pages do to text, and refuse what is past a limit."""
    check_size(len(source))
    check_size(len(source.encode(errors="replace")))
    text = re.sub(r"\r\n?", "\n", source.removeprefix("\ufeff"))
    text = re.sub(COLOUR, "", text)
    if unreadable := re.search("[\0\ud800-\udfff]", text):
        message = "here is a NUL or a broken character; save the text as UTF-8"
        raise InputError(message, *position_of(text, unreadable.start()))
    text = without_quotes(without_markdown(without_quotes(text)))
    if not text.isascii():
        text = _TYPESET.sub(_as_typed, text)
    text = without_diff_marks(without_line_numbers(text))
    _check_depth(code_only(text))
    return text


def _as_typed(match: re.Match[str]) -> str:
    """Comments and the insides of strings stay as they are."""
    if match["kept"] or match["within"]:
        return match["kept"] or ""
    if match["quoted"] is not None:
        return f'"{match["quoted"]}"'
    return INVISIBLE.sub(" ", match[0]).translate(PLAIN_SIGNS)


def _check_depth(code: str) -> None:
    depth = 0
    for match in _BRACKETS.finditer(code):
        if match[1]:
            depth += 1
            if depth > limits.NESTING_DEPTH:
                message = f"brackets nest deeper than the limit of {limits.NESTING_DEPTH}"
                raise InputError(message, *position_of(code, match.start()))
        elif match[2] and depth:
            depth -= 1


@dataclass(frozen=True)
class Cases(Sequence[str]):
    """Each is padded so that it keeps its line numbers, but only when it is asked for: padded all
    at once, they would take the square of the file's size."""

    parts: tuple[tuple[int, str], ...]
    """The number of lines before each case, and its own text."""

    def __len__(self) -> int:
        return len(self.parts)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Cases(self.parts[index])
        lines_before, text = self.parts[index]
        return "\n" * lines_before + text


def split_cases(source: str) -> Cases:
    """The parts between `// -----` lines."""
    texts = SPLIT.split(clean(source), MOST_CASES)
    starts = [0, *itertools.accumulate(text.count("\n") for text in texts[:-1])]
    if len(texts) > MOST_CASES:
        message = f"a split file may have {MOST_CASES:,} cases; save the rest in another"
        raise InputError(message, starts[-1] + 1, 1)
    return Cases(tuple(zip(starts, texts, strict=True)))


def without_locations(text: str, keeps_places: bool = True) -> str:
    """Blank every `loc(...)`. MLIR's tools quote the files that locations name."""
    if "loc" not in text:
        return text
    code, parts, done = code_only(text), [], 0
    while match := _LOCATION.search(code, done):
        end = closing_bracket(code, match.end() - 1)
        if code[end - 1] != ")":
            break
        blank = blanked(text[match.start() : end])
        before = code[max(0, match.start() - 80) : match.start()].rstrip()
        if not match["alias"] and before.endswith(("=", "[", ",")):
            blank = "unit" + blank[3:].removeprefix(" ")  # an attribute needs a value
        kept = text[done : match.start()]
        parts += [kept, blank] if keeps_places else [kept.rstrip(" "), blank.strip() and " unit"]
        done = end + bool(not keeps_places and match["alias"] and text.startswith("\n", end))
    return "".join(parts) + text[done:]
