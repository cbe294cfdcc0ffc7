"""The MLIR in IREE's wheel as the engine. Only workers import this."""
