"""FileCheck's lines for a piece of IR, as upstream writes them."""

import re

from explorer.ir.lexer import code_only, is_constant_op, split_results, tokens

_DIRECTIVE = r"(?<=[A-Z]{3}):"
"""The colon of what lit or FileCheck could take for one."""
_SPECIAL = re.compile(rf"\[(?=\[)|\{{(?=\{{)|{_DIRECTIVE}")
_NAME = "[-a-zA-Z0-9_$.]+"


def comment(note: str) -> str:
    return "// " + re.sub(_DIRECTIVE, " :", " ".join(note.split()))


def as_input(text: str) -> str:
    """With no directive in a string."""
    text = _without_module(text)
    code = code_only(text)
    return re.sub(_DIRECTIVE, lambda colon: ":" if code[colon.start()] == ":" else r"\3A", text)


def _without_module(text: str) -> str:
    """Tests leave out the module that the parser adds."""
    head, opening, rest = f"\n{text}".partition("\nmodule {\n")
    body, closing, tail = rest.partition("\n}\n")
    if not (opening and closing) or body.startswith("  module "):
        return text
    lines = (line.removeprefix("  ") for line in body.split("\n"))
    return "\n".join([head, *lines, tail])[1:]


def _label(code: str) -> str:
    """Of a function, the text up to its arguments."""
    head = code[: code_only(code).find("(") + 1]
    return head if head.partition(" ")[0].endswith(".func") else ""


def labels(text: str) -> list[str]:
    found = filter(None, (_label(line.strip()) for line in text.splitlines()))
    return [f"// CHECK-LABEL: {_literal(label)}" for label in found] or ["// CHECK: module"]


def check_lines(text: str, prefix: str = "CHECK") -> list[str]:
    """Every line must follow the one before, except constants, whose order varies by release."""
    lines, known, is_first = [], set[str](), True
    for line in _without_module(text).splitlines():
        code = line.strip().partition("  // ")[0] if line.strip()[:1] == "^" else line.strip()
        indent = line[: len(line) - len(line.lstrip())]
        if not code:
            is_first = True
        elif label := _label(code):
            known.clear()
            lines.append(f"// {prefix}-LABEL: {indent}{_literal(label)}")
            lines.append(f"// {prefix}-SAME:  {indent}    {_pattern(code[len(label) :], known)}")
            is_first = False
        else:
            results, statement = split_results(code)
            known -= {name for name, _ in results}
            is_constant = bool(is_constant_op(tokens(statement)[0].text))
            kind = "-DAG:  " if is_constant else ":      " if is_first else "-NEXT: "
            lines.append(f"// {prefix}{kind} {indent}{_pattern(code, known)}")
            is_first = code.startswith(("#", "!")) or (is_first and is_constant)
    return lines


def _literal(text: str) -> str:
    return _SPECIAL.sub(lambda match: "{{" + re.escape(match[0]) + "}}", text)


def _pattern(code: str, known: set[str]) -> str:
    parts, done = [], 0
    for token in tokens(code):
        if token.text[0] in "%^":
            written = token.text.partition("#")[0]
            name = re.sub(r"\W", "_", written[1:].replace("-", "m")).upper()
            name = f"VAL_{name}" if name[0].isdigit() else name
            variable = name if written in known else f"{name}:{_NAME}"
            parts += [_literal(code[done : token.start]), f"{written[0]}[[{variable}]]"]
            known.add(written)
            done = token.start + len(written)
    return "".join(parts) + _literal(code[done:])
