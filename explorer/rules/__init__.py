"""Rewrites that upstream MLIR lacks, in xDSL. Each module's `RULES` is one pass."""
