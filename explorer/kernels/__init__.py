"""What crosses from the compiler to a device: kernels, launches and bundles."""
