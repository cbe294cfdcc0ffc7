"""The browser's code under Node: its unit tests, and the scripts that `assets` joins."""

import subprocess
from pathlib import Path

import pytest

from explorer.web.assets import STATIC, script
from tests.support import program

UNIT_TESTS = sorted(Path(__file__).parent.glob("*.test.mjs"))
ENTRIES = [
    *(f"{name}/{name}" for name in ("counters", "offline")),
    *(f"{name}/{name}" for name in ("hazards", "heat", "listing", "poll")),
    *("workbench/code", "workbench/port"),
]


def node(*words):
    done = subprocess.run([program("node"), *words], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("file", UNIT_TESTS, ids=lambda file: file.name)
def test_units(file):
    report = node("--test", "--test-reporter=tap", file)
    assert f"# pass {file.read_text().count(chr(10) + 'test(')}\n" in report


@pytest.mark.parametrize("entry", ENTRIES)
def test_joined_modules_import_nothing_and_share_no_name(entry, tmp_path):
    (joined := tmp_path / "joined.mjs").write_text(script(entry))
    assert "\nimport " not in script(entry)
    node("--check", joined)


def test_every_module_is_sent():
    sent = "".join(map(script, ENTRIES))
    heads = {path.name: path.read_text().partition("\n")[0] for path in STATIC.rglob("*.js")}
    assert len(heads) > 40
    assert [name for name, head in heads.items() if head not in sent] == []
