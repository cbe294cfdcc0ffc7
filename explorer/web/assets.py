"""The files of a component, for the page and for an exported file.

`static/` has a folder for each component, and `common/` for what they share.
"""

import functools
import posixpath
import re
from dataclasses import dataclass
from pathlib import Path

STATIC = Path(__file__).parent / "static"

_WORKBENCH = (
    *("workbench", "bar", "palette", "tree", "stepper", "editor", "diff", "graph", "hover"),
    *("inspector", "picture", "lesson"),
)
"""Its folders, in the order of their styles."""
_PART = re.compile(r"<!-- ([\w/-]+\.html) -->")
_IMPORT = re.compile(r'^import \{[^}]*\} from "([\w./-]+)\.js";\n', re.MULTILINE)


@dataclass(frozen=True)
class Assets:
    html: str
    css: str
    js: str


def static_text(path: str) -> str:
    return (STATIC / path).read_text(encoding="utf-8")


def _modules(path: str, found: dict[str, str]) -> dict[str, str]:
    if path not in found:
        text = static_text(f"{path}.js")
        for imported in _IMPORT.findall(text):
            _modules(posixpath.normpath(f"{path}/../{imported}"), found)
        found[path] = _IMPORT.sub("", text)
    return found


@functools.cache
def script(path: str) -> str:
    """A component takes one script, so its modules are joined, each after those it imports."""
    return "\n".join(_modules(path, {}).values())


def _styles(*folders: str) -> str:
    sheets = (sheet for folder in folders for sheet in sorted((STATIC / folder).glob("*.css")))
    return "\n".join(sheet.read_text(encoding="utf-8") for sheet in sheets)


def _markup(path: str) -> str:
    """A comment that names a file stands for it."""
    return _PART.sub(lambda part: _markup(part[1]), static_text(path))


@functools.cache
def assets_of(name: str) -> Assets:
    folders = _WORKBENCH if name == "workbench" else (name,)
    path = f"{name}/{name}"
    return Assets(_markup(f"{path}.html"), _styles("common", *folders), script(path))


@functools.cache
def page_styles() -> str:
    """For what Streamlit draws."""
    return f"<style>{_styles('page')}</style>"
