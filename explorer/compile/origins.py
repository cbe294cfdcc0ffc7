"""Which line of the step each instruction came from.

The code that is shown and run has no debug information. It is compiled once more with line tables,
which should change no instruction. Where they do, an instruction gets a line only if its twin in
the other build can be told.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from explorer.compile.line_tables import llvm_lines

_LLVM_NOISE = re.compile(r",? !(?:dbg|alias\.scope) !\d+|(?<=!)\d+")
_NUMBERED = re.compile(r"%[a-z.]*\d+|\$L__\w+|/\*[0-9a-f]+\*/|\bU?[RP]\d+")
"""Registers, labels and addresses, which one more instruction renumbers."""
# For each stage: what marks an instruction, and what says where the next ones came from.
_INSTRUCTION = {
    "llvm": re.compile(r"\s+\S"),
    # Inline PTX may have one after a declaration or a label.
    "ptx": re.compile(r"\s*(?:(?![.$)]|//|[{}]\s*$)\S|[.$][^;:/]*[;:]\s*[\w@])"),
    "sass": re.compile(r"\s*/\*[0-9a-f]+\*/"),
}
_MARKER = {
    "ptx": re.compile(r"\s*\.loc\s+\d+\s+(\d+)"),
    "sass": re.compile(r'\s*//## File ".*?", line (\d+)'),
}
_NO_LINE = 2**24 - 1
"""ptxas takes line 0 for no news, and goes on with the line before. This one stands in for it."""
_ASSEMBLERS_OWN = re.compile(r"\*/\s+(?:@\S+\s+)?(?:BSSY|BSYNC|NOP)\b")
"""Reconvergence and padding, which have the line of whatever stands before them. So has the
branch to itself at a kernel's end."""


def for_assembler(located_ptx: str) -> str:
    """PTX with line tables, such that its SASS says which instructions have no line."""
    return re.sub(r"(?m)^(\s*\.loc\s+\d+\s+)0\b", rf"\g<1>{_NO_LINE}", located_ptx)


def origins(stage: str, plain: str, located: str) -> tuple[int, ...]:
    """For each line of `plain`, a line of the step or 0."""
    lines = plain.split("\n")
    places = [index for index, line in enumerate(lines) if _INSTRUCTION[stage].match(line)]
    found = list(_in_llvm(located) if stage == "llvm" else _after_markers(stage, located))
    ours, theirs = [_bare(lines[index]) for index in places], [_bare(line) for line, _ in found]
    traced = [origin for _, origin in found]
    if ours != theirs:
        traced = _aligned(ours, theirs, traced)
    known = dict(zip(places, traced, strict=True))
    return tuple(known.get(index, 0) for index in range(len(lines)))


def _aligned(ours: list[str], theirs: list[str], traced: list[int]) -> list[int]:
    """Instructions that differ only in their registers are of one form. Those of a form are paired
    in order if both builds have as many. If not, they get a line only if all have the same."""
    places, candidates = defaultdict(list), defaultdict(list)
    for index, text in enumerate(ours):
        places[_NUMBERED.sub("", text)].append(index)
    for text, origin in zip(theirs, traced, strict=True):
        candidates[_NUMBERED.sub("", text)].append(origin)
    aligned = [0] * len(ours)
    for form, indices in places.items():
        found = candidates[form]
        if len(found) != len(indices):
            found = [found[0] if len(set(found)) == 1 else 0] * len(indices)
        for index, origin in zip(indices, found, strict=True):
            aligned[index] = origin
    return aligned


def _bare(line: str) -> str:
    """Without what line tables add or renumber."""
    return re.sub(r"\.L_x_\d+", "", _LLVM_NOISE.sub("", line))


def _in_llvm(text: str) -> Iterator[tuple[str, int]]:
    lines = llvm_lines(text)
    return ((line, origin) for line, _, origin in lines if _INSTRUCTION["llvm"].match(line))


def _after_markers(stage: str, text: str) -> Iterator[tuple[str, int]]:
    origin, before = 0, ""
    for line in text.split("\n"):
        if marker := _MARKER[stage].match(line):
            origin = int(marker[1]) % _NO_LINE
        elif _INSTRUCTION[stage].match(line):
            is_trap = before.endswith(":") and f"BRA `({before[:-1]})" in line
            yield line, 0 if is_trap or _ASSEMBLERS_OWN.search(line) else origin
        before = line
