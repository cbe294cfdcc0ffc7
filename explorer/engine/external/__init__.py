"""Another build of MLIR as the engine. All that passes between us and it is text."""
