"""What a GPU does: a table of its ops, tensor maps, swizzles and fragments."""
