"""Find what a driver would reject, what would hang, and what MLIR lowers wrongly."""
