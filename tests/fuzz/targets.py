"""What is fuzzed. A target may raise an `ExplorerError`; anything else is a fault."""

import base64
import contextlib
import json
import re
import zlib
from collections.abc import Callable
from dataclasses import asdict, dataclass
from random import Random
from urllib.parse import parse_qsl

from explorer import (
    DeviceError,
    EngineError,
    ExplorerError,
    InputError,
    UsageError,
    open_log,
    ptx_bundle,
    run_passes,
    step_diff,
    trace_dump,
    trace_passes,
)
from explorer.engine.builtin.parse import prepared
from explorer.engine.recorded import recorded
from explorer.intake import spirv
from explorer.intake.disguise import restored
from explorer.intake.fragment import is_fragment
from explorer.intake.logs.log import Log
from explorer.intake.logs.steps import last_state
from explorer.intake.ptx import holds_ptx
from explorer.intake.text import clean, split_cases
from explorer.intake.unwrap import other_language, reproducer_pipeline, run_line_pipeline
from explorer.ir.pipeline import format_pipeline, parse_pipeline
from explorer.kernels.launch_comments import launch_comments, read_launch
from explorer.run.data import make_inputs, on_device
from explorer.run.devices import cpu, twice
from explorer.web import link
from tests.fuzz import inputs, log_inputs, ptx_inputs
from tests.intake.test_binaries import shader


@dataclass(frozen=True)
class Target:
    make: Callable[[Random], str]
    """A text that is right, or nearly. The rounds mutate and grow it."""
    read: Callable[[str], object]
    grows: bool = True
    """Whether its time is all this process's, and must be linear in the text's length."""


def server(text):
    """All that the server's own process does with a paste."""
    run_line_pipeline(text)
    launch_comments(text)
    holds_ptx(text)
    with contextlib.suppress(InputError):
        read_launch(text)
    cases = split_cases(text)
    assert cases[-1].count("\n") <= len(re.findall("\r\n?|\n", text))


def intake(text):
    """All that a worker does with it round MLIR's parser."""
    text = last_state(clean(text))
    other_language(text), is_fragment(text), restored(text)
    parsed = prepared(text)
    assert parsed.text.count("\n") == text.count("\n"), "a line moved"
    parsed.result_names((1, 1)), parsed.label_before((1, 1)), parsed.resources()
    parsed.as_written((1, 1))


def launch(text):
    read = read_launch(text)
    assert repr(read_launch(launch_comments(text))) == repr(read), "the comments alone differ"
    read.for_cpu()


def pipeline(text):
    passes = parse_pipeline(text)
    try:
        again = parse_pipeline(format_pipeline(passes))
    except ExplorerError as error:
        raise AssertionError(f"its own print is refused: {error}") from None
    assert again == passes, "its own print is another pipeline"


def query(text):
    work, view = link.from_query(dict(parse_qsl(text)))
    again, its_view = link.from_query(dict(parse_qsl(link.to_query(work, view))))
    assert (again, its_view.parameters()) == (work, view.parameters())


def payload(text):
    """A link's checksum would refuse nearly every mutation, so this one is made inside it."""
    packed = base64.urlsafe_b64encode(zlib.compress(text.encode(errors="replace"), 1))
    query(f"v=1&s={packed.decode()}")


def state_file(text):
    if state := link.from_file(text):
        assert link.from_file(link.to_file(*state)) == state


def ptx(text):
    """All that is done with it before it runs."""
    holds_ptx(text)
    with contextlib.suppress(DeviceError):
        twice.loaded_ptx(ptx_bundle(text))


def ptx_run(text):
    bundle = ptx_bundle(ptx_inputs.kernel(text))
    given = dict(zip(bundle.elements, make_inputs(bundle), strict=True))
    cpu.Reference(seconds=0.5).load(bundle, on_device(bundle, given)[0])


_DISGUISES = "explorer", "7707", "Invocation, MatrixAcc", "ShadingRate"


def parser(text):
    """Through MLIR. What is printed must read back as the same IR, and show no disguise."""
    try:
        printed, trace = run_passes(text, ""), trace_passes(text, "")
    except EngineError as error:
        assert "crashed" in error.message, error.message  # only MLIR itself may fail
        raise
    except InputError as error:
        assert not [word for word in _DISGUISES if word in error.message and word not in text], (
            f"a disguise shows: {error}"
        )
        raise
    assert trace.error is None, trace.error
    for shown in dict.fromkeys([printed, trace.ir()]):
        assert not [word for word in _DISGUISES if word in shown and word not in text], (
            "a disguise shows"
        )
        try:
            again = run_passes(shown, "")
        except ExplorerError as error:
            raise AssertionError(f"its own print is refused: {error}") from None
        assert again == printed, "its own print is other IR"


def log(text):
    """All that the server's own process does with one. Each dump's work may grow with the log."""
    opened = Log(text.encode(errors="replace"))
    for dump in opened.dumps[:3] + opened.dumps[-3:]:
        opened.is_notable(dump.number), opened.path(dump.number), opened.state(dump.number)
        shown = opened.change(dump.number)
        assert opened.number_of(shown) == dump.number
        with contextlib.suppress(UsageError):
            opened.pass_input(dump.number)


def log_steps(text):
    """Whatever a dump holds, it is shown."""
    trace_passes(text, "").ir()
    opened = open_log(text.encode(errors="replace"))
    step_diff(trace_dump(opened, -1))


def reproducer(text):
    passes, _ = recorded(reproducer_pipeline(text) or "", None)
    parse_pipeline(format_pipeline(passes))


def spirv_binary(text):
    """A character is a byte."""
    data = text.encode("latin-1", "replace")
    if spirv.holds_spirv(data):
        spirv.written(spirv.signless(spirv.without_debugging(spirv.read(data))))


def _anything(rng):
    return rng.choice([inputs.pasted, inputs.nv, inputs.box, inputs.other_release])(rng)


TARGETS = {
    "server": Target(inputs.pasted, server),
    "intake": Target(_anything, intake),
    "launch": Target(inputs.launch, launch),
    "pipeline": Target(inputs.pipeline, pipeline),
    "link": Target(lambda rng: link.to_query(*inputs.state(rng)), query),
    "payload": Target(lambda rng: json.dumps(asdict(inputs.state(rng)[0])), payload),
    "state-file": Target(lambda rng: link.to_file(*inputs.state(rng)), state_file),
    "log": Target(log_inputs.log, log),
    "log-steps": Target(log_inputs.log, log_steps, grows=False),
    "reproducer": Target(log_inputs.reproducer, reproducer),
    "spirv": Target(lambda rng: shader(rng.randrange(400)).decode("latin-1"), spirv_binary),
    "ptx": Target(ptx_inputs.module, ptx),
    "ptx-run": Target(ptx_inputs.statements, ptx_run, grows=False),
    "paste": Target(inputs.pasted, parser, grows=False),
    "respelling": Target(inputs.other_release, parser, grows=False),
    "nv": Target(inputs.nv, parser, grows=False),
    "box": Target(inputs.box, parser, grows=False),
}
