from explorer.rules import Rule, make_constant, make_op, type_of


class AddToShift(Rule):
    """x + x -> x << 1"""

    ops = ("arith.addi",)

    def apply(self, op, changes):
        x, y = op.operands
        if x is not y:
            return "the operands differ"
        amount = make_constant(1, type_of(op))
        return changes.replace(op, make_op("arith.shli", [x, amount], type_of(op)))
