"""The NVIDIA architectures that a kernel can be compiled for, oldest first."""

PTX_VERSIONS = {
    "sm_80": (83, 86),
    "sm_90a": (83, 86),
    "sm_100a": (86, 88),
    "sm_120": (87, 88),
    "sm_120a": (87, 88),
}
"""Of the ISA. The second asks more of the driver, so it is used only if it must be."""
NEEDS_THE_NEWER = rb"tcgen05\.mma\S*\.block_scale"
"""PTX that LLVM writes under the first version too, though it needs the second."""
ARCHES = tuple(PTX_VERSIONS)
SINCE_HOPPER, SINCE_BLACKWELL = ARCHES[1:], ARCHES[2:]
SPECIFIC = tuple(arch for arch in ARCHES if arch.endswith("a"))
"""These have instructions that no later generation need have."""
