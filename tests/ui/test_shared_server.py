"""The real server as a class meets it, through the benchmark's visitor."""

import asyncio
import json
import os
import sys
import urllib.request

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from benchmarks.browser import served
from benchmarks.classroom import exercise, hang
from benchmarks.classroom_visitor import visiting
from explorer.server import tools
from explorer.server.hosting import RUNS_VARIABLE
from tests.support import ROOT

GUARD = """
import sys

def guard(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname"):
        if "127.0.0.1" not in str(arguments):
            print(event, arguments, file=open({log!r}, "a"), flush=True)
            raise OSError("no other machine may be asked")

sys.addaudithook(guard)
"""
RULES = """
from explorer.rules import Rule

class Broken(Rule):
    name, equation, ops = "broken", "x -> x", ("nvgpu.mma.sync",)

    def apply(self, op, changes):
        raise ValueError(f"a slip in {__file__}")
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private")
    (folder / "sitecustomize.py").write_text(GUARD.format(log=str(folder / "asked")))
    (folder / "rules.py").write_text(RULES)
    return folder


@pytest.fixture(scope="module")
def server(folder):
    flags = "--no-run", "--base-path", "/ir", "--rules", folder / "rules.py"
    env = {**os.environ, "PYTHONPATH": f"{folder}{os.pathsep}{ROOT}"}
    with served((sys.executable, "-m", "explorer", *flags, "--port"), env=env) as (address, _):
        yield f"{address}/ir"


def test_a_hang_holds_up_no_other_visitor(server):
    async def visit():
        async with visiting(server) as pest, visiting(server) as student:
            for visitor in (pest, student):
                await visitor.until(lambda visitor=visitor: visitor.stepper)
            hung = await pest.paste(hang(1))
            source, value = exercise(1)
            stepper = await student.paste(source)
            await student.until(lambda: stepper.is_finished and stepper.graph)
            assert f"arith.constant {value} : i32" in stepper.result()
            assert not hung.is_finished

    asyncio.run(visit())


def test_the_run_tab_says_why_and_no_path_is_shown(server, folder):
    async def visit(tab, words):
        async with visiting(server, f"sample=mma_sync&tab={tab}&step=999") as visitor:
            error = await visitor.until(lambda: visitor.stepper and visitor.stepper.error)
            await visitor.until(lambda: words in visitor.text)
            return error + visitor.text

    text = asyncio.run(visit("Run", "--no-run")) + asyncio.run(visit("Export+a+test", "--rules"))
    assert "Runs on real devices are off, as this server was started with --no-run" in text
    assert "a slip in rules.py" in text and "--rules rules.py" in text
    assert str(folder) not in text and str(ROOT) not in text


def test_a_foreign_origin_is_refused_without_asking_another_machine(server, folder):
    url = f"{server.replace('http', 'ws')}/_stcore/stream"
    with pytest.raises(InvalidStatus):
        connect(url, origin="http://elsewhere.invalid", proxy=None, open_timeout=60)
    assert not (folder / "asked").exists()


def test_nor_does_plain_streamlit_ask_before_its_first_visitor(tmp_path):
    """A script of its own shows that the stand-in for the network would notice."""
    (tmp_path / "sitecustomize.py").write_text(GUARD.format(log=str(tmp_path / "asked")))
    (tmp_path / "other.py").write_text("")
    env = {**os.environ, "PYTHONPATH": f"{tmp_path}{os.pathsep}{ROOT}"}

    async def visit(address):
        async with visiting(address) as student:
            await student.until(lambda: student.stepper)

    for script, asks in ((ROOT / "app.py", False), (tmp_path / "other.py", True)):
        flags = "--server.headless=true", "--server.address=127.0.0.1", "--server.port"
        line = sys.executable, "-m", "streamlit", "run", script, *flags
        with served(line, env=env, cwd=tmp_path) as (address, _):
            url = f"{address.replace('http', 'ws')}/_stcore/stream"
            with pytest.raises(InvalidStatus):
                connect(url, origin="http://elsewhere.invalid", proxy=None, open_timeout=60)
            assert (tmp_path / "asked").exists() == asks
            with urllib.request.urlopen(f"{address}/_stcore/host-config") as settings:
                assert json.load(settings)["blockErrorDialogs"] != asks
            if not asks:
                asyncio.run(visit(address))


def test_only_a_shared_server_hides_folders(monkeypatch):
    monkeypatch.setattr(tools, "rule_files", lambda: ("/srv/course/rules.py",))
    monkeypatch.setattr(tools, "engines", dict)
    line = "--rules /srv/course/rules.py /var/srv/course/a"
    monkeypatch.setenv(RUNS_VARIABLE, "deny")
    assert tools.public(line) == "--rules rules.py /var/srv/course/a"
    monkeypatch.delenv(RUNS_VARIABLE)
    monkeypatch.setattr("streamlit.get_option", lambda _: "127.0.0.1")
    assert tools.public(line) == line
