"""Find the IR in what people paste: Markdown, test files, or another language altogether."""

import itertools
import re
import shlex

from explorer.errors import ExplorerError
from explorer.ir.lexer import blanked, closing_bracket, code_only
from explorer.ir.pipeline import format_pipeline, parse_pipeline
from explorer.passes import CATALOGUE

_MOST_RUN_LINES, _RUN_LINE_CHARACTERS = 50, 2_000

_FENCE = re.compile(
    r"^[ \t]*+(```++|~~~++)[ \t]*+(\w*+)[^\n`]*+$(.*?)(?:^[ \t]*+\1[ \t]*+$|\Z)", re.M | re.S
)
_FENCE_OR_PROSE = re.compile(rf"{_FENCE.pattern}|^(?![ \t]*+//)[^\n]++", _FENCE.flags)
_REPRODUCER = re.compile(
    r'mlir_reproducer\s*+:\s*+\{[^{}"]*?\bpipeline\s*+:\s*+"((?:[^"\\]|\\.)*+)"'
)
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


def reproducer_pipeline(text: str) -> str | None:
    """That of a crash reproducer, as it is written."""
    start = text.rfind("mlir_reproducer")
    found = _REPRODUCER.match(text, start) if start >= 0 and "{-#" in text else None
    return found and re.sub(r"\\(22|\")", '"', found[1])
