"""A mirror in xDSL's own ops, types and attributes."""

import functools
from typing import Any

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.dialects.builtin import Builtin, UnregisteredOp
from xdsl.ir import Attribute, Operation, Region
from xdsl.parser import Parser

from explorer.dialects.opaque import Text
from explorer.engine.bridge.mirror import Mirror, in_mlir
from explorer.engine.builtin.mlir import ir
from explorer.intake.disguise import restored

_XDSL_DIALECTS = "affine arith cf complex func linalg math memref scf tensor vector".split()  # noqa: SIM905


@functools.cache
def _xdsl() -> Context:
    context = Context()
    context.load_dialect(Builtin)
    for name in _XDSL_DIALECTS:
        context.register_dialect(name, get_all_dialects()[name])
    return context


@functools.lru_cache(4096)
def _typed(written: str) -> Attribute:
    """xDSL's own reading, unless that loses or changes something."""
    try:
        attribute = Parser(_xdsl(), written).parse_attribute()
        if restored(str(in_mlir(ir.Attribute, attribute))) == written:
            return attribute
    except Exception:  # its parser raises many kinds
        return Text(written)
    return Text(written)


class TypedMirror(Mirror):
    """For xDSL's `RewritePattern`, which expects xDSL's own classes: `arith.AddiOp`."""

    def _read(self, printable: object) -> Attribute:
        return _typed(restored(str(printable)))

    def _build(
        self, name: str, types: list[Attribute], attributes: dict[str, Any], regions: list[Region]
    ) -> Operation:
        is_known = name.partition(".")[0] in (*_XDSL_DIALECTS, "builtin")
        kind: Any = _xdsl().get_optional_op(name) if is_known else None
        inherent = kind.get_irdl_definition().properties if kind else ()
        properties = {key: attributes.pop(key) for key in inherent if key in attributes}
        return (kind or UnregisteredOp.with_name(name)).create(
            result_types=types, properties=properties, attributes=attributes, regions=regions
        )
