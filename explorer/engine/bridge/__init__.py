"""Copy IR from MLIR to xDSL and back, and run rules on the copy. Only workers import this."""
