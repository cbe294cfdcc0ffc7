"""Pasted text to something that MLIR may parse. Nothing here imports MLIR."""
