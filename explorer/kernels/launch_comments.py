"""A launch as comments in the source: reading them, and writing them.

// launch: grid=8x8 block=64
// arg %src: random 256x512
// arg %n: 256
// expect: dst = src + 1

Numbers may follow a named size: see `sizes`.
"""

import functools
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from explorer.errors import InputError
from explorer.intake.text import INVISIBLE, PLAIN_SIGNS, clean
from explorer.ir.lexer import STRING
from explorer.ir.types import format_sizes
from explorer.kernels.launch import (
    SETTINGS,
    Argument,
    Launch,
    argument_parts,
    format_tensor_map,
    parse_argument,
    settings_in,
    with_settings,
)
from explorer.kernels.sizes import FORMULA, Size, filled, parse_size

MOST_COMMENTS, COMMENT_CHARACTERS = 256, 1_000
_MAY_FOLLOW = ("grid", "shared", "flops", "bytes")

_COMMENT = re.compile(f"{STRING}|//[^\n]*")
_KEYWORD = re.compile("launch|arg|expect|size", re.IGNORECASE)
_HEAD = re.compile(
    r"//[/!]?\s*+(?:(?P<kind>launch|expect)(?P<ending>ed(?!-)|s)?\b"
    r"|(?P<named>arg|size)(?:(?:s|ument)(?=[\s:]++[%@]))?(?:\s*+:\s*+(?=[%@])|\s++|(?=[%@]))(?P<sigil>[%@])?(?P<name>[\w$.-]++))"
    r"\s*+(?P<mark>[:=])?\s*+",
    re.IGNORECASE,
)
_SETTING = f"(?:{'|'.join(SETTINGS)})"
# What a comment of each kind says, and prose does not.
_LOOKS = {
    "launch": rf"{_SETTING}\s*+=|(?<=:)\s*+(?:$|\w++\s*+=|{_SETTING}[\s:]++[\d{{])",
    "expect": r"[%@]?[\w$.-]++\s*+=",
    "arg": r"(?:random|ramp|zeros|file|true|false|[-+]?[\d.]\S*|\{.*)(?:[\s:]++[\d{].*)?$",
    "size": r"\d",
}
_MORE_NAMES = re.compile(r"(?:,\s*+[%@][\w$.-]++\s*+)++[:=]")
_TWO_WORDS = re.compile(r"\w\s++[A-Za-z]")
_CONTINUATION = re.compile(rf"\s*+//\s*+(?:[+@&|^]\s|{_SETTING}=[\d{{])")
_SIGIL = re.compile(r"((?:^|[-+*/@%(,&|^<>=~])\s*+)[%@](?=[A-Za-z_])")


class _Comment:
    def __init__(self, head: re.Match[str], line: int, before: str, below: str) -> None:
        """`before` is the rest of its line, and `below` the next line."""
        keyword, mark, is_alone = head["kind"] or head["named"], head["mark"], not before.strip()
        kind, written = keyword.lower(), head.string
        self.kind, self.name, self.written = kind, head["name"] or "", written
        self.text = said = _without_note(written[head.end() :][:COMMENT_CHARACTERS], kind)
        """What follows its colon, without a note at its end. `column` is where that starts."""
        self.line, self.column = line, len(before) + head.end() + 1
        is_spelled = keyword == kind and mark == ":" and written[2] not in "/!"
        is_named = head["sigil"] and (mark or _MORE_NAMES.match(said))
        self.is_exact = is_alone and bool((is_spelled and not head["ending"]) or is_named)
        """Whether it is spelled as the docs have it, on a line of its own."""
        looks = re.compile(_LOOKS[kind], re.IGNORECASE).match(f"{mark or ' '}{said}", 1)
        is_wordy = kind == "expect" and not self.is_exact and _TWO_WORDS.search(said)
        self.is_well_formed = bool(looks and not is_wordy and not head["ending"])
        """Whether it reads as a launch does, and not as prose."""
        is_equation = kind == "expect" and is_alone and mark and "=" in said
        self.is_likely = bool(self.is_exact or ((looks or is_equation) and not is_wordy))
        """Whether it counts in a source that has a launch."""
        self.is_wrapped = bool(_CONTINUATION.match(below))


