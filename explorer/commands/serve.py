"""The command `serve`: become `streamlit run app.py`."""

import json
import os
import socket
import sys
import tempfile
from argparse import Namespace

from explorer import limits
from explorer.commands import terminal
from explorer.commands.inputs.reading import build_of, read_file
from explorer.commands.lessons import check_folders
from explorer.commands.stepping import rule_files
from explorer.engine import inputs
from explorer.engine.builds import open_build
from explorer.engine.client import POOL
from explorer.errors import UsageError
from explorer.intake.logs.log import Log
from explorer.ir.toolchain import BUILT_IN
from explorer.server.hosting import RUNS_VARIABLE, hosting_at, is_loopback
from explorer.shipped import APP, SOURCE_VARIABLE, TOOLS_VARIABLE


def _check_address(host: str, port: int | None) -> None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port or 0), family=family).close()
    except OSError as error:
        address = f"{host}:{port}" if port else host
        raise UsageError(f"cannot listen on {address}: {error.strerror}") from None


def _name_of(host: str) -> str:
    """For the address that is printed."""
    if host in ("", "0.0.0.0", "::"):
        return socket.gethostname()
    return f"[{host}]" if ":" in host else host


def _starting_data(arguments: Namespace) -> bytes:
    found = inputs.opened(read_file(arguments.file), build_of(arguments))
    POOL.close()
    return found.data if isinstance(found, Log) else found.encode()


def do_serve(arguments: Namespace) -> int:
    _check_address(arguments.host, arguments.port)
    programs = [
        name if name == BUILT_IN else open_build(name).program for name in arguments.mlir_opt
    ]
    check_folders(arguments.lessons)
    lessons = list(map(os.path.abspath, arguments.lessons))
    given = {"mlir_opt": programs, "rules": rule_files(arguments), "lessons": lessons}
    os.environ[TOOLS_VARIABLE] = json.dumps(given)
    if arguments.runs:
        os.environ[RUNS_VARIABLE] = arguments.runs
    if arguments.memory:
        os.environ[limits.MEMORY_VARIABLE] = str(arguments.memory)
    hosting = hosting_at(arguments.host)
    if hosting.is_shared:
        runs = hosting.device_refusal or "every visitor can run kernels on your devices"
        login = "" if is_loopback(arguments.host) else "; the app has no login"
        terminal.say(f"note: {runs}{login}")
    settings = {
        "server.address": arguments.host,
        "server.port": arguments.port,
        "server.headless": arguments.no_browser or hosting.is_shared,
        "server.baseUrlPath": arguments.base_path,
        "server.showEmailPrompt": False,
        "server.fileWatcherType": "none",
        "server.maxUploadSize": limits.upload_megabytes(hosting.is_shared),
        "runner.postScriptGC": False,
        "browser.serverAddress": _name_of(arguments.host),
        "browser.gatherUsageStats": False,
        "client.toolbarMode": "viewer",
        "client.showErrorDetails": "none",
        "global.developmentMode": False,
        "theme.light.primaryColor": "#1668b0",
        "theme.dark.primaryColor": "#3d8fd9",
    }
    flags = [f"--{key}={value}" for key, value in settings.items() if value is not None]
    with tempfile.TemporaryFile() as copy:
        if arguments.file:  # a copy, since standard input can be read only once
            copy.write(_starting_data(arguments))
            copy.flush()
            os.set_inheritable(copy.fileno(), True)
            os.environ[SOURCE_VARIABLE] = str(copy.fileno())
        os.execv(sys.executable, [sys.executable, "-P", "-m", "explorer.ui", str(APP), *flags])
