"""A kernel round a plain function of device code, so that its lowering can be compiled and run.

Each thread takes its vectors from a row of a buffer, and puts its results in another. Shared
memory is filled from a buffer, and copied back. Every line of the function keeps its number.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

from explorer.analysis.check.kernels import launches
from explorer.analysis.check.kernels.subjects import Compiled
from explorer.analysis.check.state import State
from explorer.ir.ids import AliasId
from explorer.ir.types import NoSemanticsError, Type, TypeKind, function_types
from explorer.kernels.launch import Argument, Launch

_THREADS, _CALLERS = 128, "callers"
_GLOBALS = ("memref.global", "llvm.mlir.global")
_INDICES = (8, 0)
_SPARSITY = 0x4E9D
"""Metadata in which each group of four bits names two columns, in order."""
_SETTLE = ["nvvm.cp.async.commit.group", "nvvm.cp.async.wait.group 0", "gpu.barrier"]


class Harnessed(Compiled):
    def __init__(self, state: State, key: str) -> None:
        version = state.version(key)
        self._key, self._function = key, version.op
        names = [version.name(name).lstrip("%") for name in version.op.parameters]
        names = [name if name.isidentifier() else f"arg{at}" for at, name in enumerate(names)]
        self._kernel = _Kernel(version.op.symbol, names, version.op.attributes["function_type"])
        super().__init__(self.text_of(state), Launch(kernel=self._kernel.name))
        self.name = f"@{version.op.symbol}"
        sparse = {op.operands[3] for op in version.ops if op.name == "nvgpu.mma.sp.sync"}
        pairs = zip(names, version.op.parameters, strict=True)
        self._metadata = {name for name, value in pairs if value in sparse}

    def text_of(self, state: State) -> str:
        own, texts, opening = state.spans.get(self._key, ()), [], "gpu.module @harness { "
        for at, line in enumerate(state.lines):
            if at in own or line.op in _GLOBALS:
                texts.append(opening + line.text)
                opening = ""
            else:
                texts.append(line.text if isinstance(line.id, AliasId) else "")
        return "\n".join([*texts, *self._kernel.lines(), "}"])

    def trials(self) -> Iterator[list[Launch]]:
        """All threads call it; or, where they would race, only one."""
        sizes = [block for block in launches.blocks_for(self._function) if block[0] <= _THREADS]
        blocks = [block for block in sizes if math.prod(block) == block[0] >= 32] or [(32, 1, 1)]
        for index in _INDICES:
            yield [
                replace(self.bundle.launch, block=block, arguments=self._arguments(index, callers))
                for callers, block in itertools.product((_THREADS, 1), blocks)
            ]

    def _arguments(self, index: int, callers: int) -> tuple[Argument, ...]:
        def filled(argument: Argument) -> Argument:
            if argument.name in self._metadata:
                return replace(argument, fill="value", value=_SPARSITY)
            value = callers if argument.name == _CALLERS else index
            return argument if argument.shape else replace(argument, value=value)

        return tuple(map(filled, self.bundle.launch.arguments))


class _Kernel:
    def __init__(self, callee: str, names: list[str], signature: str) -> None:
        self.name = f"{callee}_harness"
        self._parameters, self._globals = [f"%{_CALLERS}: index"], list[str]()
        self._before, self._body, self._after = list[str](), list[str](), list[str]()
        self._numbers = itertools.count()
        inputs, results = function_types(signature)
        passed = ", ".join(map(self._argument, names, inputs))
        values = [self._new() for _ in results]
        named = f"{', '.join(values)} = " * bool(values)
        self._body.append(f"{named}func.call @{callee}({passed}) : {signature}")
        for at, (value, type_) in enumerate(zip(values, results, strict=True)):
            self._result(f"result{at}", value, type_)

    def lines(self) -> list[str]:
        return [
            *self._globals,
            f"gpu.func @{self.name}({', '.join(self._parameters)}) kernel {{",
            "%h.thread = gpu.thread_id x",
            "%h.threads = gpu.block_dim x",
            *self._before,
            "gpu.barrier",
            f"%h.calls = arith.cmpi ult, %h.thread, %{_CALLERS} : index",
            "scf.if %h.calls {",
            *self._body,
            "}",
            *_SETTLE,
            *self._after,
            "gpu.return",
            "}",
        ]

    def _new(self) -> str:
        return f"%h.{next(self._numbers)}"

    def _op(self, text: str, lines: list[str] | None = None) -> str:
        (self._body if lines is None else lines).append(f"{(name := self._new())} = {text}")
        return name

    def _index(self, number: int, lines: list[str] | None = None) -> str:
        return self._op(f"arith.constant {number} : index", lines)

    def _rows(self, name: str, type_: Type) -> Iterator[tuple[str, str, str]]:
        """For each element: its position, its place in a new buffer, and the type that it has
        there."""
        if type_.name != "vector" and type_.kind is not TypeKind.SCALAR:
            raise NoSemanticsError(f"{type_.text} in the signature of a function")
        held = "i8" if type_.bits < 8 and not type_.is_float else type_.scalar
        buffer = f"memref<{_THREADS}x{math.prod(type_.shape)}x{held}>"
        self._parameters.append(f"%{name}: {buffer}")
        for at, position in enumerate(itertools.product(*map(range, type_.shape))):
            yield str(list(position)), f"%{name}[%h.thread, {self._index(at)}] : {buffer}", held

    def _argument(self, name: str, type_: Type) -> str:
        if type_.is_shared:
            return self._shared(name, type_)
        if type_.name != "vector":
            self._parameters.append(f"%{name}: {type_.text}")
            return f"%{name}"
        zero = "0.0" if type_.is_float else "0"
        whole = self._op(f"arith.constant dense<{zero}> : {type_.text}")
        for position, place, held in self._rows(name, type_):
            part = self._op(f"memref.load {place}")
            if held != type_.scalar:
                part = self._op(f"arith.trunci {part} : {held} to {type_.scalar}")
            whole = self._op(
                f"vector.insert {part}, {whole}{position} : {type_.scalar} into {type_.text}"
            )
        return whole

    def _result(self, name: str, value: str, type_: Type) -> None:
        for position, place, held in self._rows(name, type_):
            extract = f"vector.extract {value}{position} : {type_.scalar} from {type_.text}"
            part = value if type_.kind is TypeKind.SCALAR else self._op(extract)
            if held != type_.scalar:
                part = self._op(f"arith.extui {part} : {type_.scalar} to {held}")
            self._body.append(f"memref.store {part}, {place}")

    def _shared(self, name: str, type_: Type) -> str:
        if type_.layout or -1 in type_.shape or not type_.element.is_native:
            raise NoSemanticsError(f"{type_.text} in the signature of a function")
        count, symbol = math.prod(type_.shape), f"@harness_{name}"
        buffer = f"memref<{count}x{type_.element.text}>"
        self._parameters.append(f"%{name}: {buffer}")
        self._globals.append(f'memref.global "private" {symbol} : {type_.text} {{alignment = 128}}')
        tile = self._op(f"memref.get_global {symbol} : {type_.text}", self._before)
        for lines in (self._before, self._after):
            end, at, indices = self._index(count, lines), self._new(), []
            lines.append(f"scf.for {at} = %h.thread to {end} step %h.threads {{")
            left = at
            for size in (self._index(size, lines) for size in reversed(type_.shape)):
                indices.insert(0, self._op(f"arith.remui {left}, {size} : index", lines))
                left = self._op(f"arith.divui {left}, {size} : index", lines)
            places = f"%{name}[{at}] : {buffer}", f"{tile}[{', '.join(indices)}] : {type_.text}"
            source, target = places if lines is self._before else places[::-1]
            lines += [f"memref.store {self._op(f'memref.load {source}', lines)}, {target}", "}"]
        return tile
