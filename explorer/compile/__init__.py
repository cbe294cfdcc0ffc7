"""A step to PTX or SPIR-V. `client` is the way in; the rest runs in workers."""
