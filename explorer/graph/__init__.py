"""Graphs of a step, built from its listings alone: IR that does not verify gets one too."""
