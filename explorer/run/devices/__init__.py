"""CUDA, Vulkan and the CPU reference, behind the interface in `driver`."""
