"""Rewrite rules in xDSL. A user's file of rules imports these names; `docs/rules.md` has them."""

from explorer.dialects.opaque import name_of
from explorer.rules.rule import Changes, Rule
from explorer.rules.terms import (
    attribute_of,
    constant_of,
    make_constant,
    make_op,
    maker_of,
    type_of,
    users_of,
)

__all__ = [
    "Changes",
    "Rule",
    "attribute_of",
    "constant_of",
    "make_constant",
    "make_op",
    "maker_of",
    "name_of",
    "type_of",
    "users_of",
]
