"""MLIR itself. `client` is the way in; the modules that import IREE's wheel load only in workers."""
