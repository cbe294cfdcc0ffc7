"""The files of a component, for the page and for an exported file.

`static/` has a folder for each component, and `common/` for what they share.
"""

import functools
import posixpath
import re
from dataclasses import dataclass
from pathlib import Path

STATIC = Path(__file__).parent / "static"

_MORE_STYLES = {
    "stepper": (
        "graph/graph",
        "hover/hover",
        "inspector/inspector",
        "picture/picture",
        "lesson/lesson",
        "lesson/layout",
        "stepper/presenter",
    )
}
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


@functools.cache
def assets_of(name: str) -> Assets:
    path = f"{name}/{name}"
    is_drawn = (STATIC / f"{path}.css").exists()
    sheets = ("common/code", path, *_MORE_STYLES.get(name, ())) * is_drawn
    styles = "\n".join(static_text(f"{sheet}.css") for sheet in sheets)
    return Assets(
        re.sub(r"<!-- (\S+\.html) -->", lambda at: static_text(at[1]), static_text(f"{path}.html")),
        styles,
        script(path.replace("r/editor", "r/old-page")),
    )
