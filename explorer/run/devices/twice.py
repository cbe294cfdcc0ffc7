"""One launch on the CPU: as IR, which is what the kernel means, and as PTX, which is what a GPU
would run. The PTX's outputs stand, and where the two differ the lowering is at fault."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from explorer.errors import DeviceError, ExplorerError, InputError
from explorer.evaluate.findings import Counters, Hazard, Kind
from explorer.evaluate.gpu import threads
from explorer.evaluate.gpu.grid import Launched, Shape, check_shape
from explorer.evaluate.gpu.strict import Strict
from explorer.evaluate.gpu.threads import Threads
from explorer.evaluate.memory import Buffer
from explorer.evaluate.ptx import launch as ptx
from explorer.evaluate.ptx import tensor_maps
from explorer.evaluate.ptx.instructions.reals import unfused
from explorer.evaluate.ptx.loader import load
from explorer.evaluate.ptx.program import Program
from explorer.evaluate.ptx.table import decode
from explorer.evaluate.runner import Budget, OutOfTimeError, World
from explorer.evaluate.values import Value
from explorer.ir.read.ptx import read_ptx
from explorer.ir.tree import Op
from explorer.ir.types import NATIVE, NoSemanticsError
from explorer.kernels.bundle import Bundle
from explorer.run import expect
from explorer.run.data import dtype_of, from_device
from explorer.run.devices import marshalling
from explorer.run.devices.driver import Passed
from explorer.run.pairing import text_differs
from explorer.run.result import Ran

_AT_FAULT = "the lowering is at fault"


@dataclass(frozen=True)
class Given:
    """An argument, and its buffer in the world."""

    passed: Passed
    address: int = 0
    shape: tuple[int, ...] = ()
    element: str = ""
    """These two are of the whole buffer, as far as they are known."""


@dataclass
class Outcome:
    ran: Ran
    counters: Sequence[Counters] = ()
    notes: list[str] = field(default_factory=list)


@dataclass
class _Trial:
    """A launch from the buffers as they were."""

    launched: Launched
    finals: list[np.ndarray]

    @property
    def hazards(self) -> list[Hazard]:
        return list(self.launched.world.warnings.values())

    @property
    def printed(self) -> str:
        return "".join(self.launched.world.printed)


def loaded_ptx(bundle: Bundle, decoder: Callable = decode) -> Program:
    return load(
        read_ptx(bundle.code.decode(errors="replace")), bundle.kernel.name, bundle.lines, decoder
    )


@dataclass
class Launch:
    world: World
    budget: Callable[[], Budget]
    shape: Shape
    bundle: Bundle
    given: Sequence[Given]
    function: Op | None
    arguments: Sequence[Value]
    """The IR of the kernel, if there is any, and what it takes."""
    held: ptx.Held = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._buffers: dict[Buffer, Given] = {
            self.world.memory.find(given.address)[0]: given for given in self.given if given.address
        }
        self._before: list[np.ndarray] = []
        self._counters: Sequence[Counters] = ()
        self.running = Ran.IR
        """What was begun last."""

    def run(self, program: Program | str, machine: type[Threads] = Threads) -> Outcome:
        """In place of the PTX, it may get why there is none."""
        check_shape(self.shape)
        if isinstance(program, str):
            self._as_ir(self._launched(self.world), machine)
            return Outcome(Ran.IR, (), [f"only the IR ran, as {program}"] if program else [])
        if self.function is None and not program.has("fma"):
            self._as_ptx(self._launched(self.world), program)
            return Outcome(Ran.PTX, self._counters)
        self._before = [buffer.data.copy() for buffer in self._buffers]
        meant, notes = None, []
        try:
            meant = self._tried(self._as_ir) if self.function else None
        except NoSemanticsError as error:
            notes.append(f"only the PTX ran, as the IR's evaluator has no semantics for {error}")
        try:
            done = self._tried(lambda launched: self._as_ptx(launched, program), meant)
        except OutOfTimeError:
            if meant is None:
                raise
            self._keep(meant, meant.hazards)
            return Outcome(Ran.IR, (), ["only the IR ran, as the PTX was over its budget"])
        known = meant.hazards if meant else []
        kinds = {hazard.kind for hazard in known} | ({Kind.UNINITIALIZED} if meant else set())
        found = [hazard for hazard in done.hazards if hazard.kind not in kinds]
        found = _new_in_ptx(found, meant, done) if meant else found
        if harmless := self._races_of_rounding(found, program):
            found = [hazard for hazard in found if hazard not in harmless]
            notes.append(
                f"threads store one value on line {harmless[0].line}, but fused products round it "
                "differently in each; a GPU keeps any one of them"
            )
        if meant and (difference := self._difference(meant, done)):
            if excuse := "the kernel is at fault" if known else self._excuse(meant, done, program):
                notes.append(f"the PTX and the IR differ, as {excuse}: {difference.message}")
            else:
                found.insert(0, replace(difference, message=f"{_AT_FAULT}: {difference.message}"))
        self._keep(done, known + found)
        return Outcome(Ran.PTX, self._counters, notes)

    def _launched(self, world: World) -> Launched:
        return Launched(world, self.budget(), self.shape)

    def _as_ir(self, launched: Launched, machine: type[Threads] = Threads) -> None:
        assert self.function is not None
        threads.launch(launched, self.function, self.arguments, machine)

    def _as_ptx(self, launched: Launched, program: Program) -> None:
        memory, self.running = self.world.memory, Ran.PTX
        parameters = marshalling.parameter_bytes(
            self.bundle.kernel,
            [given.passed for given in self.given],
            [given.address for given in self.given],
            lambda _, map_: tensor_maps.encoded(map_),
            lambda data: memory.add("a tensor map", "device", data.copy()),
        )
        at, lines = program.kernel.line, self.bundle.lines
        line = self.function.line if self.function else lines[at - 1] if lines else 0
        self._counters = ptx.launch(launched, program, parameters, self.held, line)

    def _tried(self, run: Callable[[Launched], None], meant: _Trial | None = None) -> _Trial:
        """`meant` is a run of the IR, which had no fault."""
        for buffer, data in zip(self._buffers, self._before, strict=True):
            buffer.data[:] = data
        launched = self._launched(world := replace(self.world, warnings={}, printed=[]))
        try:
            run(launched)
        except ExplorerError as error:
            if meant and isinstance(error, OutOfTimeError):
                raise
            self.world.printed += world.printed
            self.world.warnings |= (
                meant.launched.world if meant and meant.hazards else world
            ).warnings
            if meant and isinstance(error, InputError) and error.line and not meant.hazards:
                reason = f"{_AT_FAULT}: the IR runs to its end, but the PTX makes {error.message}"
                raise InputError(reason, error.line) from None
            raise
        return _Trial(launched, [buffer.data.copy() for buffer in self._buffers])

    def _keep(self, trial: _Trial, hazards: Sequence[Hazard]) -> None:
        for buffer, data in zip(self._buffers, trial.finals, strict=True):
            buffer.data[:] = data
        self.world.print(trial.printed)
        for hazard in hazards:
            self.world.warnings.setdefault(hazard.key, hazard)

    def _difference(
        self, meant: _Trial, done: _Trial, slack: Mapping[Buffer, np.ndarray] | None = None
    ) -> Hazard | None:
        for (buffer, given), *data in zip(
            self._buffers.items(), meant.finals, done.finals, strict=True
        ):
            if np.array_equal(data[0], data[1]):
                continue
            element = given.element if given.element in NATIVE else "ui8"
            wanted, got = (_values(own, element) for own in data)
            errors, wrong = expect.differences(
                wanted, got, element, self.bundle.launch.tolerance, _typical
            )
            if slack and buffer in slack:
                allowed = slack[buffer][:: len(buffer.data) // len(got)][: len(got)]
                wrong &= ~((errors <= 2 * allowed) | np.isinf(allowed))
            if not wrong.any():
                continue
            at, offset = int(wrong.argmax()), int(wrong.argmax()) * (len(buffer.data) // len(got))
            index = np.unravel_index(at, given.shape) if np.prod(given.shape) == len(got) else (at,)
            place = f"{buffer.name}[{', '.join(map(str, index))}]"
            writer, meant_by = (
                trial.launched.races.writer(buffer, offset) for trial in (done, meant)
            )
            by = f"{writer.name} wrote it" if writer else "no instruction wrote it"
            if op := meant_by or (writer and self._op_on(writer.line)):
                by += f", for the {op.name} on line {op.line}"
            count = f"{int(wrong.sum()):,} of its {len(got):,} elements differ"
            message = (
                f"{place} is {got[at]} from the PTX, and {wanted[at]} from the IR; {by} ({count})"
            )
            line = (writer and writer.line) or (op and op.line) or None
            return Hazard("error", message, line, None, Kind.LOWERING)
        return self._misprint(meant.printed, done.printed)

    def _misprint(self, meant: str, done: str) -> Hazard | None:
        if not text_differs(meant, done):
            return None
        wanted, got = (Counter(text.splitlines()) for text in (meant, done))
        said, lacked = (next(iter(lines), "")[:100] for lines in (got - wanted, wanted - got))
        ops = self.function.walk() if self.function else ()
        lines = {op.line for op in ops if op.name == "gpu.printf"}
        message = f"the PTX prints {said!r}, where the IR prints {lacked!r}"
        return Hazard(
            "error", message, lines.pop() if len(lines) == 1 else None, None, Kind.LOWERING
        )

    def _races_of_rounding(self, hazards: Sequence[Hazard], program: Program) -> list[Hazard]:
        """After a butterfly sum, all lanes store the total. With a product fused into its first
        step, their totals differ by that rounding, and in nothing else."""
        races = [own for own in hazards if own.kind == Kind.RACE and own.line == own.other_line]
        if not (races and program.has("fma")):
            return []
        try:
            left = {(hazard.line, hazard.other_line) for hazard in self._unfused().hazards}
        except (InputError, DeviceError):
            return []
        return [race for race in races if (race.line, race.other_line) not in left]

    def _unfused(self) -> _Trial:
        counters, apart = self._counters, loaded_ptx(self.bundle, unfused)
        try:
            return self._tried(lambda launched: self._as_ptx(launched, apart))
        finally:
            self._counters = counters

    def _op_on(self, line: int) -> Op | None:
        ops = self.function.walk() if self.function else ()
        return next((op for op in ops if op.line == line and op is not self.function), None)

    def _excuse(self, meant: _Trial, done: _Trial, program: Program) -> str:
        """Why a right lowering may give other results."""
        assert self.function is not None
        if threads.depends_on_order(self.function):
            return "the results of its atomics depend on the order of threads"
        try:
            strict = self._tried(lambda launched: self._as_ir(launched, Strict)).launched
            if strict.doubt or not self._difference(meant, done, strict.slack):
                return strict.doubt or "the IR does not fix those values exactly"
            if program.has("fma") and not self._difference(meant, self._unfused(), strict.slack):
                return "the PTX fuses products and sums, which rounds less"
        except (InputError, DeviceError):
            pass
        return ""


def _new_in_ptx(hazards: Sequence[Hazard], meant: _Trial, done: _Trial) -> list[Hazard]:
    """LLVM may load early, for threads that never use the value. A race within one op that the IR
    does not have is the lowering's."""
    asked, read = (trial.launched.races.bytes_read for trial in (meant, done))
    found = []
    for hazard in hazards:
        lines = hazard.line or 0, hazard.other_line or 0
        is_early = any(read[line] > asked[line] for line in lines)
        if hazard.kind != Kind.RACE:
            found.append(hazard)
        elif (is_within_op := lines[0] == lines[1] != 0) or not is_early:
            message = (
                f"{hazard.message}. The IR has no such race" + f", so {_AT_FAULT}" * is_within_op
            )
            found.append(replace(hazard, message=message))
    return found


def _typical(sizes: np.ndarray) -> float:
    """A mean would let one huge element hide the errors of all others."""
    return float(np.median(sizes[sizes > 0])) if sizes.any() else 0


def _values(data: np.ndarray, element: str) -> np.ndarray:
    dtype = np.dtype("u2") if element == "bf16" else dtype_of(element)
    whole = data[: len(data) // dtype.itemsize * dtype.itemsize]
    return from_device(whole & 1 != 0 if element == "i1" else whole.view(dtype), element)


def program_of(bundle: Bundle, function: Op | None) -> Program | str:
    """Its PTX, or why only its IR can run. Raises if neither can."""
    if bundle.kernel.target != "cuda":
        return ""
    if not bundle.code:
        return bundle.kernel.refusal or "the bundle has no PTX"
    try:
        return loaded_ptx(bundle)
    except DeviceError as error:
        if function is None or not threads.can_evaluate(function):
            raise
        return error.message
