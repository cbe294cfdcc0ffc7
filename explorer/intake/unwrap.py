"""Find the IR in what people paste: Markdown, logs, test files, or another language altogether."""

import re
import shlex
from collections import Counter
from dataclasses import dataclass

from explorer.errors import ExplorerError
from explorer.intake.patching import START
from explorer.passes import CATALOGUE
from explorer.pipeline import format_pipeline, parse_pipeline
from explorer.syntax import blanked, closing_bracket, code_only

_FENCE = re.compile(
    r"^[ \t]*(```+|~~~+)[ \t]*(\w*)[^\n`]*$(.*?)(?:^[ \t]*\1[ \t]*$|\Z)", re.M | re.S
)
_DUMP = re.compile(
    r"^(?:// )?(?:-----//|\*\*\*) IR Dump (After|Before) (.*?) (?://-----|\*\*\*).*$", re.M
)
_SCRIPT = re.compile(
    rf"{START}(?:module\s+(?:@\w+\s+)?attributes\s*\{{[^{{}}]*transform\.with_named_sequence[^{{}}]*\}}"
    r"|transform\.(?:sequence|with_pdl_patterns)[^{}]*)\s*\{"
)
_LANGUAGES = {
    "PTX": r"^\s*\.(version \d|target sm_|visible \.entry)|^\s*(ld|st|mov|add|mul)\.[\w.]+\s.*;",
    "SPIR-V assembly": r"^\s*(%\w+ = )?Op(Capability|Type\w+|EntryPoint|Function|Label|[IF]Add)\b",
    "LLVM IR": r"^\s*(define|declare) .*@|^target (triple|datalayout)|^; ModuleID"
    r"|= (f?add|f?mul|f?sub|load) (nsw |nuw )*(i\d|float|double|half)",
    "GLSL": r"^\s*#version \d",
    "C++ or CUDA": r"^\s*#include|__global__|^\s*(template\s*<|using namespace)"
    r"|\b(void|int|\w+Result) [\w:]+\(.*\)\s*\{|;\s*$",
    "Python": r"^\s*(def \w+\(.*:|import \w+)$",
}


def without_markdown(text: str) -> str:
    """Keep only what is in fences, in its place. Blocks of MLIR win over other blocks."""
    if re.match(r"\s*>", text):  # quoted in a mail
        text = re.sub(r"(?m)^[ \t]*>[> ]*", lambda quote: " " * len(quote[0]), text)
    blocks = list(_FENCE.finditer(text)) if "```" in text or "~~~" in text else []
    parts, done = [], 0
    for block in [block for block in blocks if block[2].lower() == "mlir"] or blocks:
        parts += ["\n" * text.count("\n", done, block.start(3)), block[3]]
        done = block.end(3)
    return "".join(parts) if parts else text


def other_language(text: str) -> str | None:
    code = code_only(text[:100_000])
    if re.search(r"\b(func\.func|spirv\.\w+|gpu\.\w+|arith\.\w+) [@%\w]", code):
        return None
    return next((name for name, sign in _LANGUAGES.items() if re.search(sign, code, re.M)), None)


def without_transform_scripts(text: str) -> tuple[str, list[int]]:
    """A script says how to change the IR beside it. Returns the lines where each began."""
    lines = []
    while "transform." in text and (match := _SCRIPT.search(code := code_only(text))):
        end = closing_bracket(code, match.end() - 1)
        lines.append(text.count("\n", 0, match.start()) + 1)
        text = text[: match.start()] + blanked(text[match.start() : end]) + text[end:]
    return text, lines


@dataclass(frozen=True)
class Dump:
    after: str
    """The pass that led to it."""
    text: str


def dumps(text: str) -> list[Dump]:
    """The states in a `-mlir-print-ir-after-all` log. A dump of one function is put in its place
    in the state before it."""
    headers = list(_DUMP.finditer(text)) if "IR Dump" in text else []
    found: list[Dump] = []
    turns: Counter[tuple[str, str, str]] = Counter()
    previous = "an earlier pass"
    for header, following in zip(headers, [*headers[1:], None], strict=False):
        body = text[header.end() : following.start() if following else len(text)]
        # A dump is its aliases and one op. What follows is other output.
        end = re.search(r"^(?:\}.*|[a-z].*[^{\n])$", body, re.M)
        body = body[: end.end()] if end else body
        flag = re.search(r"\(([\w-]+)\)", header[2])
        name = flag[1] if flag else header[2].split(" (")[0]
        symbol = re.search(r"^([\w.]+) (?:\w+ )?(@[\w$.-]+)", body, re.M)
        if (
            found
            and symbol
            and (symbol[1] != "module" or f"  module {symbol[2]} " in found[-1].text)
        ):
            # Nested ops of one name are dumped in order, once for each pass.
            turn = turns[header[1], name, symbol[0]]
            turns[header[1], name, symbol[0]] += 1
            body = _spliced(found[-1].text, body, symbol, turn)
        else:
            body = "\n" * text.count("\n", 0, header.end()) + body
        found.append(Dump(name if header[1] == "After" else previous, body))
        previous = name
    return found


def last_state(text: str) -> str:
    """The IR that passes start from: the text itself, unless it is a log."""
    log = dumps(text)
    return log[-1].text if log else text


def _spliced(whole: str, part: str, symbol: re.Match[str], turn: int) -> str:
    head = rf"^( *){re.escape(symbol[1])} (?:\w+ )?{re.escape(symbol[2])}(?![\w$.-])"
    olds = list(re.finditer(rf"{head}(?:.*[^{{\n]$|.*\n(?s:.*?)^\1\}}.*)", whole, re.M))
    part = part.strip("\n")
    if not olds:
        return f"{whole}\n{part}"
    old = olds[turn % len(olds)]
    indented = "\n".join(old[1] + line for line in part.split("\n"))
    return whole[: old.start()] + indented + whole[old.end() :]


def run_line_pipeline(text: str) -> str | None:
    """The pipeline of a test file's first `RUN:` line that has only passes of ours."""
    for line in re.findall(r"//\s*RUN:(.*)", re.sub(r"\\\n\s*//\s*RUN:", " ", text)):
        try:
            words = shlex.split(line.partition("|")[0])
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
