"""A task is a function at the top of a module. It goes to a worker by name.

Where importing its module would load MLIR, Graphviz or a driver, the caller writes

    if TYPE_CHECKING:
        from explorer.compile import tasks
    else:
        tasks = worker_module("explorer.compile.tasks")

and `pool.call(tasks.kernels, text)` is still checked against the real signature.
"""

import importlib
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple


class TaskName(NamedTuple):
    module: str
    function: str

    @classmethod
    def of(cls, task: Callable[..., Any]) -> "TaskName":
        return cls(task.__module__, task.__name__)

    def load(self) -> Callable[..., Any]:
        return getattr(importlib.import_module(self.module), self.function)


class _WorkerModule:
    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, function: str) -> object:
        return SimpleNamespace(__module__=self._module, __name__=function)


def worker_module(module: str) -> Any:
    """Names the module's functions without importing it. Only a pool can call them."""
    return _WorkerModule(module)
