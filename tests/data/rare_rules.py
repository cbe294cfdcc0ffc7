"""A rule that is wrong for one value in 2^32, which stands nowhere in the IR."""

from explorer.rules import Rule, constant_of, make_constant, maker_of


class NeverEqual(Rule):
    name = "never-equal"
    equation = "x * a == b -> false"
    ops = ("arith.cmpi",)

    def apply(self, op, changes):
        product, number = op.operands
        if not maker_of(product, "arith.muli") or constant_of(number) is None:
            return "it is no product"
        return changes.replace(op, make_constant(False, "i1"))


RULES = [NeverEqual()]
