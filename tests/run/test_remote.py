"""Runs through a real OpenSSH server, on a Python that lacks this package."""

import ast
import getpass
import io
import json
import os
import pickle
import signal
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from explorer import DeviceError, InputError, UsageError, run_bundle
from explorer.run.client import compare_bundles, sweep_bundle
from explorer.run.remote import client, far_start, wire
from explorer.run.remote.hosts import Host, parse_host
from explorer.run.result import Agreement, Likeness, Output
from tests.run.machines import fake_bundle, far_processes, script, ssh_server, until
from tests.support import DATA, ROOT, SAMPLES, command, compiled, need_lavapipe


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with ssh_server(tmp_path_factory.mktemp("ssh")) as server:
        yield server


@pytest.fixture
def server(running, monkeypatch):
    monkeypatch.setenv("PATH", running.path)
    return running


def assert_nothing_is_left(folder):
    until(lambda: not far_processes(folder), 10)
    assert [*folder.glob("far/*"), *folder.glob("queue/*")] == []


def test_a_program_comes_back_from_the_far_sides_reference(server, tmp_path):
    result = run_bundle(compiled(SAMPLES["host_program"].source).bundle, server.machine(tmp_path))
    assert result.stdout.startswith("sum of squares: 85344")
    assert (bool(result.device.host), len(result.launches)) == (True, 2)


def test_a_run_on_lavapipe(server, tmp_path):
    need_lavapipe()
    device = server.machine(tmp_path).replace("far", f"{getpass.getuser()}@box:{server.port}", 1)
    result = json.loads(
        command("run", DATA / "format1-scalar.bundle", "--device", device, "--json").stdout
    )
    assert result["outputs"]["dst"]["values"] == list(range(64 * 20 + 107, 107, -20))
    assert (result["host"], result["timing"]["median_us"] > 0) == ("box", True)
    assert_nothing_is_left(tmp_path)


def test_a_sweep_on_lavapipe(server, tmp_path):
    need_lavapipe()
    bundle = compiled(SAMPLES["coopmatrix_gemm_8"].source).bundle
    points = sweep_bundle(bundle, "n", [8, 16], server.machine(tmp_path))
    assert [(point.matches, point.result.work.flops) for point in points] == [
        (True, 1024),
        (True, 8192),
    ]
    assert "at far" in str(points[0].result.device)


def test_a_comparison_and_errors_on_cuda(server, fake_driver, tmp_path):
    device = server.machine(tmp_path, fake_driver)
    found = compare_bundles(fake_bundle("// us 10"), fake_bundle("// us 20"), device)
    assert (found.verdict, found.after.stdout) == ("slower", "hello from the kernel\n")
    assert found.ratio.value == pytest.approx(20.08 / 10.08)
    bundle = fake_bundle()
    with pytest.raises(DeviceError, match="on far: the GPU cannot give a block"):
        run_bundle(replace(bundle, launch=replace(bundle.launch, shared=10**6)), device)
    with pytest.raises(InputError, match="no buffer of the kernel"):
        run_bundle(
            replace(bundle, launch=replace(bundle.launch, expectations=(("x", "1"),))), device
        )
    assert_nothing_is_left(tmp_path)


