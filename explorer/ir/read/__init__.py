"""The front ends: each reads one way in which MLIR is printed or written."""
