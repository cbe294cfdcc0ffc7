"""What many tests share."""

import contextlib
import functools
import io
import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

import explorer
from explorer import cli
from explorer.intake.disguise import disguise
from explorer.intake.patching import Source
from explorer.intake.respell import respell
from explorer.run.client import find_devices

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"
SHARED = ROOT.parent / "shared"
SAMPLES = {sample.name: sample for sample in explorer.samples()}
IS_SWEEP = bool(os.environ.get("IR_EXPLORER_SWEEP"))


def sampled(items, every):
    """`make sweep` takes them all."""
    return list(items)[:: 1 if IS_SWEEP else every]


def missing(what):
    """CI installs every program, so there a missing one is a failure."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def program(*names):
    return next(filter(None, map(shutil.which, names)), None) or missing(names[0])


def shared(path):
    if not (SHARED / path).exists():
        pytest.skip(f"needs ../shared/{path}")
    return SHARED / path


@functools.cache
def devices(api):
    """This machine's own. Asking starts a process, so each test process asks once."""
    try:
        return find_devices(api)
    except explorer.DeviceError:
        return ()


def need_lavapipe():
    if not any(
        "llvmpipe" in device.name and "8x8x8" in device.details for device in devices("vulkan")
    ):
        missing("lavapipe with cooperative matrices (see docs/running.md)")


def command(*words, text=None, **options):
    """Run `ir-explorer`. No use of it may end in a traceback.

    A new process and its workers take seconds to start, so this one does the work. Any option of
    `subprocess.run`, such as `env` or `timeout`, asks for a real process."""
    words = list(map(str, words))
    if options or words[0] == "serve" or not words[0].isalpha():  # a server takes over its process
        line = [sys.executable, "-m", "explorer", *words]
        done = subprocess.run(line, input=text, capture_output=True, text=True, cwd=ROOT, **options)
    else:
        done = _in_this_process(words, text or "")
    assert "Traceback" not in done.stderr, done.stderr
    assert "internal error" not in done.stderr, done.stderr
    return done


def _in_this_process(words, text):
    stdin, stdout, stderr = (
        io.TextIOWrapper(io.BytesIO(data), "utf-8", write_through=True)
        for data in (text.encode(), b"", b"")
    )
    with (
        contextlib.chdir(ROOT),
        mock.patch.multiple(sys, stdin=stdin, stdout=stdout, stderr=stderr),
    ):
        try:
            status = cli.main(words)
        except SystemExit as leaving:
            status = leaving.code
    printed = (stream.buffer.getvalue().decode() for stream in (stdout, stderr))
    return subprocess.CompletedProcess(words, status, *printed)


def function(arguments, body, results="i32"):
    return f"func.func @f({arguments}) -> ({results}) {{\n{body.strip(chr(10))}\n}}\n"


def traced(source, pipeline="canonicalize"):
    trace = explorer.trace_passes(source, pipeline)
    assert trace.error is None
    return trace


def summaries(source, pipeline="canonicalize"):
    return [step.summary for step in traced(source, pipeline).steps]


def compiled(source, pipeline="", **options):
    return explorer.compile_step(traced(source, pipeline), **options)


def stage(result, name):
    return next(stage.content for stage in result.stages if stage.name == name)


def same_ir(first, second):
    """Whether two texts differ only in names, locations and the order of a block's constants."""
    return normal_form(first) == normal_form(second)


def normal_form(text):
    """MLIR's generic print of the text, which must verify."""
    with mlir_ops(text) as (module, *_):
        _sort_constants(module)
        return module.get_asm(print_generic_op_form=True, use_local_scope=True)


@contextlib.contextmanager
def mlir_ops(text):
    """The module, and then each op in it. MLIR runs in this process, so give it no crashers."""
    from iree.compiler import ir

    with ir.Context(load_on_create_dialects=[]) as context:
        context.enable_multithreading(False)
        context.allow_unregistered_dialects = True
        ir.Type.parse("!transform.any_op")  # IREE has no other way to load `index`
        try:
            module = ir.Module.parse(text)
        except ir.MLIRError:  # another release's spelling, or a form of ours
            respell(source := Source(text))
            disguise(source)
            module = ir.Module.parse(source.text)
        ops = []
        module.operation.walk(
            lambda op: ops.append(op) or ir.WalkResult.ADVANCE, ir.WalkOrder.PRE_ORDER
        )
        yield ops


def is_constant(op_name):
    return op_name.lower().endswith(
        (".constant", ".poison", "llvm.mlir.undef", "llvm.mlir.zero", "llvm.mlir.addressof")
    )


def _rank(constant, places):
    """By its value, and among equals by its users."""
    attributes, result = constant.attributes, constant.results[0]
    users = sorted((places.get(use.owner.operation, -1), use.operand_number) for use in result.uses)
    return constant.name, [str(attributes[key]) for key in attributes], str(result.type), users


def _sort_constants(parent):
    for block in (block for region in parent.regions for block in region.blocks):
        constants, others = [], []
        for op in (view.operation for view in block.operations):
            (constants if is_constant(op.name) else others).append(op)
            _sort_constants(op)
        places = {op: index for index, op in enumerate(others)}
        for op in sorted(constants, key=lambda op: _rank(op, places)) if others else ():
            op.move_before(others[0])
