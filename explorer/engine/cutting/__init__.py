"""Cut the change between two listings into steps. No MLIR is needed, so it serves any engine."""
