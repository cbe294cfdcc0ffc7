"""Logs of real tools, dump by dump. The tool's own result, or its next dump, is the judge."""

import functools
import io
import json
import subprocess
import sys
import zipfile

import pytest

from explorer import (
    InputError,
    UsageError,
    check,
    limits,
    open_log,
    run_passes,
    step_diff,
    step_dot,
    trace_dump,
    trace_passes,
)
from explorer.intake.logs.log import Log
from tests.intake.logs import FAILING, MODULE, foreign_log, log_text, printed
from tests.run.iree import ELEMENTWISE, iree_compile
from tests.support import IS_SWEEP, command, program, same_ir

HEADER = "// -----// IR Dump After Pass (cse) //----- //\n"


def changes(log):
    """Each dump that differs from an earlier one of its op."""
    return [
        (log.cause(dump.number), dump.op.removeprefix("func.func "))
        for dump in log.dumps
        if log.changes(dump.number) and log.sides(dump.number).before
    ]


WANTED = [
    ("canonicalize", "@f"),
    ("cse", "@g"),
    ("symbol-dce", "builtin.module"),
    ("lower-affine", "builtin.module"),
]


@pytest.mark.parametrize(
    ("tool", "kinds"),
    [
        ("mlir-opt-22", ["after-all"]),
        ("mlir-opt-22", ["before-all", "after-all"]),
        ("mlir-opt-16", ["after-all", "module-scope"]),
    ],
)
def test_each_change_goes_to_its_pass_and_can_be_replayed(tool, kinds):
    log = open_log(log_text(*kinds, tool=tool).encode())
    assert changes(log)[-4:] == WANTED
    assert same_ir(log.state(-1), printed(tool=tool)[1])
    for dump in log.dumps[2:]:
        if log.changes(dump.number):
            replayed = trace_dump(log, dump.number, replay=True)
            assert len(trace_dump(log, dump.number).steps) == 1
            assert replayed.steps
            assert replayed.error is None
    (number,) = (
        d.number
        for d in log.dumps
        if d.when == "after" and (d.pass_name, d.op) == ("cse", "func.func @g")
    )
    assert trace_dump(log, number, replay=True).ir().count("arith.muli") == 1


def test_with_dumps_before_alone_a_change_goes_to_the_pass_above():
    log = open_log(log_text("before-all").encode())
    assert ("canonicalize", "@f") in changes(log)
    assert changes(log)[-1] == ("symbol-dce", "builtin.module")
    assert same_ir(trace_dump(log, -1, replay=True).ir(), printed()[1])


def test_a_function_is_compared_with_itself_as_the_module_last_had_it():
    log = open_log(
        log_text(
            "after-all",
            "after-change",
            passes="func.func(cse),lower-affine,func.func(canonicalize)",
        ).encode()
    )
    (trace,) = (trace_dump(log, dump.number) for dump in log.dumps if dump.op.endswith("@f"))
    assert "affine.apply" not in trace.ir(0)
    assert "func.func private @g" in trace.ir(), "its callee must be there for it to load"
    assert "@unused" not in trace.ir()
    number = next(dump.number for dump in log.dumps if dump.op.endswith("@f"))
    assert "arith.muli" not in trace_dump(log, number, replay=True).ir(0), (
        "the pass ran on @f alone"
    )
    changed = [line for line in step_diff(trace).split("\n") if line.startswith("+")]
    assert not [line for line in changed if "return" in line], "renumbering is no change"


def test_a_failure_and_its_diagnostics_are_kept():
    text = log_text("after-failure", source=FAILING, passes="convert-gpu-to-spirv")
    log = open_log(text.encode())
    assert [(dump.pass_name, dump.failed) for dump in log.dumps] == [("convert-gpu-to-spirv", True)]
    assert "error: failed to legalize operation 'gpu.func'" in log.messages(1)
    said = [warning.message for warning in trace_passes(text, "").warnings]
    assert any("error: failed to legalize" in words for words in said)
    with pytest.raises(UsageError, match="does not have what convert-gpu-to-spirv was given"):
        trace_dump(log, 1, replay=True)


