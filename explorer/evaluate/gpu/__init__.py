"""The CPU reference: a kernel's threads as lanes, by the PTX ISA and the SPIR-V specification."""