def read_launch(source: str) -> Launch:
    """The launch in a source's comments."""
    launch = Launch()
    comments = sorted(_comments(source), key=lambda comment: comment.kind != "size")
    for count, comment in enumerate(comments):
        try:
            if count >= MOST_COMMENTS or len(comment.written) > COMMENT_CHARACTERS:
                raise InputError(
                    f"a launch may have {MOST_COMMENTS} comments, "
                    f"of {COMMENT_CHARACTERS:,} characters each"
                )
            launch = _with_comment(launch, comment)
        except InputError as error:
            raise InputError(error.message, comment.line, comment.column) from None
    return launch


def launch_comments(source: str) -> str:
    """The comments that `read_launch` reads, to go along with IR that has lost its own."""
    return "".join(f"{comment.written}\n" for comment in _comments(source))


def argument_lines(source: str) -> dict[str, int]:
    """The line of the comment that names each parameter."""
    return {comment.name: comment.line for comment in _comments(source) if comment.kind == "arg"}


@functools.lru_cache(4)  # the page asks at every step
def _comments(source: str) -> list[_Comment]:
    """What may be prose counts only beside a comment that is not. All is prose beside a host's
    `@main`, unless a `launch` line asks for one kernel."""
    text = clean(source)
    found = list(_candidates(text))
    has_launch = any(c.kind == "launch" and (c.is_exact or c.is_well_formed) for c in found)
    if not has_launch and "func.func @main()" in text:
        return []
    has_launch |= any(c.is_well_formed and c.kind != "size" for c in found)
    found = [c for c in found if c.is_well_formed or (c.is_likely and has_launch)]
    formulas = (formula for comment in found for formula in FORMULA.findall(comment.text))
    used = set(re.findall(r"\w+", " ".join(formulas)))
    return [comment for comment in found if comment.kind != "size" or comment.name in used]


def _candidates(text: str) -> Iterator[_Comment]:
    lines = text.split("\n")
    for number, (line, below) in enumerate(zip(lines, [*lines[1:], ""], strict=True), 1):
        if "//" not in line or not _KEYWORD.search(INVISIBLE.sub("", line)):
            continue
        match = next((m for m in _COMMENT.finditer(line) if m[0][0] == "/"), None)
        written = INVISIBLE.sub("", match[0]).translate(PLAIN_SIGNS).rstrip() if match else ""
        if match and (head := _HEAD.match(written)):
            yield _Comment(head, number, line[: match.start()], below)


def _without_note(text: str, kind: str) -> str:
    """In a formula `//` divides. In an expectation too, unless words follow it."""
    words = r"\s*+[A-Za-z]\w*+[,.;:!]?\s++[A-Za-z]" if kind == "expect" else ""
    outside = FORMULA.sub(lambda formula: "_" * len(formula[0]), text)
    note = re.search(rf"#|//{words}", outside)
    return text[: note.start()].rstrip() if note else text


def _with_comment(launch: Launch, comment: _Comment) -> Launch:
    if comment.is_wrapped:
        raise InputError("this comment goes on in the line below; write it on one line")
    if comment.kind == "size":
        others = (size for size in launch.sizes if size.name != comment.name)
        return replace(launch, sizes=(*others, parse_size(comment.name, comment.text)))
    if comment.kind == "expect":
        return _with_expectation(launch, comment.text)
    text = FORMULA.sub(lambda formula: "".join(formula[0].split()), comment.text)
    plain = filled(text, {size.name: size.value for size in launch.sizes})
    if comment.kind == "launch":
        launch, parts = with_settings(launch, plain), dict(settings_in(text))
        if any("{" in value and key not in _MAY_FOLLOW for key, value in parts.items()):
            raise InputError(f"only {', '.join(_MAY_FOLLOW)} and arguments can follow a size")
    else:
        launch = _with_argument(launch, comment.name, plain)
        if "{" in text.partition("=")[2]:
            raise InputError("the settings of a tensor map cannot follow a size")
        value, shape, _ = argument_parts(text)
        parts = {f"value {comment.name}": value}
        parts |= {f"shape {comment.name}": shape} if shape else {}
    formulas = (dict(launch.formulas) | parts).items()
    return replace(launch, formulas=tuple(item for item in formulas if "{" in item[1]))


