"""Generated IR with several results, nested regions and block arguments, through every view."""

import itertools
import re
from urllib.parse import parse_qsl

from hypothesis import given, settings
from hypothesis import strategies as st

import explorer
from explorer.web import link
from tests.support import same_ir

METADATA = "memref<4x?xf32> -> memref<f32>, index, index, index, index, index"


class Writer:
    """Every value in scope is an `index`, so any may stand for any other."""

    def __init__(self, draw):
        self.draw, self.numbers = draw, itertools.count()

    def pick(self, scope, count=1):
        return ", ".join(self.draw(st.sampled_from(scope[::-1])) for _ in range(count))

    def fresh(self):
        return f"%v{next(self.numbers)}"

    def results(self, count):
        """As `%a, %b`, as `%a:2`, or as a mix."""
        groups = []
        while left := count - sum(size for _, size in groups):
            groups.append((self.fresh(), self.draw(st.integers(1, left))))
        head = ", ".join(f"{name}:{size}" if size > 1 else name for name, size in groups)
        return head, [f"{n}#{i}" if size > 1 else n for n, size in groups for i in range(size)]

    def ops(self, scope, depth):
        lines, scope = [], list(scope)
        kinds = [self.constant, self.binary, self.extended, self.metadata]
        kinds += [self.branch, self.loop, self.region] * (depth < 2)
        for _ in range(self.draw(st.integers(1, 3))):
            text, made = self.draw(st.sampled_from(kinds))(scope, depth + 1)
            lines.append(text)
            scope += made
        return "\n".join(lines), scope

    def yielding(self, scope, depth, count):
        body, inner = self.ops(scope, depth)
        return f"{{\n{body}\nscf.yield {self.pick(inner, count)} : {types(count)}\n}}"

    def constant(self, scope, depth):
        name = self.fresh()
        return f"{name} = arith.constant {self.draw(st.integers(0, 2))} : index", [name]

    def binary(self, scope, depth):
        name, op = self.fresh(), self.draw(st.sampled_from(["addi", "muli", "xori"]))
        return f"{name} = arith.{op} {self.pick(scope, 2)} : index", [name]

    def extended(self, scope, depth):
        head, made = self.results(2)
        return f"{head} = arith.mului_extended {self.pick(scope, 2)} : index", made

    def metadata(self, scope, depth):
        head, made = self.results(6)
        return f"{head} = memref.extract_strided_metadata %m : {METADATA}", made[1:]

    def branch(self, scope, depth):
        head, made = self.results(count := self.draw(st.integers(2, 3)))
        condition = self.draw(st.sampled_from(["%p", "%yes"]))
        then, otherwise = (self.yielding(scope, depth, count) for _ in range(2))
        return f"{head} = scf.if {condition} -> ({types(count)}) {then} else {otherwise}", made

    def loop(self, scope, depth):
        head, made = self.results(count := self.draw(st.integers(2, 3)))
        index, *carried = (self.fresh() for _ in range(count + 1))
        starts = ", ".join(f"{name} = {self.pick(scope)}" for name in carried)
        bounds = f"{index} = %c0 to {self.pick(['%c0', '%c1', '%c3'])} step %c1"
        body = self.yielding([*scope, index, *carried], depth, count)
        return f"{head} = scf.for {bounds} iter_args({starts}) -> ({types(count)}) {body}", made

    def region(self, scope, depth):
        head, made = self.results(2)
        a, b = self.fresh(), self.fresh()
        left, right = (f"^join({self.pick(scope, 2)} : index, index)" for _ in range(2))
        end = self.yielding([*scope, a, b], depth, 2)[2:]
        start = f"cf.cond_br {self.pick(['%p', '%yes'])}, {left}, {right}"
        blocks = f"{{\n{start}\n^join({a}: index, {b}: index):\n{end}"
        return f"{head} = scf.execute_region -> (index, index) {blocks}", made


def unnamed(line):
    return re.sub(r"%[\w#]+", "%", line.strip())


def types(count):
    return ", ".join(["index"] * count)


@st.composite
def functions(draw):
    writer = Writer(draw)
    body, scope = writer.ops(["%c0", "%c1", "%x", "%y"], 0)
    constants = "".join(f"%c{n} = arith.constant {n} : index\n" for n in (0, 1, 3))
    return (
        f"func.func @f(%x: index, %y: index, %p: i1, %m: memref<4x?xf32>) -> ({types(3)}) {{\n"
        f"{constants}%yes = arith.constant true\n{body}\n"
        f"return {writer.pick(scope, 3)} : {types(3)}\n}}\n"
    ), writer.pick(scope)


@settings(max_examples=25)
@given(functions(), st.randoms(use_true_random=False))
def test_every_view_takes_it(function, random):
    source, asked = function
    trace = explorer.trace_passes(source, "canonicalize,cse")
    assert trace.error is None
    assert same_ir(trace.ir(0), source)
    assert same_ir(trace.ir(), explorer.run_passes(source, trace.pipeline, allow_wrong=True))
    assert explorer.check(trace).verdict == "agrees"

    step = random.randrange(len(trace.steps) + 1)
    assert explorer.step_svg(trace, step, view=random.choice(["dataflow", "control"]))
    assert "// CHECK" in explorer.export_test(trace, step)
    for line in trace.listing(step):
        for value in (*line.values, *line.results):
            view = link.View(step=str(step), op=line.id, value=value)
            query = link.to_query(link.Work(source, trace.pipeline), view)
            assert link.from_query(dict(parse_qsl(query)))[1] == view

    (found,) = explorer.history(trace, asked)
    assert found.events[0].value == asked
    assert found.result is None or found.result in trace.ir()
    (answer,) = explorer.why(source, asked, trace.pipeline)
    assert asked.partition("#")[0] in answer.summary
    if answer.fate == "stays":
        assert found.result is not None
        left = {unnamed(line.text) for line in trace.listing()}
        assert set(map(unnamed, [answer.text, *answer.users])) <= left
