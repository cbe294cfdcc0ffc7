"""Whether an op has side effects. The engine tells, by keeping or removing an unused copy."""

import re

from explorer.analysis.why.answer import Effects
from explorer.engine.client import run_whole
from explorer.errors import EngineError, InputError
from explorer.intake.disguise import NV_OP
from explorer.ir.lexer import RESULT_LIST, SUFFIX
from explorer.ir.lines import Listing, text_of
from explorer.ir.toolchain import Toolchain

_REFUSALS: dict[str, Effects] = {
    "must be the last operation|must terminate its parent block": "terminator",
    "redefinition of symbol": "symbol",
}


def effects_of(lines: Listing, index: int, toolchain: Toolchain) -> Effects | None:
    line = lines[index]
    end = max(at for at, one in enumerate(lines) if one.owner == line.id) + 1
    margin, text = line.text[: line.indent], line.text.lstrip()
    if results := RESULT_LIST.match(text):
        text = re.sub(f"%({SUFFIX})", r"%unused_copy_\1", results[0]) + text[results.end() :]
    copy = [line._replace(text=margin + text), *lines[index + 1 : end]]

    def size(listing: Listing) -> int:
        return run_whole(text_of(listing), "fold", Toolchain(toolchain.mlir_opt))[0].count("\n")

    try:
        is_kept = size([*lines[:end], *copy, *lines[end:]]) > size(lines)
    except InputError as error:
        return next((kind for text, kind in _REFUSALS.items() if re.search(text, str(error))), None)
    except EngineError:
        return None
    # MLIR prints an op in quotes only if it does not know it.
    is_unknown = f'"{line.op}"' in line.text or line.op.startswith(NV_OP)
    return "none" if not is_kept else "unknown" if is_unknown else "some"