def _with_argument(launch: Launch, name: str, text: str) -> Launch:
    if _MORE_NAMES.match(text):
        raise InputError("write one `// arg` comment for each parameter")
    argument = parse_argument(name, text)
    if any(other.name == name and other != argument for other in launch.arguments):
        raise InputError(f"{name} has another `arg` comment above; keep one of the two")
    return launch.with_argument(argument)


def _with_expectation(launch: Launch, text: str) -> Launch:
    name, equals, expression = (part.strip() for part in text.partition("="))
    name, expression = name.lstrip("%@"), " ".join(expression.removeprefix("=").split())
    expression = _SIGIL.sub(r"\1", expression)
    if not (equals and re.fullmatch(r"[\w$.-]+", name) and expression):
        raise InputError("write an expectation as `// expect: c = a @ b`")
    expectations = dict(launch.expectations)
    if expectations.setdefault(name, expression) != expression:
        raise InputError(f"{name} has another expectation above; keep one of the two")
    return replace(launch, expectations=tuple(expectations.items()))


def format_launch(launch: Launch) -> list[str]:
    """Comments that read as `launch`. Of a file's data they say only that it must be given."""
    if launch.set_by_hand():  # then nothing follows a size, and no stated amount of work holds
        launch = replace(launch, sizes=(), formulas=(), flops=None, bytes=None)
    formulas = dict(launch.formulas)
    settings = {
        key: formulas.get(key) or (format_sizes(value) if isinstance(value, tuple) else value)
        for key in SETTINGS
        if (value := getattr(launch, key)) != getattr(Launch(), key)
    }
    return [
        *map(_size_comment, launch.sizes),
        " ".join(["// launch:", *(f"{key}={value}" for key, value in settings.items())]),
        *(_argument_comment(argument, formulas) for argument in launch.arguments),
        *(f"// expect: {name} = {expression}" for name, expression in launch.expectations),
    ]


def _size_comment(size: Size) -> str:
    cpu = f" cpu={size.cpu}" if size.cpu else ""
    sweep = f" sweep={','.join(map(str, size.sweep))}" if size.sweep else ""
    return f"// size {size.name}: {size.value}{cpu}{sweep}"


def _argument_comment(argument: Argument, formulas: dict[str, str]) -> str:
    return f"// arg %{argument.name}: {format_argument(argument, formulas)}"


def format_argument(argument: Argument, formulas: Mapping[str, str]) -> str:
    name, fill = argument.name, argument.value if argument.fill == "value" else argument.fill
    shape = formulas.get(f"shape {name}") or "x".join(map(str, argument.shape))
    layout = "x".join(filter(None, [shape, argument.element]))
    parts = str(formulas.get(f"value {name}", fill)), layout, format_tensor_map(argument.tensor_map)
    return " ".join(filter(None, parts))


def with_launch(source: str, launch: Launch, lines: range | None = None) -> str:
    """The source with `launch` in place of its own, or of that in some of its `lines`, counted
    from 0. No line of IR among those moves: what does not fit goes below them."""
    parts = re.split(r"(\r\n?|\n)", source)
    rows, ends = parts[::2], [*parts[1::2], ""]
    lines = range(len(rows)) if lines is None else lines
    cleaned = [*clean(source).split("\n"), *[""] * len(rows)]
    own = "\n" * lines.start + "\n".join(cleaned[lines.start : lines.stop])
    new = format_launch(launch)
    for comment in _comments(own):
        row, code = rows[comment.line - 1], cleaned[comment.line - 1]
        start = next(m.start() for m in _COMMENT.finditer(row) if m[0][0] == "/")
        is_alone = code.lstrip().startswith("//")
        rows[comment.line - 1] = row[:start] + (new.pop(0) if new and is_alone else "")
    last = lines.stop - 1 - (len(lines) > 1 and not rows[lines.stop - 1].strip())
    rows[last] += "".join((ends[0] or "\n") + comment for comment in new)
    return "".join(map(str.__add__, rows, ends))
