"""Graphviz's layout. It holds the GIL, so it runs in a worker."""

import pygraphviz

from explorer.workers.child import announce


def svg(dot: str) -> str:
    announce("laying out the graph")
    drawn = pygraphviz.AGraph(string=dot).draw(format="svg", prog="dot")
    assert drawn is not None
    return drawn.decode()
