"""The threads of some blocks, whether they run IR or PTX: their memory, order and barriers."""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from explorer.evaluate.findings import Kind
from explorer.evaluate.gpu.grid import Launched, identities
from explorer.evaluate.gpu.mbarriers import Mbarriers
from explorer.evaluate.gpu.meetings import Barriers
from explorer.evaluate.gpu.order import TIME_SHIFT, Groups, Order, Track, lanes_of
from explorer.evaluate.gpu.races import ATOMIC, THREAD, WGMMA, Agent
from explorer.evaluate.machine import Group
from explorer.evaluate.memory import Part, Space, word_type
from explorer.evaluate.runner import Runner
from explorer.evaluate.values import Array, Value
from explorer.hardware.model import WARPGROUP
from explorer.ir.tree import Op

_MOST_FAILED_TESTS, _POLLS_IN_A_TURN = 500, 4


@dataclass(slots=True, eq=False)
class InFlight(Value):
    """An accumulator that a `wgmma` may still be writing."""

    time: int = 0
    op: Op | None = None


class Blocks(Runner):
    activity = "the kernel"

    def __init__(self, launched: Launched, first: int, count: int) -> None:
        """Runs `count` blocks, from the one of that number."""
        self.launch = shape = launched.shape
        self.block_lanes, self.races = shape.block_lanes, launched.races
        super().__init__(launched.world, launched.budget, self.block_lanes * count, shape.subgroup)
        self.block, self.thread = np.indices((count, self.block_lanes)).reshape(2, -1)
        self.alive = self.mask = self.running = self.thread < math.prod(shape.block)
        self.ids = identities(shape, first + np.arange(count), np.arange(self.block_lanes))
        clustered, timeline = math.prod(shape.cluster), self.races.timeline
        team = clustered * self.block_lanes
        self.order = Order(timeline, first // clustered, self.lanes, team, shape.subgroup)
        self.barriers, self.mbarriers = Barriers(self), Mbarriers(self)
        self.agent: Agent = THREAD
        self.acquires = False
        """Whether the code ever uses what a strong read gives. If not, no release matters."""
        self.waits_on: dict[Op, Array] = {}
        """For each op that waits at an mbarrier, the address in each lane."""
        self.failed_tests = 0
        self.wgmma_done = np.zeros(self.lanes, "i4")
        self._groups: dict[Track, Groups] = {}
        self._stores: dict[int, tuple[int, Op]] = {}
        self.has_fenced = np.zeros(self.lanes, bool)
        self._added: list[int] = []
        self._converged = (-1, -1), self.mask
        self._forced: Op | None = None
        self._polls, self._has_polled = 0, False

    def each(self, array: Array) -> Array:
        return array if len(array) == self.lanes else array.repeat(self.lanes, 0)

    def who(self, lane: int) -> str:
        return self._named(self.order.number(lane) * self.order.team + lane % self.order.team)

    def who_made(self, stamps: Array) -> str:
        team, size = int(self.order.teams_of(stamps)[0]), self.order.team
        return self._named(team * size + int(lanes_of(stamps)[0]) % size)

    def _named(self, lane: int) -> str:
        """`lane` counts through the launch."""
        ids = identities(self.launch, *np.divmod(np.array([lane]), self.block_lanes))
        thread, block = (tuple(ids[name][:, 0].tolist()) for name in ("thread_id", "block_id"))
        return f"thread {thread} of block {block}"

    def missing_barrier(self, lane: int, other: int, is_shared: bool) -> str:
        if lane // self.block_lanes != other // self.block_lanes:
            return "no barrier of the cluster stands between them"
        kind = "barrier"
        if self.launch.is_vulkan:
            kind += f" with {'WorkgroupMemory' if is_shared else 'UniformMemory'} semantics"
        if lane // self.subgroup == other // self.subgroup:
            team = "subgroup" if self.launch.is_vulkan else "warp"
            return f"no {kind} stands between them, which even the lanes of one {team} need"
        return f"no {kind} stands between them"

    def misaligned(self, where: Array, reason: str) -> None:
        if where.any() and (lanes := self.active(where)).any():
            self.report(Kind.ALIGNMENT, int(lanes.argmax()), f"a misaligned access: {reason}")

    # Memory.

    def add_own(self, name: str, space: Space, size: int) -> int:
        """A buffer that goes when these blocks end."""
        self._added.append(self.add_buffer(name, space, size))
        return self._added[-1]

    def in_other_block(self, address: int, distance: int) -> int:
        """How far away the same place in the shared memory of a later block is."""
        return distance * self.world.memory.find(address)[0].next_copy

    def check_mbarrier(self, address: int, lane: int) -> None:
        (part,) = self.parts(np.array([address]), np.array([lane]), 8)
        if part.buffer.space != "shared":
            self.fail(lane, f"an mbarrier must lie in shared memory, not in {part.buffer.name}")

    @contextlib.contextmanager
    def acting(self, agent: Agent) -> Iterator[None]:
        before, self.agent = self.agent, agent
        yield
        self.agent = before

    def tick(self) -> int:
        return self.races.tick(self.op)

    def notice(self, part: Part, lanes: Array, words: Array | None) -> None:
        if part.buffer.space == "host" and not self.launch.reaches_host:
            reason = "it is host memory, without gpu.host_register, which most GPUs fault on"
            self.warn(int(lanes[0]), f"the kernel uses {part.buffer.name}: {reason}")
        if part.buffer.space not in ("private", "constant"):
            self.races.watch(self, part, lanes, words)
        elif part.buffer.space == "constant" and words is not None:
            self.fail(int(lanes[0]), f"a write to {part.buffer.name}, which is constant")

    def _bytewise(self, addresses: Array, lanes: Array, size: int) -> tuple[Array, Array] | None:
        """A misaligned access is reported, and goes on byte by byte."""
        if size == 1 or not np.bitwise_or.reduce(addresses) & size - 1:
            return None
        at = int((addresses & size - 1).argmax())
        by = lanes[[at % len(lanes)]]
        (part,) = self.parts(addresses[[at]], by, 1)
        reason = f"{size} bytes at {part.buffer.place(int(part.indices[0]))}"
        self.report(Kind.ALIGNMENT, int(by[0]), f"a misaligned access: {reason}")
        each = lanes if len(lanes) == 1 else lanes.repeat(size)
        return (addresses[:, None] + np.arange(size)).ravel(), each

    def read_words(self, addresses: Array, lanes: Array, size: int) -> Array:
        if (bytewise := self._bytewise(addresses, lanes, size)) is None:
            return super().read_words(addresses, lanes, size)
        return super().read_words(*bytewise, 1).view(word_type(size))

    def write_words(self, addresses: Array, lanes: Array, words: Array) -> None:
        if (bytewise := self._bytewise(addresses, lanes, words.itemsize)) is None:
            super().write_words(addresses, lanes, words)
        else:
            super().write_words(*bytewise, np.ascontiguousarray(words).view("u1"))

    def read_tile(self, first_lane: int, addresses: Array) -> Array:
        """A warpgroup's `wgmma` reads these pieces of 16 bytes, once any of its warps is there."""
        firsts = np.arange(first_lane, min(first_lane + WARPGROUP, self.lanes), self.subgroup)
        with self.acting(WGMMA):
            lookups, words = self.order.warp_lookups, self.read_words(addresses, firsts[:1], 16)
            is_alike = self.order.warp_lookups == lookups
            for lane in self.order.unlike(firsts) if is_alike else firsts[1:]:
                for part in self.parts(addresses, lane[None], 16):
                    self.races.watch(self, part, lane[None], None, remembers=False)
        return words

    def combine(
        self,
        addresses: Array,
        lanes: Array,
        size: int,
        combined: Callable[[Array, Array], Array],
        agent: Agent = ATOMIC,
    ) -> Array:
        """A read and a write as one. Accesses to one address take turns, the first first.
        `combined` takes what is there and the positions whose turn it is. Gives the old."""
        found = np.zeros(len(addresses), word_type(size))
        for part in self.parts(addresses, lanes, size):
            positions = np.arange(len(addresses))[part.which]
            with self.acting(agent):
                by = lanes if len(lanes) == 1 else lanes[positions]
                self.notice(part, by, None)
                self.notice(part, by, found[positions])
            order = np.argsort(part.indices, kind="stable")
            indices = part.indices[order]
            turns = np.arange(len(order)) - np.searchsorted(indices, indices)
            by_turn, words = order[np.argsort(turns, kind="stable")], part.words
            for at in np.split(by_turn, np.bincount(turns).cumsum()[:-1]):
                found[positions[at]] = old = words[part.indices[at]]
                words[part.indices[at]] = combined(old, positions[at])
            self.keep_time()
        return found

    # Order.

    def converge(self) -> None:
        state = self.races.timeline.now, self.order.changes
        if state != self._converged[0] or self.mask is not self._converged[1]:
            self.order.flush(self.mask)
            self.order.converge(self.mask, self.running)
            self._converged = (self.races.timeline.now, self.order.changes), self.mask

    def fence(self, tracks: Sequence[int] = (Track.SHARED, Track.GLOBAL)) -> None:
        self.order.flush(self.mask, tracks)
        self.has_fenced |= self.mask

    def fence_proxy(self, space: str) -> None:
        """`space` is `shared`, `global`, or empty for both."""
        tracks = {"shared": [Track.SHARED, Track.COPY], "global": [Track.GLOBAL]}
        chosen = tracks.get(space) or [*tracks["shared"], *tracks["global"]]
        self.order.fence_proxy(np.flatnonzero(self.mask), chosen)

    def publish(self, addresses: Array, releases: bool) -> None:
        """At a strong write, with an address for each lane. A fence makes it a release."""
        if not self.acquires:
            return
        if releases:
            self.order.flush(self.mask)
        for lanes in self.order.by_team(np.flatnonzero(self.mask & (self.has_fenced | releases))):
            self.races.release_at(addresses[lanes], self.order.release(lanes))

    def observe(self, addresses: Array) -> None:
        """After a strong read whose value is used."""
        self._has_polled = True
        for lanes in self.order.by_team(np.flatnonzero(self.mask)):
            self.order.acquire(lanes, self.races.released_at(addresses[lanes]))

    def exchange(self, addresses: Array, releases: bool, is_used: bool) -> None:
        """After an atomic. Of the lanes of a team that take it at once any may be the first, so
        only the last at each address learns of the others."""
        if not is_used:
            self.publish(addresses, releases)
            return
        everyone, order, races = self.mask, self.order, self.races
        self._has_polled = True
        if releases:
            order.flush(everyone)
        for lanes in order.by_team(np.flatnonzero(everyone)):
            order.acquire(lanes, races.released_at(addresses[lanes]))
            if len(givers := lanes[self.has_fenced[lanes] | releases]):
                races.release_at(addresses[givers], order.release(givers))
            _, lasts, counts = np.unique(addresses[lanes[::-1]], True, return_counts=True)
            if len(last := np.sort(lanes[::-1][lasts[counts > 1]])):
                order.acquire(last, races.released_at(addresses[last]))

    def yields(self, group: Group) -> bool:
        """A loop that polls memory lets the others run."""
        self._polls, self._has_polled = self._polls + self._has_polled, False
        is_due = self._polls >= _POLLS_IN_A_TURN
        self._polls *= not is_due
        return is_due

    def commit(self, track: Track) -> None:
        if track not in self._groups:
            self._groups[track] = Groups(self.lanes)
        self._groups[track].commit(np.flatnonzero(self.mask), self.races.timeline.now)

    def wait_groups(self, track: Track, pending: int, only_reads: bool = False) -> None:
        if track not in self._groups:
            return
        lanes, own = np.flatnonzero(self.mask), self.order.own
        done = self._groups[track].done(lanes, pending)
        if track is Track.WGMMA:  # one thread's wait speaks for its warpgroup
            self.wgmma_done[lanes] = np.maximum(self.wgmma_done[lanes], done)
            firsts = lanes - self.thread[lanes] % WARPGROUP
            for first in np.unique(firsts).tolist():
                members, channel = lanes[firsts == first], self.order.channel(track, first)
                time = int(self.wgmma_done[members].min())
                self.order.acquire(members, self.order.only(first, channel, time))
            return
        self.order.changes += 1
        both = track is Track.BULK_READ and not only_reads
        for each in (track, Track.BULK_WRITE)[: 1 + both]:
            own[each, lanes] = np.maximum(own[each, lanes], done)

    def has_waited(self, stamps: Array, track: int, lane: int) -> bool:
        """Whether the thread that began an asynchronous access has seen its end."""
        if track >= len(Track):
            return False
        done = self.wgmma_done if track == Track.WGMMA else self.order.own[track]
        return bool(done[lane] >= stamps[0] >> TIME_SHIFT)

    def check_landed(self, sums: Value) -> None:
        """Before an accumulator is read."""
        if (
            isinstance(sums, InFlight)
            and (early := self.mask & (self.wgmma_done < sums.time)).any()
        ):
            assert sums.op is not None
            what = f"it reads an accumulator of the wgmma on {self.line_words(sums.op)}"
            reason = f"a missing wait: {what}; no wait for its group stands between them"
            self.report(Kind.WAIT, int(early.argmax()), reason, sums.op)

    def began_store(self, lane: int) -> None:
        """A bulk copy now reads the block's shared memory."""
        self._stores[lane] = self.races.timeline.now, self.op

    # Waiting, and the end.

    def take_force(self) -> bool:
        """Whether the current op's gate must open, as all threads wait."""
        is_forced = self._forced is self.op
        self._forced = None if is_forced else self._forced
        return is_forced

    def is_test(self, op: Op) -> bool:
        """Whether a wait at an mbarrier may end in failure."""
        raise NotImplementedError

    def is_block_wide(self, op: Op) -> bool:
        raise NotImplementedError

    def finished(self, mask: Array) -> None:
        self.running = self.running & ~mask

    def stuck(self, groups: Sequence[Group]) -> None:
        waits = [(group, group.run.gate[1]) for group in groups if group.run.gate]
        waits.sort(key=lambda wait: wait[0].place)
        self.mask = waits[0][0].mask
        self.keep_time()
        self.failed_tests += 1
        tests = [op for _, op in waits if op in self.waits_on and self.is_test(op)]
        if tests and self.failed_tests < _MOST_FAILED_TESTS:
            self._forced = tests[self.failed_tests % len(tests)]
            return
        # Who waits at a block's barrier most likely waits for one who waits at an mbarrier.
        for group, self.op in waits:
            if self.op in self.waits_on:
                lane = int(group.mask.argmax())
                reason = self.mbarriers.why_closed(int(self.waits_on[self.op][lane]))
                lines = sorted({op.line for _, op in waits} - {self.op.line, 0})
                others = f"; others wait on line {', '.join(map(str, lines))}" if lines else ""
                self.fail(lane, f"a wait that can never end: {reason}{others}")
        self._forced = min((op for _, op in waits), key=self.is_block_wide)

    def end(self) -> None:
        self.mbarriers.report_unfinished()
        for lane, (time, op) in self._stores.items():
            if self.order.own[Track.BULK_READ, lane] < time:
                self.op = op
                reason = (
                    "a missing wait: the block ends, and its shared memory goes to the next, with "
                    "no wait for the group of the TMA store that reads it"
                )
                self.report(Kind.WAIT, lane, reason)
        for address in self._added:
            self.world.memory.free(address, forget=True)
