"""The addresses and strides that PTX and Vulkan forbid."""


def wmma_alignments(held: int, line: int) -> tuple[int, int]:
    """Of the address and of the stride, where a thread's fragment has `held` bytes and a row or a
    column has `line`.

    The PTX ISA wants every line at a multiple of `held`. Its own default strides break that for
    short lines, and CUDA C++ allows any stride that is a multiple of 16 bytes, so those pass.
    """
    return min(held, line), min(held, line, 16)
