"""Find the IR in what people paste: Markdown, logs, test files, or another language altogether."""

import itertools
import re
import shlex
from collections import Counter
from dataclasses import dataclass

from explorer.errors import ExplorerError, InputError
from explorer.ir.lexer import blanked, closing_bracket, code_only
from explorer.ir.pipeline import format_pipeline, parse_pipeline
from explorer.passes import CATALOGUE

LOG_CHARACTERS = 100_000_000
"""For all the states of a log. A dump of one small function makes a state of the whole module."""
_MOST_RUN_LINES, _RUN_LINE_CHARACTERS = 50, 2_000

_FENCE = re.compile(
    r"^[ \t]*+(```++|~~~++)[ \t]*+(\w*+)[^\n`]*+$(.*?)(?:^[ \t]*+\1[ \t]*+$|\Z)", re.M | re.S
)
_FENCE_OR_PROSE = re.compile(rf"{_FENCE.pattern}|^(?![ \t]*+//)[^\n]++", _FENCE.flags)
_DUMP = re.compile(
    r"^(?:// )?(?:-----//|\*\*\*) IR Dump (After|Before) (.*?) (?://-----|\*\*\*).*$", re.M
)
# Only the whole module is dumped with aliases above it.
_DUMPED_OP = re.compile(r"\s*+(?P<op>[\w.]++) (?:(?:\w++ )?(?P<symbol>@[\w$.-]++))?")
_WORD = re.compile(r"@[\w$.-]++|\b[a-z_]++\.[\w.]++|module")
_LANGUAGES = {
    "PTX": r"^\.(version \d|target sm_|visible \.entry)|^(ld|st|mov|add|mul)\.[\w.]+ .*;",
    "SPIR-V assembly": r"^(%\w+ = )?Op(Capability|Type\w+|EntryPoint|Function|Label|[IF]Add)\b",
    "LLVM IR": r"^(define|declare) .*@|^target (triple|datalayout)|^; ModuleID"
    r"|= (f?add|f?mul|f?sub|load) (nsw |nuw )*(i\d|float|double|half)",
    "GLSL": r"^#version \d",
    "C++ or CUDA": r"^#include|__global__|^(template ?<|using namespace)"
    r"|\b(void|int|\w+Result) [\w:]+\(.*\)\s?\{|;$",
    "Python": r"^(def \w+\(.*:|import \w+)$",
}
"""Signs in lines that are trimmed, and have single spaces."""


def without_markdown(text: str) -> str:
    """Keep what is in fences, in its place. Blocks of MLIR win over other blocks. Outside all
    blocks only comments stay, as a launch may be typed there."""
    blocks = list(_FENCE.finditer(text)) if "```" in text or "~~~" in text else []
    has_mlir = any(block[2].lower() == "mlir" for block in blocks)

    def kept(match: re.Match[str]) -> str:
        _, language, body = match.groups("")
        return body if language.lower() == "mlir" or not has_mlir else "\n" * body.count("\n")

    return _FENCE_OR_PROSE.sub(kept, text) if blocks else text


def other_language(text: str) -> str | None:
    lines = code_only(text.lstrip()[:100_000]).split("\n")
    code = "\n".join(" ".join(line.split())[:500] for line in lines)
    if re.search(r"\b(func\.func|spirv\.\w+|gpu\.\w+|arith\.\w+) [@%\w]", code):
        return None
    return next((name for name, sign in _LANGUAGES.items() if re.search(sign, code, re.M)), None)


@dataclass(frozen=True)
class Dump:
    after: str
    """The pass that led to it."""
    text: str
    line: int


