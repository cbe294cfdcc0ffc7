"""IR in the form that the evaluator reads."""

from explorer.engine.builtin import mlir
from explorer.engine.builtin.mlir import Op
from explorer.engine.builtin.parse import parse
from explorer.intake.disguise import DISGUISED_NV_OP, NV_OP, restored


def generic_text(op: Op) -> str:
    flags = {"print_generic_op_form": True, "use_local_scope": True, "enable_debug_info": True}
    return restored(mlir.printed(op, **flags).replace(f'"{DISGUISED_NV_OP}', f'"{NV_OP}'))


def generic_form(text: str) -> str:
    """Its locations are lines and columns of `text`."""
    return generic_text(parse(text).top)
