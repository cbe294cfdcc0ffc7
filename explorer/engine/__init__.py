"""MLIR itself. `client` is the way in; what imports IREE's wheel loads only in workers."""
