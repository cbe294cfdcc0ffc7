"""Whole kernels, run on the CPU before and after a step.

An execution follows one thread, so it sees no race, and no value that goes through shared memory,
a copy or a tensor core.
"""
