"""Runs the kernels of the stand-in driver, which loads this file into its own process.

It knows only what a driver is told: PTX, the bytes of the parameters, memory and tensor maps.
"""

import ctypes
import os
import traceback
from collections import defaultdict
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p

import numpy as np

from explorer import ExplorerError
from explorer.evaluate.gpu.grid import Launched, Shape
from explorer.evaluate.ptx import tensor_maps
from explorer.evaluate.ptx.launch import launch
from explorer.evaluate.ptx.loader import load
from explorer.evaluate.runner import Budget, World
from explorer.ir.read.ptx import read_ptx

ILLEGAL_ADDRESS, UNKNOWN = 700, 999
DATA_TYPES = ["UINT8", "UINT16", "UINT32", "INT32", "UINT64", "INT64", "FLOAT16", "FLOAT32", "FLOAT64", "BFLOAT16", "FLOAT32_FTZ"]  # fmt: skip
"""In the order of cuda.h."""
WORLD, GLOBALS = World(), defaultdict(dict)
SIZES = POINTER(c_uint)


def log(line):
    with open(os.environ["FAKE_LOG"], "a") as file:
        print(line, file=file)


@CFUNCTYPE(c_uint64, POINTER(ctypes.c_uint8), c_size_t)
def place(start, size):
    return WORLD.memory.add("an allocation", "device", np.ctypeslib.as_array(start, (size,)))


@CFUNCTYPE(None, c_void_p, c_char_p, c_uint64)
def define(ptx, name, address):
    variables = read_ptx(ctypes.string_at(ptx).decode()).variables
    (variable,) = (each for each in variables if each.name == name.decode())
    WORLD.memory.find(address)[0].data[: len(variable.initial)] = memoryview(variable.initial)
    GLOBALS[ptx][variable.name, variable.size, variable.initial] = address


@CFUNCTYPE(
    None, c_void_p, c_int, c_uint, c_uint64, *[POINTER(c_uint64)] * 2, SIZES, SIZES, *[c_int] * 4
)
def encode(out, data_type, rank, address, sizes, strides, box, steps, *settings):
    lists = map(tuple, (sizes[:rank], strides[: rank - 1], box[:rank], steps[:rank]))
    data = tensor_maps.encoded(tensor_maps.Tiled(DATA_TYPES[data_type], address, *lists, *settings))
    ctypes.memmove(out, data, len(data))


@CFUNCTYPE(c_int, c_void_p, c_char_p, SIZES, SIZES, SIZES, c_uint, POINTER(c_void_p))
def run(ptx, name, grid, block, cluster, shared, words):
    """Gives the status that the next wait reports."""
    try:
        text = ctypes.string_at(ptx).decode()
        program = load(read_ptx(text), name.decode(), range(1, text.count("\n") + 2))
        parameters = [
            ctypes.string_at(words[at], each.size)
            for at, each in enumerate(program.kernel.parameters)
        ]
        shape = Shape(tuple(grid[:3]), tuple(block[:3]), shared, tuple(cluster[:3]))
        launch(Launched(WORLD, Budget(120, ""), shape), program, parameters, GLOBALS[ptx])
    except ExplorerError as error:
        log(f"fault: {error}")
        return ILLEGAL_ADDRESS
    except Exception:  # ctypes would print it, and return anything
        log(traceback.format_exc())
        return UNKNOWN
    os.write(1, "".join(WORLD.printed).encode())
    WORLD.printed.clear()
    return 0


HOOKS = (c_void_p * 4).in_dll(ctypes.CDLL("libcuda.so.1"), "fake_hooks")
HOOKS[:] = [ctypes.cast(hook, c_void_p) for hook in (place, define, encode, run)]