def test_a_tree_of_dumps_is_a_log_also_when_zipped(tmp_path):
    printed("--mlir-print-ir-after-all", f"--mlir-print-ir-tree-dir={tmp_path}/tree")
    with zipfile.ZipFile(zipped := io.BytesIO(), "w") as archive:
        for file in sorted((tmp_path / "tree").rglob("*"), reverse=True):
            archive.write(file, file.relative_to(tmp_path))
    assert changes(open_log(tmp_path / "tree")) == changes(open_log(zipped.getvalue())) == WANTED
    assert same_ir(command("opt", tmp_path / "tree", "-p", "").stdout, printed()[1])


@pytest.mark.parametrize("tool", ["mlir-opt-22", "mlir-opt-16"])
def test_a_reproducer_runs_its_passes_through_the_catalogue(tmp_path, tool):
    file, passes = (
        tmp_path / "crash.mlir",
        "canonicalize,builtin.module(convert-gpu-to-spirv)",
    )
    printed(
        f"--mlir-pass-pipeline-crash-reproducer={file}",
        source=MODULE + FAILING,
        passes=passes,
        tool=tool,
    )
    found = json.loads(command("trace", file, "--json").stdout)
    assert [each["pass"] for each in found["passes"]] == ["canonicalize"]
    assert "failed to legalize" in found["error"]
    writing = f"snapshot-op-locations{{filename={tmp_path}/written}}"
    file.write_text(
        file.read_text().replace("builtin.module(convert", f"{writing},builtin.module(convert")
    )
    done = command("trace", file, "--mlir-opt", program(tool))
    assert "the passes after canonicalize are left out" in done.stderr
    assert not (tmp_path / "written").exists()


def test_a_dialect_that_we_lack_is_diffed_as_text():
    trace = trace_passes(foreign_log())
    assert [(step.pass_name, step.is_text) for step in trace.steps] == [
        ("grow-0", True),
        ("grow-1", True),
    ]
    changed = [line for line in step_diff(trace).split("\n") if line.startswith(("+", "-"))]
    assert changed == ["+    %0 = toy.step %arg0 {n = -2} : !toy.t<#lay>"]
    (warning,) = trace.warnings
    assert "--mlir-print-op-generic" in warning.message
    assert "--mlir-opt" in warning.message
    assert trace.error is None
    assert "passwd" not in trace.ir(0)
    assert {step.verdict for step in check(trace).steps} == {"unchecked"}
    assert "no pass can run" in trace_passes(foreign_log(), "cse").error.message
    with pytest.raises(InputError, match="shown as text"):
        step_dot(trace)


def test_a_file_in_such_a_dialect_is_shown_but_a_slip_is_refused():
    done = command("trace", "-", text=open_log(foreign_log().encode()).text(1))
    assert (done.returncode, done.stderr.count("lacks the dialect `toy`")) == (1, 1)
    assert "toy.give" in done.stdout
    with pytest.raises(InputError, match="Dialect `arit' not found"):
        trace_passes(MODULE.replace("arith.constant", "arit.constant"))


def test_a_dump_that_is_cut_short_is_text_and_the_others_load():
    text = log_text("after-all")
    trace = trace_passes(text[: text.rindex("arith.muli") + 12], "")
    assert [step.is_text for step in trace.steps][-2:] == [False, True]
    assert "does not load" in trace.warnings[-1].message
    assert "arith.muli" in step_dot(trace, 0)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text.replace("// -----// IR", "\x1b[0m// -----// IR"),
        lambda text: text.replace("\n", "\r").replace(" ", "\u00a0"),
        lambda text: text.replace("\n\n\n", "\n\n"),
        lambda text: "".join(f"> {line}\n" for line in text.splitlines()),
    ],
)
def test_a_log_as_people_pass_it_on(change):
    assert changes(open_log(change(log_text("after-all")).encode())) == WANTED


def test_a_dump_larger_than_a_source_is_still_shown():
    blob = f'  %c = arith.constant dense<"0x{"00" * 3_000_000}"> : tensor<3000000xi8>\n'
    dumps = (f"{HEADER}module {{\n{blob}  func.func private @f{n}()\n}}\n\n\n" for n in range(2))
    trace = trace_dump(open_log("".join(dumps).encode()), 2)
    assert "dense_resource<__elided__>" in trace.ir()
    assert "+  func.func private @f1()" in step_diff(trace)
    body = "".join(f"  func.func private @f{n}()\n" for n in range(400))
    log = open_log(
        f"{HEADER}module {{\n{body}}}\n\n\n{HEADER}module {{\n{body.replace('@f300', '@g')}}}\n\n\n".encode()
    )
    sides = log.sides(2, room=2_000)
    assert ("@f300" in sides.before, "@g(" in sides.after, "@f1(" in sides.after) == (
        True,
        True,
        False,
    )


