"""One edit of one op, as a user's rule, for the tests of `check`."""

import tempfile
from pathlib import Path

import explorer

_RULE = """from explorer.rules import *

class Planted(Rule):
    name, ops, seen = "planted", ({op!r},), []

    def apply(self, op, changes):
        if op in self.seen:
            return "it has been here"
        self.seen.append(op)
        if len(self.seen) != {nth} + 1:
            return "it is another"
        given = list(op.operands)

        def put(at, value):
            is_number = isinstance(value, int | float)
            given[at] = make_constant(value, type_of(op.operands[at])) if is_number else value
            changes.set_operands(op, given)

        def swap(at, other):
            given[at], given[other] = given[other], given[at]
            changes.set_operands(op, given)

        attribute = lambda name, text: changes.set_attribute(op, name, text)
        drop = lambda: changes.erase(op)
        up = lambda: changes.move(op, op.prev_op)
        {edit}
"""


def planted_trace(source, op, edit, nth=0, before=""):
    """`edit` is a line of Python, with the names that `_RULE` has."""
    with tempfile.TemporaryDirectory() as folder:
        (rule := Path(folder, "planted.py")).write_text(_RULE.format(op=op, edit=edit, nth=nth))
        passes = ",".join(filter(None, (before, "user-rules")))
        trace = explorer.trace_passes(source, passes, rules=[rule])
    assert trace.error is None, trace.error
    assert trace.steps[-1].rule == "planted"
    return trace


def planted(*words, **options):
    """The verdict on the edit."""
    return explorer.check(planted_trace(*words, **options)).steps[-1]
