"""Which line of the step each instruction came from.

The code that is shown and run has no debug information. It is compiled once more with line tables,
and these count only if both builds have the same instructions in the same order.
"""

import re
from collections.abc import Iterator

_LLVM_NOISE = re.compile(r",? !dbg !\d+|(?<=!)\d+")
# For each stage: what marks an instruction, and what says where the next ones came from.
_INSTRUCTION = {
    "llvm": re.compile(r"\s+\S"),
    "ptx": re.compile(r"\s*(?![.$)]|//|[{}]\s*$)\S"),
    "sass": re.compile(r"\s*/\*[0-9a-f]+\*/"),
}
_MARKER = {
    "ptx": re.compile(r"\s*\.loc\s+\d+\s+(\d+)"),
    "sass": re.compile(r'\s*//## File ".*?", line (\d+)'),
}


def origins(stage: str, plain: str, located: str) -> tuple[int, ...]:
    """For each line of `plain`, a line of the step or 0; or nothing, if the builds differ."""
    lines = plain.split("\n")
    places = [index for index, line in enumerate(lines) if _INSTRUCTION[stage].match(line)]
    found = list(_in_llvm(located) if stage == "llvm" else _after_markers(stage, located))
    if [_bare(lines[index]) for index in places] != [_bare(line) for line, _ in found]:
        return ()
    known = {index: origin for index, (_, origin) in zip(places, found, strict=True)}
    return tuple(known.get(index, 0) for index in range(len(lines)))


def _bare(line: str) -> str:
    """Without what line tables add or renumber."""
    return re.sub(r"\.L_x_\d+", "", _LLVM_NOISE.sub("", line))


def _in_llvm(text: str) -> Iterator[tuple[str, int]]:
    table = dict(re.findall(r"^!(\d+) = (?:distinct )?!DILocation\(line: (\d+)", text, re.M))
    for line in filter(_INSTRUCTION["llvm"].match, text.split("\n")):
        tag = re.search(r"!dbg !(\d+)", line)
        yield line, int(table.get(tag[1], 0)) if tag else 0


def _after_markers(stage: str, text: str) -> Iterator[tuple[str, int]]:
    origin = 0
    for line in text.split("\n"):
        if marker := _MARKER[stage].match(line):
            origin = int(marker[1])
        elif _INSTRUCTION[stage].match(line):
            yield line, origin