def test_limits():
    dump = f"{HEADER}module {{\n}}\n".encode()
    with pytest.raises(InputError, match="larger than the limit of 1 MB"):
        Log(dump.ljust(2**20 + 1), 2**20)
    with pytest.raises(InputError, match="may have 1,310 dumps"):
        Log(dump * 2_000, 2**20)
    with pytest.raises(InputError, match="open_log"):
        trace_passes(dump.decode().ljust(limits.SOURCE_BYTES + 1))
    with pytest.raises(UsageError, match="the log has 1 to 1"):
        Log(dump).dump(2)


TWO_DISPATCHES = ELEMENTWISE + ELEMENTWISE.replace("axpy", "other").replace("mulf", "subf")


@functools.cache
def iree_log():
    return open_log(iree_compile(TWO_DISPATCHES, "--mlir-print-ir-after-all").encode())


def test_irees_executables_are_told_apart_though_their_parts_have_one_name():
    """These passes only run others, so a change would be a dump put in the wrong place."""
    log = iree_log()
    outer = [
        dump
        for dump in log.dumps
        if dump.pass_name.startswith(("iree-hal-translate-", "iree-hal-configure-"))
    ]
    assert len(outer) == 8
    assert not [dump.number for dump in outer if log.changes(dump.number)]
    for dump in (dump for dump in log.dumps if "adaptor" in dump.pass_name):
        if log.changes(dump.number):  # the pass round it marks the module
            sides = log.sides(dump.number)
            pairs = zip(sides.before.split("\n"), sides.after.split("\n"), strict=True)
            assert [new.split()[0] for old, new in pairs if old != new] == ["module"]


def test_a_nested_dump_of_irees_loads_in_place_and_alone():
    log = iree_log()
    variant = [d.number for d in log.dumps if d.op.startswith("hal.executable.variant")][2]
    for source in (log.source(variant), log.text(variant), HEADER + log.text(variant)):
        assert "hal.executable.variant" in run_passes(source, "")
    with pytest.raises(UsageError, match="--mlir-opt iree-opt"):
        trace_dump(log, variant, replay=True)


def test_replaying_gives_irees_next_dump():
    log = iree_log()
    ours = [
        d
        for d in log.dumps[20:]
        if d.pass_name in ("cse", "canonicalize") and log.changes(d.number)
    ]
    for dump in ours[:: 1 if IS_SWEEP else len(ours) // 3]:
        replayed = trace_dump(log, dump.number, replay=True)
        assert same_ir(replayed.ir(), log.sides(dump.number, is_alone=True).after), dump
        renamed = trace_dump(log, dump.number).ir(0)
        assert same_ir(renamed, log.sides(dump.number).before), dump


def test_commands_take_a_long_log_dump_by_dump(tmp_path):
    (file := tmp_path / "long.log").write_text(log_text("after-all") + " \n" * limits.SHORT_LOG)
    listed = [json.loads(line) for line in command("log", file, "--json").stdout.splitlines()]
    assert [each["pass"] for each in listed][1:5] == [name for name, _ in WANTED]
    traced = [json.loads(line) for line in command("trace", file, "--json").stdout.splitlines()]
    assert [len(each["steps"]) for each in traced] == [0, 1, 1, 1, 1]
    assert same_ir(command("opt", file, "-p", "").stdout, printed()[1])
    assert "--dump N" in command("opt", file, "--step", "1").stderr
    number = listed[1]["dump"]
    assert command("log", file, "--dump", number).stdout.startswith("func.func @f(")
    replayed = json.loads(command("trace", file, "--dump", number, "--replay", "--json").stdout)
    assert "fold" in [step["kind"] for step in replayed["steps"]]
    line = replayed["command"].replace("ir-explorer", "python -m explorer", 1)
    line = line.replace("| mlir-opt", f"| {program('mlir-opt-22')}").replace(
        "python", sys.executable, 1
    )
    again = subprocess.run(line, shell=True, capture_output=True, text=True, check=True)
    assert same_ir(again.stdout, replayed["steps"][-1]["ir"])
