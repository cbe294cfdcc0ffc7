"""An OpenSSH server of a test's own on 127.0.0.1, and bundles for the stand-in CUDA driver."""

import contextlib
import os
import shlex
import socket
import subprocess
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from explorer import Bundle
from tests.support import DATA, program

BLOCKED = ("explorer", "iree", "numba_cuda_mlir", "streamlit", "pandas", "graphviz", "pygraphviz")
BLOCKED += ("cachetools", "psutil")


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def fake_bundle(comment=""):
    """It has no expectation, as the stand-in computes nothing."""
    bundle = Bundle.from_bytes((DATA / "format1-tma_copy.bundle").read_bytes())
    launch = replace(bundle.launch, expectations=())
    return replace(bundle, code=bundle.code + comment.encode(), launch=launch)


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@dataclass
class Server:
    folder: Path
    port: int
    path: str
    """A PATH whose `ssh` has this server's keys, and knows it as `far`."""

    def machine(self, folder, settings=(), flags=""):
        """A device whose Python has these settings, a noisy login, and none of our packages."""
        (folder / "far").mkdir()
        (folder / "blocked").mkdir()
        for package in BLOCKED:
            (folder / "blocked" / f"{package}.py").write_text("raise ImportError")
        settings = {
            "VK_DRIVER_FILES": os.environ.get("VK_DRIVER_FILES", ""),
            **dict(settings),
            "TMPDIR": folder / "far",
            "PYTHONPATH": folder / "blocked",
        }
        words = shlex.join(f"{name}={value}" for name, value in settings.items() if value)
        noise = r"printf 'Welcome\n\377\376 12\nno newline'"
        python = script(
            folder / "python", f'{noise}\nexec env {words} {sys.executable} {flags} "$@"'
        )
        return f"ssh://far{python}"


def far_processes(folder):
    """Those that a `Server.machine` in this folder started."""
    return [
        process.pid
        for process in psutil.process_iter(["environ"])
        if (process.info["environ"] or {}).get("TMPDIR") == f"{folder}/far"
    ]


@contextlib.contextmanager
def ssh_server(folder):
    sshd, ssh = program("sshd", "/usr/sbin/sshd"), program("ssh")
    for key in ("host", "user", "stranger"):
        keygen = [program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", folder / key]
        subprocess.run(keygen, check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # as root, sshd wants this to drop its rights in
    (folder / "sshd_config").write_text(f"""
        ListenAddress 127.0.0.1:{port}
        HostKey {folder}/host
        AuthorizedKeysFile {folder}/user.pub
        PidFile none
        StrictModes no
        PermitUserRC no
        SetEnv HOME={folder}
    """)
    (folder / "known").write_text(f"far {(folder / 'host.pub').read_text()}")
    (folder / "config").write_text(f"""
        Host stranger
          IdentityFile {folder}/stranger
        Host * !stranger
          IdentityFile {folder}/user
        Host far stranger
          Port {port}
        Host *
          HostName 127.0.0.1
          HostKeyAlias far
          UserKnownHostsFile {folder}/known
          IdentitiesOnly yes
          IdentityAgent none
    """)
    (folder / "bin").mkdir()
    script(folder / "bin" / "ssh", f'echo $$ >{folder}/ssh.pid\nexec {ssh} -F {folder}/config "$@"')
    command = [sshd, "-D", "-f", folder / "sshd_config", "-E", folder / "sshd.log"]
    with subprocess.Popen(command) as server:
        try:
            log = folder / "sshd.log"
            until(lambda: log.exists() and "listening" in log.read_text())
            yield Server(folder, port, f"{folder}/bin:{os.environ['PATH']}")
        finally:
            server.terminate()
