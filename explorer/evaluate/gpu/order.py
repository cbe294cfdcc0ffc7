"""Happens-before between the threads of one machine: vector clocks.

Time counts the accesses of a launch. A *channel* is one series of them, such as a thread's stores,
its cp.async copies, or all copies that signal one mbarrier. A *stamp* packs an access's time, lane,
flags and channel. A thread knows, for each channel of its *team* (its block or cluster), up to what
time the accesses are ordered before its own. Threads that know the same share a row, their *view*.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import numpy as np

from explorer.evaluate.values import Array

TIME_SHIFT, _LANE_SHIFT, _LANES = 37, 22, 2**15 - 1
WRITE, STRONG, COLLECTIVE = 1 << 21, 1 << 20, 1 << 19
"""Strong accesses do not race with each other. A collective one is by any lane of its subgroup."""
_CHANNELS = COLLECTIVE - 1
_MBARRIERS, _GROUPS, _MOST_TEAMS = 512, 64, 256
_NOWHERE = np.zeros(0, "i8")
_HORIZON = -1
"""In `Clocks`, in place of many teams: all up to the one that it holds count as known."""


class Track(IntEnum):
    """Each thread has a channel on each of these."""

    SHARED = 0
    GLOBAL = 1
    COPY = 2
    FENCED_SHARED = 3
    FENCED_GLOBAL = 4
    FENCED_COPY = 5
    """The first three, as far as a proxy fence has followed them."""
    BULK_READ = 6
    BULK_WRITE = 7
    WGMMA = 8


FENCED = Track.FENCED_SHARED - Track.SHARED
MEMORIES = (Track.SHARED, Track.GLOBAL)
Clocks = Mapping[int, Array]
"""What a release hands on: a vector for each team, by its number in the launch. Never changed."""


def lanes_of(stamps: Array) -> Array:
    return stamps >> _LANE_SHIFT & _LANES


def joined(first: Clocks, second: Clocks) -> Clocks:
    if not first or first is second:
        return second
    both = {**first, **second}
    for team in first.keys() & second.keys():
        if first[team] is not second[team]:
            both[team] = np.maximum(first[team], second[team])
    if len(both) > 2 * _MOST_TEAMS:
        teams = sorted(both)
        both = {team: both[team] for team in teams[-_MOST_TEAMS:]}
        both[_HORIZON] = np.array([teams[-_MOST_TEAMS - 1]])
    return both


@dataclass
class Timeline:
    """What lasts through a launch."""

    now: int = 0
    starts: list[int] = field(default_factory=list)
    first_teams: list[int] = field(default_factory=list)
    """For each machine: its first time, and the number of its first team."""


class Groups:
    """The groups of asynchronous operations that each thread has committed."""

    def __init__(self, lanes: int) -> None:
        self._times, self._count = np.zeros((_GROUPS, lanes), "i4"), np.zeros(lanes, "i8")

    def commit(self, lanes: Array, now: int) -> None:
        self._times[self._count[lanes] % _GROUPS, lanes] = now
        self._count[lanes] += 1

    def done(self, lanes: Array, pending: int) -> Array:
        """The time up to which all is complete, once at most `pending` groups are not."""
        return self._times[(self._count[lanes] - 1 - min(pending, _GROUPS - 1)) % _GROUPS, lanes]


class Order:
    def __init__(
        self, timeline: Timeline, first_team: int, lanes: int, team: int, warp: int
    ) -> None:
        self.timeline, self.team, self._warp = timeline, team, warp
        self._start, self._first_team = timeline.now + 1, first_team
        timeline.starts.append(self._start)
        timeline.first_teams.append(first_team)
        self.own = np.zeros((len(Track), lanes), "i4")
        """What each thread has completed or fenced, and so hands on at its next release."""
        self._met = self.own.copy()
        """The same, when its warp last converged."""
        self._view = np.arange(lanes // team).repeat(team)
        self._own_stamps = (np.arange(lanes) << _LANE_SHIFT) + np.tile(
            np.arange(team), lanes // team
        )
        self._table = np.zeros((lanes // team, len(Track) * team + _MBARRIERS), "i4")
        self._users = np.bincount(self._view)
        self._foreign: dict[int, Clocks] = {}
        """What a view knows of other teams, which only atomics can tell it."""
        self._mbarriers = [0] * (lanes // team)
        self.warp_lookups = 0
        """Counts the times that a view alone did not tell."""
        self.changes = 0
        """Counts the times that a thread has learnt something."""
        self.settled = 0
        """Loads and stores up to this time are ordered before all that their team does now."""

    def new_channel(self, lane: int) -> int:
        self._mbarriers[lane // self.team] += 1
        return len(Track) * self.team + self._mbarriers[lane // self.team] % _MBARRIERS

    def channel(self, track: Track, lane: Any) -> Any:
        return track * self.team + lane % self.team

    def is_settled(self, stamp: int) -> bool:
        return stamp >> TIME_SHIFT <= self.settled

    def stamps(self, lanes: Array, time: int, flags: int, track: int, channel: int = 0) -> Array:
        base = time << TIME_SHIFT | flags | (channel or track * self.team)
        return (lanes << _LANE_SHIFT if channel else self._own_stamps[lanes]) + base

    def tracks(self, stamps: Array) -> Array:
        """Past the last of them, for an mbarrier's channel."""
        return (stamps & _CHANNELS) // self.team

    def number(self, lane: int) -> int:
        """Of its team, in the launch."""
        return self._first_team + lane // self.team

    def teams_of(self, stamps: Array) -> Array:
        machines = np.searchsorted(self.timeline.starts, stamps >> TIME_SHIFT, "right") - 1
        return np.array(self.timeline.first_teams)[machines] + lanes_of(stamps) // self.team

    def by_team(self, lanes: Array) -> Iterator[Array]:
        """`lanes` ascend."""
        if len(lanes) and lanes[0] // self.team == lanes[-1] // self.team:
            yield lanes
        elif len(lanes):
            yield from np.split(lanes, np.flatnonzero(np.diff(lanes // self.team)) + 1)

    def representatives(self, lanes: Array, keys: Array) -> Array:
        """The positions of one lane for each view and key."""
        return np.unique(keys * len(self._table) + self._view[lanes], return_index=True)[1]

    def unlike(self, lanes: Array) -> Array:
        """Those with another view than the first has."""
        return lanes[self._view[lanes] != self._view[lanes[0]]]

    def is_foreign(self, lanes: Array, stamps: Array) -> Array:
        is_elsewhere = lanes_of(stamps) // self.team != lanes // self.team
        return is_elsewhere | (stamps < self._start << TIME_SHIFT)

    def unseen(self, lanes: Array, stamps: Array, flags: int = 0, is_shared: bool = True) -> Array:
        """The positions of the accesses that are not ordered before their lane's next."""
        if not stamps.any() or (not flags & COLLECTIVE and self._are_own(lanes, stamps)):
            return _NOWHERE
        times, channels = stamps >> TIME_SHIFT, stamps & _CHANNELS
        is_unseen = self._table[self._view[lanes], channels] < times
        is_foreign = None if is_shared else self.is_foreign(lanes, stamps) & (times > 0)
        at = np.flatnonzero(is_unseen if is_foreign is None else is_unseen | is_foreign)
        if not len(at):
            return at
        self.warp_lookups += 1
        is_seen = self._seen_in_warp(lanes[at], stamps[at], flags)
        if is_foreign is not None and (far := is_foreign[at]).any():
            is_seen[far] = self._seen_abroad(lanes[at[far]], stamps[at[far]])
        return at[~is_seen]

    def _are_own(self, lanes: Array, stamps: Array) -> bool:
        """The common case: each is a load or a store of the lane itself."""
        return bool(
            lanes_of(stamps[0]) == lanes[0]
            and np.array_equal(lanes_of(stamps), lanes)
            and (stamps & (COLLECTIVE | _CHANNELS)).max() < len(MEMORIES) * self.team
            and stamps.min() >= self._start << TIME_SHIFT
        )

    def _seen_in_warp(self, lanes: Array, stamps: Array, flags: int) -> Array:
        others, tracks = lanes_of(stamps), self.tracks(stamps)
        is_near = (others // self._warp == lanes // self._warp) & (tracks < len(Track))
        is_own, place = others == lanes, (tracks * is_near, others * is_near)
        is_plain = tracks <= Track.GLOBAL
        known = np.where(is_own & ~is_plain, self.own[place], self._met[place])
        in_order = is_own & is_plain & (stamps & COLLECTIVE == flags & COLLECTIVE)
        if flags & COLLECTIVE:  # a matrix is whole before any of it is stored
            in_order |= stamps & (COLLECTIVE | WRITE) == COLLECTIVE
        return is_near & (in_order | (known >= stamps >> TIME_SHIFT))

    def _seen_abroad(self, lanes: Array, stamps: Array) -> Array:
        is_seen = np.zeros(len(lanes), bool)
        if self._foreign:
            keys = self.teams_of(stamps) * len(self._table) + self._view[lanes]
            order = np.argsort(keys)
            for at in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
                team, view = divmod(int(keys[at[0]]), len(self._table))
                if team in (known := self._foreign.get(view, {})):
                    is_seen[at] = known[team][stamps[at] & _CHANNELS] >= stamps[at] >> TIME_SHIFT
                elif _HORIZON in known:
                    is_seen[at] = team <= known[_HORIZON][0]
        return is_seen

    def flush(self, lanes: Array | slice, tracks: Sequence[int] = MEMORIES) -> None:
        """A memory fence: the loads and stores so far go with the next release."""
        for track in tracks:
            self.own[track, lanes] = self.timeline.now

    def _by_track(self, vectors: Array) -> Array:
        part = vectors[..., : len(Track) * self.team]
        return part.reshape(*vectors.shape[:-1], len(Track), self.team)

    def _views(self, lanes: Array) -> Array:
        views = self._view[lanes]
        return views[:1] if (views == views[0]).all() else np.unique(views)

    def _near(self, lanes: Array) -> Array:
        """What these lanes of one team know without their views, by track and by lane."""
        first = int(lanes[0]) // self.team * self.team
        is_near = np.zeros(self.team // self._warp, bool)
        is_near[(lanes - first) // self._warp] = True
        known = self._met[:, first : first + self.team] * is_near.repeat(self._warp)
        known[:, lanes - first] = self.own[:, lanes]
        return known

    def release(self, lanes: Array) -> Clocks:
        """What these lanes of one team know between them."""
        views = self._views(lanes)
        vector = self._table[views].max(0)
        np.maximum(tracks := self._by_track(vector), self._near(lanes), out=tracks)
        clocks: Clocks = {self.number(int(lanes[0])): vector}
        for view in views.tolist() if self._foreign else ():
            clocks = joined(self._foreign.get(view, {}), clocks)
        return clocks

    def only(self, lane: int, channels: Array | int, times: Array | int) -> Clocks:
        vector = np.zeros(self._table.shape[1], "i4")
        vector[channels] = times
        return {self.number(lane): vector}

    def _apart(self, lanes: Array) -> Array:
        """Gives these lanes views that no other lane has, and returns those."""
        self.changes += 1
        views = self._views(lanes)
        if self._users[views].sum() == len(lanes):
            return views
        places = np.searchsorted(views, self._view[lanes])
        counts = np.bincount(places)
        is_split = counts < self._users[views]
        old = views[is_split]
        while len(free := np.flatnonzero(self._users == 0)) < len(old):
            self._table = np.concatenate([self._table, np.zeros_like(self._table)])
            self._users = np.concatenate([self._users, np.zeros_like(self._users)])
        views[is_split] = new = free[: len(old)]
        self._table[new] = self._table[old]
        self._users[old] -= counts[is_split]
        self._users[new] = counts[is_split]
        for source, target in zip(old.tolist(), new.tolist(), strict=True) if self._foreign else ():
            self._foreign[target] = self._foreign.get(source, {})
        self._view[lanes] = views[places]
        return views

    def acquire(self, lanes: Array, clocks: Clocks) -> None:
        """For lanes of one team."""
        if not (clocks and len(lanes)):
            return
        views, own = self._apart(lanes), self.number(int(lanes[0]))
        if own in clocks:
            self._table[views] = np.maximum(self._table[views], clocks[own])
        if len(clocks) > (own in clocks):
            for view in views.tolist():
                self._foreign[view] = joined(self._foreign.get(view, {}), clocks)

    def synchronize(self, lanes: Array) -> None:
        """Each of these lanes of one team learns what all of them know, and they share a view."""
        clocks, views = self.release(lanes), self._apart(lanes)
        self._users[views] = 0
        self._view[lanes], self._users[views[0]] = views[0], len(lanes)
        self.acquire(lanes, clocks)

    def synchronize_teams(self) -> None:
        """The same for every team at once."""
        views = self._view.reshape(-1, self.team)
        for team in np.flatnonzero((views != views[:, :1]).any(1)).tolist():
            self.synchronize(np.arange(team * self.team, (team + 1) * self.team))
        own = self.own.reshape(len(Track), -1, self.team).swapaxes(0, 1).reshape(len(views), -1)
        place = views[:, 0], slice(own.shape[1])
        self._table[place] = np.maximum(self._table[place], own)
        self.settled = int(self.own[Track.SHARED].min())

    def converge(self, mask: Array, running: Array) -> None:
        """The lanes of `mask` in each warp meet. Those that have ended need not."""
        here = mask.reshape(-1, self._warp)
        is_whole: Array = np.logical_and(here.any(1), (here | ~running.reshape(here.shape)).all(1))
        lanes = slice(None) if is_whole.all() else np.flatnonzero(is_whole.repeat(self._warp))
        self._met[:, lanes] = self.own[:, lanes]
        views = self._view.reshape(here.shape)
        is_split = (views != views[:, :1]).any(1)
        for warp in np.flatnonzero(here.any(1) & (is_split | ~is_whole)).tolist():
            self.synchronize(warp * self._warp + np.flatnonzero(here[warp] | is_whole[warp]))

    def fence_proxy(self, lanes: Array, tracks: Sequence[int]) -> None:
        """All that these lanes know of on those tracks becomes visible to the async proxy."""
        for track in tracks:
            done = self.own[track, lanes] if track == Track.COPY else self.timeline.now
            self.own[track + FENCED, lanes] = done
        for members in self.by_team(lanes):
            views, near = self._apart(members), self._near(members)
            rows = self._table[views]
            known = self._by_track(rows)
            for track in tracks:
                fenced = np.maximum(known[:, track], near[track])
                known[:, track + FENCED] = np.maximum(known[:, track + FENCED], fenced)
            self._table[views] = rows
