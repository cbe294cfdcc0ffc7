"""Tell PTX from MLIR."""

import contextlib
import functools
import re

from explorer.errors import InputError
from explorer.intake.text import clean

_DIRECTIVE = re.compile(r"\.(?<!\w\.)(?:version|target|entry|reg)\b")


@functools.lru_cache(4)  # the page asks at every rerun
def holds_ptx(source: str) -> bool:
    """Also inside a fence, or behind line numbers. C may begin alike, but has no directive."""
    if not _DIRECTIVE.search(source):
        return False
    from explorer.ir.read.ptx import is_ptx  # only now, as every command asks

    with contextlib.suppress(InputError):
        return is_ptx(source) or is_ptx(clean(source))
    return False
