"""Mend LLVM's line tables for loads and stores.

A load that is hoisted from a loop loses its line, and one that is split takes that of its user. But
both keep their alias scopes, and a scope that no `noalias` names changes no code. So each access is
put in a scope that is named after its line.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

SCOPE = '[#llvm.alias_scope<id = "{kind} {line}", domain = <id = "lines">>]'

_Place = tuple[int, int]
_NOWHERE = 0, 0
_KINDS = {"ld": "load", "st": "store"}
_LOCATION = re.compile(
    r"^!(\d+) = (?:distinct )?!DILocation\(line: (\d+)(?:, column: (\d+))?", re.M
)
_NODE = re.compile(r"^!(\d+) = !\{(.*)\}$", re.M)
_LLVM_ACCESS = re.compile(r"\s+(?:\S+ = )?(load|store) (?:[a-z]+ )?(?:<(\d+) x )?")
_PTX_ACCESS = re.compile(r"\s*(?:@\S+\s+)?(ld|st)\.(?!param)(?:\S*?v(\d)\.)?")
_LOC = re.compile(r"\s*\.loc\s+\d+\s+(\d+)\s+(\d+)")


def llvm_lines(llvm: str) -> Iterator[tuple[str, _Place, int]]:
    """Each line of LLVM IR, with the place that its tables give, and its true line."""
    places = {tag: (int(line), int(column or 0)) for tag, line, column in _LOCATION.findall(llvm)}
    nodes = dict(_NODE.findall(llvm))
    for text in llvm.split("\n"):
        tag = re.search(r"!dbg !(\d+)", text)
        place = places.get(tag[1], _NOWHERE) if tag else _NOWHERE
        access, scopes = _LLVM_ACCESS.match(text), re.search(r"!alias\.scope !(\d+)", text)
        own = []
        if access and scopes:
            names = (nodes.get(scope, "") for scope in re.findall(r"\d+", nodes.get(scopes[1], "")))
            own = list(map(int, re.findall(rf'"{access[1]} (\d+)"', " ".join(names))))
        yield text, place if place[0] else _NOWHERE, min(own, default=place[0])


def mended_ptx(llvm: str, ptx: str) -> str:
    """Accesses of one place get the line that all of them have in LLVM IR. If those differ, they
    are paired in order, provided that both have as many elements."""
    wanted, found = defaultdict(list), defaultdict(list)
    for text, place, line in llvm_lines(llvm):
        if access := _LLVM_ACCESS.match(text):
            wanted[access[1], place] += [line] * int(access[2] or 1)
    texts, place = ptx.split("\n"), _NOWHERE
    for index, text in enumerate(texts):
        if marker := _LOC.match(text):
            place = (int(marker[1]), int(marker[2])) if int(marker[1]) else _NOWHERE
        elif access := _PTX_ACCESS.match(text):
            found[_KINDS[access[1]], place] += [index] * int(access[2] or 1)
    for (kind, place), indices in found.items():
        lines = wanted[kind, place]
        if len(set(lines)) == 1:
            lines = lines[:1] * len(indices)
        if len(lines) == len(indices):
            for index, line in dict(zip(indices[::-1], lines[::-1], strict=True)).items():
                if line != place[0]:
                    texts[index] = f"\t.loc\t1 {line} 1\n{texts[index]}\n\t.loc\t1 {place[0]} 1"
    return "\n".join(texts)