@pytest.mark.parametrize(
    ("victim", "number", "status", "words"),
    [
        ("ssh", signal.SIGKILL, 3, "lost the connection to far"),
        ("command", signal.SIGINT, 130, "interrupted"),
        ("command", signal.SIGKILL, -9, ""),
    ],
)
def test_a_run_that_is_cut_short_leaves_nothing(
    server, fake_driver, tmp_path, victim, number, status, words
):
    Path(fake_driver["FAKE_HOLD"]).touch()
    device = server.machine(tmp_path, fake_driver)
    line = [
        sys.executable,
        "-m",
        "explorer",
        "run",
        DATA / "format1-tma_copy.bundle",
        "--device",
        device,
    ]
    with subprocess.Popen(
        line,
        cwd=ROOT,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        until(Path(fake_driver["FAKE_LOG"]).exists)
        assert len(far_processes(tmp_path)) == 2
        ssh = int((server.folder / "ssh.pid").read_text())
        os.kill(ssh if victim == "ssh" else run.pid, number)
        said = run.communicate(timeout=30)[1]
    assert (run.returncode, words in said, "Traceback" in said) == (status, True, False)
    assert_nothing_is_left(tmp_path)
    state = Path(f"/proc/{ssh}/cmdline")
    until(lambda: not state.exists() or not state.read_bytes(), 10)


def test_the_far_side_gives_up_on_a_silent_line(tmp_path):
    start = Path(far_start.__file__).read_text() + "SILENCE_SECONDS = 1\nmain('m', 10, 10)"
    with subprocess.Popen(
        [sys.executable, "-c", start],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        env={**os.environ, "TMPDIR": str(tmp_path)},
    ) as far:
        assert far.wait(20) == 0
    assert list(tmp_path.iterdir()) == []


def test_doctor_says_what_the_far_side_has_and_lacks(server, fake_driver, tmp_path_factory):
    def rows(settings, flags=""):
        done = command(
            "doctor", "--device", server.machine(tmp_path_factory.mktemp("m"), settings, flags)
        )
        return done.returncode, {line.split()[1]: line for line in done.stdout.splitlines()}

    status, found = rows(fake_driver | {"VK_DRIVER_FILES": "/nonexistent"})
    assert (status, found["cuda"][:2], found["vulkan"][:7]) == (0, "ok", "missing")
    assert "Fake GPU at far" in found["cuda"]
    status, found = rows({}, "-S")
    assert (status, found["numpy"][:7]) == (3, "missing")
    assert "-m pip install 'numpy>=2'" in found["numpy"]


def test_failures_to_start_are_explained(server, tmp_path):
    crashes = script(tmp_path / "crashes", "echo 'out of luck' >&2; exit 1")
    for device, words in {
        "ssh://stranger": "Permission denied.*no password can be typed",
        "ssh://far/no/such python": "cannot start /no/such python.*Name a Python",
        f"ssh://far{crashes}": "cannot run on far: out of luck",
        server.machine(tmp_path, flags="-S"): "far lacks NumPy",
    }.items():
        with pytest.raises(DeviceError, match=words):
            run_bundle(fake_bundle(), device)


def test_hosts():
    assert parse_host("ssh://me@box.example:2222/~/v/bin/python") == Host(
        "box.example", "me", 2222, "./v/bin/python"
    )
    assert parse_host("ssh://[::1]/") == Host("::1")


@pytest.mark.parametrize(
    "name", ["", "-v", "me@-v", "-l@box", "a b", "a;b", "$(a)", "box:0", "box:x", "me:word@box"]
)
def test_what_is_no_host_is_refused(name):
    with pytest.raises(UsageError, match="names no machine"):
        parse_host(f"ssh://{name}")


def test_the_wire_carries_plain_data():
    message = fake_bundle(), {"a": (float("inf"), None, True, b"\n")}
    assert wire.decode(wire.encode(message)) == message
    assert wire.decode(wire.encode(Agreement("x", Likeness.CLOSE))).verdict is Likeness.CLOSE
    values = np.array([[np.nan, -0.0]], "f2")
    back = wire.decode(wire.encode(Output("x", values))).values
    assert (back.dtype, back.shape, back.tobytes()) == (values.dtype, (1, 2), values.tobytes())


@pytest.mark.parametrize(
    "data",
    [
        pickle.dumps(1),
        b'{"class": "pathlib.Path", "fields": {}}',
        b'{"array": ["O", [1], {"bytes": [0, 8]}]}\n12345678',
        b'{"error": ["SystemExit", "", null, null]}',
    ],
)
def test_the_wire_carries_nothing_else(data):
    with pytest.raises(ValueError, match=r"plain data|decode"):
        wire.decode(data)


def test_the_code_that_is_sent_has_all_that_it_imports_and_no_higher_layer():
    archive = zipfile.ZipFile(io.BytesIO(client._code()))
    files = {
        name.removesuffix(".py").removesuffix("/__init__").replace("/", "."): name
        for name in archive.namelist()
    }
    wanted, seen = {"explorer.run.remote.far", "explorer.run.tasks"}, {"explorer"}
    while wanted:
        seen.add(module := wanted.pop())
        for node in ast.walk(ast.parse(archive.read(files[module]))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("explorer"):
                modules = {f"{node.module}.{alias.name}" for alias in node.names} & files.keys()
                wanted |= ({node.module} | modules) - seen
    assert "explorer.run.devices.cuda" in seen
    assert not {"explorer.engine", "explorer.analysis", "explorer.commands"} & files.keys()
