"""What a worker does for `client`: list devices, or make one run."""

import contextlib
import ctypes
import os
import tempfile
from collections.abc import Callable, Iterator

from explorer.bundle import Bundle
from explorer.errors import InputError
from explorer.run import cuda, expect, vulkan
from explorer.run.data import from_device, make_inputs, to_device
from explorer.run.result import Device, Output, Result
from explorer.workers.child import doing

_APIS = {"cuda": cuda, "vulkan": vulkan}


def devices(api: str) -> list[Device]:
    doing(f"looking for {api} devices")
    return _APIS[api].devices()


def run(bundle: Bundle) -> Result:
    doing("making the inputs")
    parameters, launch = bundle.kernel.parameters, bundle.launch
    inputs = dict(zip((one.name for one in parameters), make_inputs(bundle), strict=True))
    for name, _ in launch.expectations:
        if not any(one.name == name and one.is_array for one in parameters):
            raise InputError(f"an expectation names '{name}', which is no buffer of the kernel")
    stored = [to_device(inputs[one.name], one.element) for one in parameters]
    doing("opening the device")
    with _captured_stdout() as printed:
        device, measure = _APIS[bundle.kernel.target].run(bundle, stored)
        stdout = printed()
    doing("timing the kernel")
    timing = measure()
    doing("checking the outputs")
    outputs = []
    for parameter, array in zip(parameters, stored, strict=True):
        values, check = from_device(array, parameter.element), None
        if expression := dict(launch.expectations).get(parameter.name):
            wanted = expect.evaluate(expression, inputs)
            check = expect.compare(expression, wanted, values, parameter.element, launch.tolerance)
        if check or values.tobytes() != inputs[parameter.name].tobytes():
            outputs.append(Output(parameter.name, values, check))
    return Result(device, tuple(outputs), timing, stdout)


@contextlib.contextmanager
def _captured_stdout() -> Iterator[Callable[[], str]]:
    """The driver writes a kernel's printf to C's stdout. Reading it ends the capture."""
    with tempfile.TemporaryFile() as file, open(os.devnull, "wb") as nowhere:
        os.dup2(file.fileno(), 1)

        def read() -> str:
            ctypes.CDLL(None).fflush(None)
            os.dup2(nowhere.fileno(), 1)
            file.seek(0)
            return file.read(1_000_000).decode(errors="replace")

        yield read
