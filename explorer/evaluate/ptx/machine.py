"""The threads of a launch, as they run PTX."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from explorer.evaluate.control import Handler
from explorer.evaluate.findings import Kind
from explorer.evaluate.gpu.blocks import Blocks, InFlight
from explorer.evaluate.gpu.grid import Launched
from explorer.evaluate.gpu.order import Track
from explorer.evaluate.machine import Env
from explorer.evaluate.memory import BUFFER_BITS, word_type
from explorer.evaluate.ptx.counters import Tally
from explorer.evaluate.ptx.instructions.warps import Exchange
from explorer.evaluate.ptx.layout import (
    LOCAL_WINDOW,
    PAGE,
    RANK_SHIFT,
    SHARED_WINDOW,
    WINDOW_BYTES,
    Region,
)
from explorer.evaluate.ptx.program import Program, Step
from explorer.evaluate.ptx.specials import SPECIALS
from explorer.evaluate.ptx.table import constant
from explorer.evaluate.values import Array, Value
from explorer.hardware.model import WARP, Team
from explorer.ir.ptx import Variable
from explorer.ir.tree import Op

Which = Array | slice
_VISIT = "a race: it uses the shared memory of another block"


class PtxThreads(Blocks):
    handlers = {}  # noqa: RUF012

    def __init__(
        self,
        launched: Launched,
        first: int,
        count: int,
        program: Program,
        addresses: Mapping[Variable, int],
        counters: Tally,
    ) -> None:
        """`addresses` has those of the kernel's parameters and of the module's variables."""
        super().__init__(launched, first, count)
        self.program, self.layout, self.counters = program, program.layout, counters
        self._addresses, self._clustered = addresses, math.prod(self.launch.cluster)
        self.rank = self.block % self._clustered
        self.has_wgmma_fence = np.zeros(self.lanes, bool)
        self.passed = self.mask
        """The lanes for which the last test of an mbarrier holds."""
        self.exchanges: dict[str, Exchange] = {}
        self._visits: dict[tuple[Op, int], tuple[Array, Array, int]] = {}
        """For an op and a block: the last lanes to reach in, their arrivals so far, and when."""
        self._last_wgmma = 0
        self._frames = 0
        if frame := self.layout.frame_bytes + -self.layout.frame_bytes % 16:
            self._frames = self.add_own("local memory", "private", frame * self.lanes)
        self._frame = frame
        self._map_shared(count)

    def _map_shared(self, blocks: int) -> None:
        """For each page of the window: the address of offset 0, and that of the next block."""
        dynamic = Region("the dynamic shared memory", self.layout.dynamic_start, self.launch.shared)
        regions = [*self.layout.static, dynamic]
        self._origins, self._pitches = np.zeros(
            (2, (dynamic.start + dynamic.size) // PAGE + 3), "i8"
        )
        for region in regions:
            pitch = (region.size + 16) // PAGE * PAGE + 2 * PAGE
            address = self.add_own(region.name, "shared", pitch * blocks)
            buffer = self.world.memory.find(address)[0]
            buffer.pitch, buffer.used = pitch, region.size
            pages = slice(region.start // PAGE, (region.start + pitch) // PAGE)
            self._origins[pages], self._pitches[pages] = address - region.start, pitch
        self._origins[-1] = 0

    def _first_value(self, start: int | str | tuple[Variable, int]) -> Array:
        if isinstance(start, int):
            return constant(start)
        if isinstance(start, str):
            return np.atleast_1d(SPECIALS[start](self)).astype("u8")
        variable, offset = start
        if variable in self._addresses:
            return constant(self._addresses[variable] + offset)
        words = constant(self.layout.offsets.get(variable, self.layout.dynamic_start) + offset)
        is_ranked = variable.space == "shared" and self._clustered > 1
        return words + (self.rank << RANK_SHIFT).view("u8") if is_ranked else words

    def in_parameters(self, words: Array) -> Array:
        """Of a kernel's parameter, the low 32 bits of the address are its offset among them."""
        first = next(iter(self.program.kernel.parameters), None)
        return (words & WINDOW_BYTES - 1) + constant(self._addresses[first] if first else 0)

    def perform_kernel(self) -> None:
        firsts = {
            start: Value(self._first_value(start)) for start in set(self.program.values.values())
        }
        self.run(self.program.entry, {name: firsts[s] for name, s in self.program.values.items()})
        self.end()

    def line_words(self, op: Op) -> str:
        return (
            f"line {op.line}"
            if op.line or not isinstance(op, Step)
            else f"line {op.ptx_line} of the PTX"
        )

    def blamed(self, lane: int, reason: str) -> str:
        if self.op.line or not isinstance(self.op, Step):
            return super().blamed(lane, reason)
        return f"{reason} ({self.op.name} on {self.line_words(self.op)}, {self.who(lane)})"

    def is_test(self, op: Op) -> bool:
        return True

    def is_block_wide(self, op: Op) -> bool:
        return op.name.startswith("bar") and ".warp" not in op.name

    # Running.

    def perform(self, steps: Sequence[tuple[Handler, Any]], env: Env) -> None:
        for compute, step in steps:
            if step.is_plain and not self._last_wgmma:
                env[step.results[0]] = Value(compute(*[env[name].bits for name in step.operands]))
            else:
                self._perform(step, env)

    def _perform(self, step: Step, env: Env) -> None:
        self.op, action, everyone, guard = step, step.action, self.mask, None
        if step.guard:
            guard = env[step.guard].bits != 0
            if not (taking := everyone & guard).any():
                return
            self.mask, guard = taking, None if guard.all() else guard
        values = [env[name] for name in step.operands]
        flying = (
            self._in_flight(step, values) if self._last_wgmma or action.is_asynchronous else None
        )
        arrays = [value.bits for value in values]
        if action.team is not Team.THREAD:
            self.converge()
        found = action.compute(self, *arrays) if action.takes_machine else action.compute(*arrays)
        if action.team is not Team.THREAD:
            self.converge()
        if action.is_asynchronous:
            self._last_wgmma = self.tick()
            flying = InFlight(self.mask, None, None, self._last_wgmma, step)
        self.mask = everyone
        if not step.results:
            return
        is_whole = len(step.results) == 1 and isinstance(found, np.ndarray) and found.ndim == 1
        for name, words in zip(step.results, [found] if is_whole else found, strict=True):
            if guard is not None:
                words = np.where(guard, words, env[name].bits)
            env[name] = (
                InFlight(words, None, None, flying.time, flying.op) if flying else Value(words)
            )

    def _in_flight(self, step: Step, values: Sequence[Value]) -> InFlight | None:
        """A copy of an accumulator in flight is one too; any other use of it is too early."""
        if step.action.is_asynchronous:
            if (is_unfenced := self.mask & ~self.has_wgmma_fence).any():
                reason = "a missing fence: no wgmma.fence comes before the first wgmma"
                self.report(Kind.FENCE, int(is_unfenced.argmax()), reason)
            return None
        flying = [value for value in values if isinstance(value, InFlight)]
        if flying and not step.action.is_copy:
            self.check_landed(max(flying, key=lambda value: value.time))
        return flying[0] if flying and step.action.is_copy else None

    def add_flops(self, per_warp: int) -> None:
        warps = np.count_nonzero(self.mask.reshape(-1, WARP).any(1))
        self.counters.flops(self.op.line, per_warp * int(warps))

    # Memory.

    def _spaces(self, space: str, addresses: Array) -> Iterator[tuple[str, Which, Array]]:
        """The parts of an access by the space that each is in, with their addresses there."""
        if space not in ("generic", "param") or addresses.min() >> BUFFER_BITS > 0:
            yield (
                space if space.startswith(("shared", "local")) else "global",
                slice(None),
                addresses,
            )
            return
        windows = (
            {"local": 0}
            if space == "param"
            else {"shared::cluster": SHARED_WINDOW, "local": LOCAL_WINDOW}
        )
        rest = np.ones(len(addresses), bool)
        for name, start in windows.items():
            if (is_inside := (addresses >= start) & (addresses < start + WINDOW_BYTES)).any():
                rest &= ~is_inside
                yield name, np.flatnonzero(is_inside), addresses[is_inside] - start
        if rest.any():
            yield "global", np.flatnonzero(rest), addresses[rest]

    def _wild(self, where: Array, addresses: Array, lanes: Array, what: str) -> NoReturn:
        at = int(where.argmax())
        address = f"address {int(addresses[at]) % 2**64:#x}"
        self.fail(int(lanes[at % len(lanes)]), f"an access out of bounds: {address} is {what}")

    def _in_world(self, space: str, addresses: Array, lanes: Array, size: int) -> Array:
        if space == "global":
            if addresses.min() >> BUFFER_BITS <= 0:
                where = addresses >> BUFFER_BITS <= 0
                is_null = 0 <= addresses[where.argmax()] < 2**31
                hint = "; is the pointer null? One with no `arg` is" * bool(is_null)
                self._wild(where, addresses, lanes, f"in no buffer{hint}")
            return addresses
        addresses = addresses & WINDOW_BYTES - 1
        if space == "local":
            if (where := addresses > self._frame - size).any():
                self._wild(where, addresses, lanes, f"past the {self._frame} bytes of local memory")
            return self._frames + lanes * self._frame + addresses
        blocks, offsets = self.block[lanes], addresses
        if self._clustered > 1:
            ranks = np.minimum(addresses >> RANK_SHIFT, self._clustered - 1)
            offsets = addresses - (ranks << RANK_SHIFT)
            blocks = blocks if space == "shared" else blocks - self.rank[lanes] + ranks
        pages = np.minimum(offsets // PAGE, len(self._origins) - 1)
        if not (origins := self._origins[pages]).all():
            self._wild(origins == 0, addresses, lanes, "in no shared variable")
        return origins + offsets + blocks * self._pitches[pages]

    def located(
        self, space: str, addresses: Array, lanes: Array, size: int, counts: bool = False
    ) -> Array:
        """As addresses of `memory.py`. With `counts`, it is a request of each warp."""
        found = np.empty(len(addresses), "i8")
        for own, which, places in self._spaces(space, addresses):
            by = lanes if len(lanes) == 1 else lanes[which]
            found[which] = self._in_world(own, places, by, size)
            if counts and own == "shared::cluster" and not self.agent.is_asynchronous:
                self._visit(by, (places & WINDOW_BYTES - 1) >> RANK_SHIFT)
            if counts and own.startswith("shared"):
                self.counters.shared(self.op.line, places & WINDOW_BYTES - 1, by, size)
            elif counts and own == "global" and space in ("global", "generic"):
                self.counters.global_(self.op.line, places, by, size)
        return found

    def _visit(self, lanes: Array, ranks: Array) -> None:
        """Another block's shared memory is there only while that block runs."""
        is_remote = ranks != self.rank[lanes]
        if not len(lanes := lanes[is_remote]):
            return
        hosts = self.block[lanes] - self.rank[lanes] + ranks[is_remote]
        waits = self.barriers.cluster_waits.reshape(-1, self.block_lanes).max(1)
        if not (has_met := waits[self.block[lanes]] > 0).all():
            reason = "that block may not have begun, as no barrier of the cluster comes before"
            self.report(Kind.RACE, int(lanes[has_met.argmin()]), f"{_VISIT}; {reason}")
        for host in np.unique(hosts).tolist():
            guests = lanes[hosts == host]
            arrivals = self.barriers.cluster_arrivals[guests]
            self._visits[self.op, host] = guests, arrivals, self.races.timeline.now + 1

    def end(self) -> None:
        for (op, host), (guests, arrivals, time) in self._visits.items():
            own = np.arange(host * self.block_lanes, (host + 1) * self.block_lanes)
            known = self.order.release(own)[self.order.number(int(own[0]))]
            is_late = known[self.order.channel(Track.SHARED, guests)] < time
            if (is_late := is_late & (arrivals >= self.barriers.cluster_waits[own].max())).any():
                self.op, reason = (
                    op,
                    "that block may have ended, as no barrier of the cluster follows",
                )
                self.report(Kind.RACE, int(guests[is_late.argmax()]), f"{_VISIT}; {reason}")
        super().end()

    def address(self, space: str, address: int, lane: int) -> int:
        return int(self.located(space, np.array([address]), np.array([lane]), 1)[0])

    def fetch(self, space: str, addresses: Array, lanes: Array, size: int) -> Array:
        """A row of bytes from each address."""
        if not len(lanes):
            return np.zeros((0, size), "u1")
        places = self.located(space, addresses, lanes, size, counts=True)
        return self.read_words(places, lanes, size).view("u1").reshape(-1, size)

    def put(self, space: str, addresses: Array, lanes: Array, data: Array) -> None:
        if len(lanes):
            size = data.shape[1]
            places = self.located(space, addresses, lanes, size, counts=True)
            self.write_words(places, lanes, np.ascontiguousarray(data).view(word_type(size))[:, 0])

    def copy_local(self, target: Array, source: Array, size: int) -> None:
        """In each running lane's frame, from one variable to another."""
        if size:
            frames = self.world.memory.find(self._frames)[0].data.reshape(self.lanes, -1)
            to, start = int(target[0]), int(source[0])
            frames[self.mask, to : to + size] = frames[self.mask, start : start + size]

    def fetch_tile(self, first_lane: int, addresses: Array) -> Array:
        places = self._in_world("shared", addresses, np.array([first_lane]), 16)
        return self.read_tile(first_lane, places).view("u1").reshape(-1, 16)

    def peek(self, space: str, address: int, lane: int) -> Array:
        """The bytes from there to the end of their buffer, unwatched."""
        place = np.array([self.address(space, address, lane)])
        (part,) = self.parts(place, np.array([lane]), 1)
        return part.buffer.data[int(part.indices[0]) :]
