"""FileCheck's lines for a piece of IR, as upstream writes them."""

import re

from explorer.ir.lexer import STRING, SUFFIX, is_constant_op

_TOKEN = re.compile(rf"{STRING}|([%^])({SUFFIX})")
_LABEL = re.compile(rf"((?:\w+\.)+func (?:\w+ )?@(?:{SUFFIX}|{STRING})\()(.*)")
_HEAD = re.compile(r"(%[^=\"(]* = )?([\w.]*)")
_SPECIAL = re.compile(r"\[(?=\[)|\{(?=\{)|(?<=[A-Z]{3}):")
_NAME = "[-a-zA-Z0-9_$.]+"


def without_module(text: str) -> str:
    """Tests leave out the module that the parser adds."""
    found = re.search(r"^module \{\n(.+?\n)\}\n", text, re.MULTILINE | re.DOTALL)
    if not found or re.match(r"  module\b", found[1]):
        return text
    return text[: found.start()] + re.sub(r"(?m)^  ", "", found[1]) + text[found.end() :]


def labels(text: str) -> list[str]:
    found = (_LABEL.match(line.strip()) for line in text.splitlines())
    return [f"// CHECK-LABEL: {_literal(one[1])}" for one in found if one] or ["// CHECK: module"]


def check_lines(text: str, prefix: str = "CHECK") -> list[str]:
    """Every line must follow the one before, except constants, whose order varies by release."""
    lines, known, is_first = [], set[str](), True
    for line in without_module(text).splitlines():
        code = line.strip().partition("  // ")[0] if line.strip()[:1] == "^" else line.strip()
        indent = line[: len(line) - len(line.lstrip())]
        if not code:
            is_first = True
        elif label := _LABEL.match(code):
            known.clear()
            lines.append(f"// {prefix}-LABEL: {indent}{_literal(label[1])}")
            lines.append(f"// {prefix}-SAME:  {indent}    {_pattern(label[2], known)}")
            is_first = False
        else:
            head = _HEAD.match(code)
            assert head is not None
            known -= {match[0] for match in _TOKEN.finditer(head[1] or "")}
            kind = "-DAG:  " if is_constant_op(head[2]) else ":      " if is_first else "-NEXT: "
            lines.append(f"// {prefix}{kind} {indent}{_pattern(code, known)}")
            is_first = code.startswith(("#", "!")) or (is_first and "DAG" in kind)
    return lines


def _literal(text: str) -> str:
    """Escapes FileCheck's brackets, and what it or lit could take for a directive."""
    return _SPECIAL.sub(lambda match: "{{" + re.escape(match[0]) + "}}", text)


def _pattern(code: str, known: set[str]) -> str:
    parts, done = [], 0
    for match in _TOKEN.finditer(code):
        if match[1]:
            name = re.sub(r"\W", "_", match[2].replace("-", "m")).upper()
            name = f"VAL_{name}" if name[0].isdigit() else name
            variable = name if match[0] in known else f"{name}:{_NAME}"
            parts += [_literal(code[done : match.start()]), f"{match[1]}[[{variable}]]"]
            known.add(match[0])
            done = match.end()
    return "".join(parts) + _literal(code[done:])
