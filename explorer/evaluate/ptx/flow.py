"""Number a kernel's runs so that lanes which part meet again as early as they can.

The machine always advances the lowest run. A compiler lays blocks out for speed, so its order will
not do: each run must come after all that lead to it, and a loop's exits after the whole loop.
"""

from collections import defaultdict

from explorer.evaluate.control import Edge, Run

_MOST_WORK = 2_000_000
"""Past this, loops are left as they fall. That changes only the counters."""


def _reverse_postorder(entry: Run) -> list[Run]:
    order, seen, stack = [], {entry}, [(entry, iter(entry.edges))]
    while stack:
        if (edge := next(stack[-1][1], None)) is None:
            order.append(stack.pop()[0])
        elif edge.target not in seen:
            seen.add(edge.target)
            stack.append((edge.target, iter(edge.target.edges)))
    return order[::-1]


def number_runs(entry: Run) -> None:
    runs = _reverse_postorder(entry)
    rank = {run: index for index, run in enumerate(runs)}
    arrivals: dict[Run, list[tuple[Run, Edge]]] = defaultdict(list)
    for run in runs:
        for edge in run.edges:
            arrivals[edge.target].append((run, edge))
    keys: dict[Run, list[int]] = {run: [] for run in runs}
    work = 0
    for head in runs:
        back = [(run, edge) for run, edge in arrivals[head] if rank[run] >= rank[head]]
        if back and work < _MOST_WORK:
            body, due = {head}, [run for run, _ in back]
            while due:
                if (run := due.pop()) not in body and rank[run] > rank[head]:
                    body.add(run)
                    due += [source for source, _ in arrivals[run]]
            for run in body:
                keys[run].append(rank[head])
            work += len(body)
            if len(back) > 1:  # one latch, at which all lanes end the iteration together
                latch = Run(edges=[Edge(head)])
                keys[latch] = [*keys[head], len(runs)]
                for _, edge in back:
                    edge.target = latch
        keys[head].append(rank[head])
    for index, run in enumerate(sorted(keys, key=keys.__getitem__)):
        run.index = index
