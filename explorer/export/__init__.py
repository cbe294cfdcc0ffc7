"""A trace as something to hand to others: a reduced test for a bug report."""
