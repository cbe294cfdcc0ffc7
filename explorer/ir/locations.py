"""Locations, as MLIR prints them: a place in a text, or one of our tags."""

import re
from collections.abc import Callable

from explorer.ir.ids import NO_ID, Id

_PLACE = re.compile(r'(?:"|<stdin>):(\d+):(\d+)')
_LINE = re.compile(r'(?<="-":)\d+(?=:)')
_TAG = re.compile(r'"([oa]\d+)"')
_TAGGED = re.compile(rf"loc\({_TAG.pattern}\)")


def place_of(location: str) -> tuple[int, int]:
    """Line and column, or zeros."""
    match = _PLACE.search(location)
    return (int(match[1]), int(match[2])) if match else (0, 0)


def first_tag(location: str) -> Id:
    """Patterns fuse locations, and the inliner nests them."""
    match = _TAG.search(location)
    return Id.parse(match[1]) if match else NO_ID


def call_site(location: str) -> Id:
    """The outermost call that an op was inlined for, if it was."""
    tags = _TAG.findall(location) if "callsite(" in location else []
    return Id.parse(tags[-1]) if tags else NO_ID


def with_lines(text: str, moved: Callable[[int], int]) -> str:
    """IR with the line of each place replaced."""
    return _LINE.sub(lambda line: str(moved(int(line[0]))), text)


def with_tags(text: str, located: Callable[[Id], str]) -> str:
    """Tagged IR with another location for each tag."""
    return _TAGGED.sub(lambda match: f"loc({located(Id.parse(match[1]))})", text)


def last_location(line: str) -> str:
    """Of a line that MLIR printed with its locations."""
    _, found, rest = line.rpartition(" loc(")
    return f"loc({rest}" if found and rest.count(")") == rest.count("(") + 1 else "loc(unknown)"


def first_diagnostic(text: str) -> tuple[str, str]:
    """Its location and its message, where MLIR has joined several as `at loc(...): message`."""
    found = re.search(r"at (loc\(.*?\)): (.*?)(?=at loc\(|\n|$)", text)
    return (found[1], found[2]) if found else ("loc(unknown)", text)


def without_last_location(line: str) -> tuple[str, str]:
    """The line up to there, and the location."""
    location = last_location(line)
    return line.removesuffix(f" {location}"), location
