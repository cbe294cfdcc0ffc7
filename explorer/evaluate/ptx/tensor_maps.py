"""A tensor map's 128 bytes. A driver's are opaque, so these are laid out in a way of our own."""

from dataclasses import dataclass

import numpy as np

from explorer.evaluate.runner import Tensor
from explorer.evaluate.values import Array
from explorer.hardware.tensor_map import (
    INTERLEAVES,
    L2_PROMOTIONS,
    OOB_FILLS,
    SWIZZLES,
    TensorMap,
    element_bytes,
    objections,
)

BYTES = 128
FIELDS = np.dtype(
    {
        "names": [
            *("global_address", "global_stride", "global_dim", "box_dim", "element_stride"),
            *("rank", "elemtype", "interleave_layout", "swizzle_mode", "fill_mode"),
        ],
        "formats": ["u8", "4u8", "5u4", "5u4", "5u4", *["u1"] * 5],
        "itemsize": BYTES,
    }
)
"""By the names and the numbers of `tensormap.replace`, whose rank is one less than the tensor's."""
_ELEMENTS = {
    **{"UINT8": "ui8", "UINT16": "ui16", "UINT32": "ui32", "INT32": "i32", "UINT64": "ui64"},
    **{"INT64": "i64", "FLOAT16": "f16", "FLOAT32": "f32", "FLOAT32_FTZ": "f32"},
    **{"FLOAT64": "f64", "BFLOAT16": "bf16"},
}
"""The driver's names, in the order of `elemtype`."""


@dataclass(frozen=True)
class Tiled:
    """The arguments of `cuTensorMapEncodeTiled`. Sizes are innermost first; the settings are the
    numbers of the driver's enums."""

    data_type: str
    address: int
    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    """In bytes, for all but the innermost."""
    box: tuple[int, ...]
    element_strides: tuple[int, ...]
    interleave: int
    swizzle: int
    l2_promotion: int
    oob_fill: int


def encoded(map_: Tiled) -> bytes:
    record, rank = np.zeros(1, FIELDS), len(map_.sizes)
    record["global_address"], record["rank"] = map_.address, rank - 1
    record["elemtype"] = list(_ELEMENTS).index(map_.data_type)
    record["global_dim"][0, :rank], record["box_dim"][0, :rank] = map_.sizes, map_.box
    record["global_stride"][0, : rank - 1] = map_.strides
    record["element_stride"][0, :rank] = map_.element_strides
    record["interleave_layout"], record["swizzle_mode"] = map_.interleave, map_.swizzle
    record["fill_mode"] = map_.oob_fill
    return record.tobytes()


def decoded(data: Array) -> Tensor | str:
    """Or what is wrong with it."""
    record = data.view(FIELDS)[0]
    rank = int(record["rank"]) + 1
    choices = {
        "elemtype": list(_ELEMENTS.values()),
        "swizzle_mode": list(SWIZZLES),
        "fill_mode": OOB_FILLS,
        "interleave_layout": INTERLEAVES,
    }
    if rank > 5 or any(record[key] >= len(names) for key, names in choices.items()):
        return "these bytes are no tensor map that the CPU can read"
    element, swizzle, oob, interleave = (names[record[key]] for key, names in choices.items())
    sizes, box = (tuple(record[key][:rank].tolist()[::-1]) for key in ("global_dim", "box_dim"))
    if not all(box):
        return "these bytes are no tensor map"
    if (record["element_stride"][:rank] != 1).any():
        return "the CPU has no semantics for a tensor map with element strides"
    strides = *record["global_stride"][: rank - 1].tolist()[::-1], element_bytes(element)
    map_ = TensorMap(box, swizzle, L2_PROMOTIONS[0], oob, interleave)
    address = int(record["global_address"])
    if max(address, *strides) >= 2**62 or max(strides) >= 2**40:
        return "the tensor map's address or a stride is out of range"
    problems = objections(map_, element)
    return problems[0] if problems else Tensor(address, element, sizes, strides, map_)
