"""What `--mlir-print-ir-after-all` and its kin print. Nothing here parses IR."""
