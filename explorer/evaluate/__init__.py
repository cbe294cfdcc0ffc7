"""What each op computes, written from the MLIR, SPIR-V and PTX specifications, on NumPy alone.

Every value has a *lane* for each of many executions that go on at once: the inputs of `check`, the
threads of a block, or the iterations of a host loop.
"""
