"""The files of a component, for the page and for an exported file."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path

STATIC = Path(__file__).parent / "static"

_MORE_STYLES = {"stepper": ("inspector", "picture", "lesson", "lesson-layout", "presenter")}
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w-]+\.js)";\n', re.MULTILINE)


@dataclass(frozen=True)
class Assets:
    html: str
    css: str
    js: str


def static_text(name: str) -> str:
    return (STATIC / name).read_text(encoding="utf-8")


def _modules(name: str, found: dict[str, str]) -> dict[str, str]:
    if name not in found:
        text = static_text(name)
        for imported in _IMPORT.findall(text):
            _modules(imported, found)
        found[name] = _IMPORT.sub("", text)
    return found


@functools.cache
def script(name: str) -> str:
    """A component takes one script, so its modules are joined, each after those it imports."""
    return "\n".join(_modules(f"{name}.js", {}).values())


@functools.cache
def assets_of(name: str) -> Assets:
    sheets = "code", name, *_MORE_STYLES.get(name, ())
    styles = "\n".join(static_text(f"{sheet}.css") for sheet in sheets)
    return Assets(static_text(f"{name}.html"), styles, script(name))
