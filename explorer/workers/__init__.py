"""Killable processes for all that may crash or hang: MLIR, Graphviz and device drivers."""
