"""Tensors, for `check` alone. Importing a module here adds its rows."""

from explorer.evaluate.tensors import ops, regions
from explorer.evaluate.tensors.sizes import TENSOR_LOWERINGS, TENSOR_OPS
