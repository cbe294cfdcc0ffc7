"""Questions about a trace: why, whether it is right, where a value went, and what changed."""
