"""The one way to read IR: its lexer, ids, tree, types and attributes; traces and pipelines."""
