"""Whether an op has side effects. The engine tells, by keeping or removing an unused copy."""

from explorer.analysis.why.answer import Effects
from explorer.engine.client import run_whole
from explorer.errors import EngineError, InputError
from explorer.intake.disguise import NV_OP
from explorer.ir.lexer import replace_values, split_results
from explorer.ir.lines import Listing, extent, text_of
from explorer.ir.toolchain import Toolchain

_REFUSALS = {
    "must be the last operation": Effects.TERMINATOR,
    "must terminate its parent block": Effects.TERMINATOR,
    "redefinition of symbol": Effects.SYMBOL,
}
"""What MLIR's verifier says against the copy."""


def effects_of(lines: Listing, index: int, toolchain: Toolchain) -> Effects | None:
    line, end = lines[index], extent(lines, index).stop
    head = line.text.removesuffix(split_results(line.text)[1])
    text = replace_values(head, lambda name: f"%unused_copy_{name[1:]}") + line.text[len(head) :]
    copy = [line._replace(text=text), *lines[index + 1 : end]]

    def size(listing: Listing) -> int:
        return run_whole(text_of(listing), "fold", Toolchain(toolchain.mlir_opt))[0].count("\n")

    try:
        is_kept = size([*lines[:end], *copy, *lines[end:]]) > size(lines)
    except InputError as error:
        return next((kind for text, kind in _REFUSALS.items() if text in str(error)), None)
    except EngineError:
        return None
    is_unknown = line.is_generic or line.op.startswith(NV_OP)
    return Effects.NONE if not is_kept else Effects.UNKNOWN if is_unknown else Effects.SOME