def dumps(text: str) -> list[Dump]:
    """The states in a `-mlir-print-ir-after-all` log. A dump of one function is put in its place
    in the state before it."""
    headers = list(_DUMP.finditer(text)) if "IR Dump" in text else []
    found: list[Dump] = []
    turns: Counter[tuple[str, str, str]] = Counter()
    previous, line, counted, characters = "an earlier pass", 0, 0, 0
    for header, following in zip(headers, [*headers[1:], None], strict=False):
        body = text[header.end() : following.start() if following else len(text)]
        line, counted = line + text.count("\n", counted, header.end()), header.end()
        # A dump is its aliases and one op. What follows is other output.
        end = re.search(r"^(?:\}.*|[a-z].*[^{\n])$", body, re.M)
        body = body[: end.end()] if end else body
        flag = re.search(r"\(([\w-]+)\)", header[2])
        name = flag[1] if flag else header[2].split(" (")[0]
        head = _DUMPED_OP.match(body)
        olds = _namesakes(found[-1].text, head) if found and head else []
        if head and head["symbol"] and (olds or (found and head["op"] != "module")):
            # Nested ops of one name are dumped in order, once for each pass.
            turn = turns[header[1], name, head[0]]
            turns[header[1], name, head[0]] += 1
            body = _spliced(found[-1].text, body, olds[turn % len(olds)] if olds else None)
        elif head and (old := _most_alike(found[-1].text, body, olds, head) if olds else None):
            body = _spliced(found[-1].text, body, old)
        else:
            body = "\n" * line + body
        if (characters := characters + len(body)) > LOG_CHARACTERS:
            message = f"this log's states add up to over {LOG_CHARACTERS / 1e6:g} MB; paste fewer"
            raise InputError(message, line + 1, 1)
        found.append(Dump(name if header[1] == "After" else previous, body, line + 1))
        previous = name
    return found


def last_state(text: str) -> str:
    """The IR that passes start from: the text itself, unless it is a log."""
    log = dumps(text)
    return log[-1].text if log else text


_Span = tuple[int, int, str]
"""Where an op starts and ends in a state, and its indent."""


def _namesakes(whole: str, head: re.Match[str]) -> list[_Span]:
    """The ops that a dump may be a later state of. The module round all is none of them."""
    symbol = rf"(?:\w+ )?{re.escape(head['symbol'])}(?![\w$.-])" if head["symbol"] else "(?!@)"
    is_module = head["op"] == "module"
    least, op = (1, r"(?:builtin\.)?module") if is_module else (0, re.escape(head["op"]))
    start = re.compile(rf"^( {{{least},400}}+){op} {symbol}.*", re.M)
    olds, end = [], 0
    while old := start.search(whole, end):
        end = old.end()
        if old[0].endswith("{"):
            if not (closing := re.compile(rf"^{old[1]}\}}.*", re.M).search(whole, end)):
                break
            end = closing.end()
        olds.append((old.start(), end, old[1]))
    return olds


def _most_alike(whole: str, part: str, olds: list[_Span], head: re.Match[str]) -> _Span | None:
    """An op with no name is known by its words. None if it is the whole state."""

    def likeness(span: _Span | None) -> float:
        old = set(_WORD.findall(whole[span[0] : span[1]] if span else whole))
        return len(old & new) / len(old | new)

    new = set(_WORD.findall(part))
    return max([None, *olds] if head["op"] == "module" else olds, key=likeness)


def _spliced(whole: str, part: str, old: _Span | None) -> str:
    part = part.strip("\n")
    if old is None:
        return f"{whole}\n{part}"
    start, end, indent = old
    part = "builtin." * part.startswith("module ") + part  # other dialects' regions need it
    return whole[:start] + indent + part.replace("\n", f"\n{indent}") + whole[end:]


def run_line_pipeline(text: str) -> str | None:
    """The pipeline of a test file's first `RUN:` line that has only passes of ours."""
    runs = re.finditer(r"//\s*RUN:([^|\n]*).*", re.sub(r"\\\n\s*//\s*RUN:", " ", text))
    for run in itertools.islice(runs, _MOST_RUN_LINES):
        try:
            words = shlex.split(run[1]) if len(run[1]) <= _RUN_LINE_CHARACTERS else []
            passes = []
            for word, following in zip(words, [*words[1:], ""], strict=False):
                name, _, options = word.lstrip("-").partition("=")
                if name == "pass-pipeline":
                    passes.append(options or following)
                elif word.startswith("-") and name in CATALOGUE:
                    passes.append(f"{name}{{{options}}}")
                elif word.startswith("-") and not re.match("split-|allow-|verify-|mlir-", name):
                    raise ValueError(name)
            if passes:
                return format_pipeline(parse_pipeline(",".join(passes)))
        except (ValueError, ExplorerError):
            continue
    return None


def without_reproducer(text: str) -> str:
    """Some releases run the pipeline that a file's `external_resources` hold."""
    pattern = re.compile(r"(?:,\s*)?\bexternal_resources\s*:\s*\{")
    while "external_resources" in text and (found := pattern.search(code := code_only(text))):
        end = closing_bracket(code, found.end() - 1)
        if not found[0].startswith(",") and (comma := re.compile(r"\s*,").match(code, end)):
            end = comma.end()
        text = text[: found.start()] + blanked(text[found.start() : end]) + text[end:]
    return text
