"""Rules about the code as a whole."""

import importlib.metadata
import itertools
import re
import shlex
import sys
import tomllib

import pytest

import explorer
from explorer.installing import RELEASES, install_line
from explorer.shipped import TOPICS
from tests.support import ROOT, SAMPLES, command, traced


def importers(package):
    pattern = re.compile(
        rf"""^\s*(from|import) {package}\b|import_module\("{package}""", re.MULTILINE
    )
    sources = [ROOT / "app.py", *(ROOT / "explorer").rglob("*.py")]
    return {str(path.relative_to(ROOT)) for path in sources if pattern.search(path.read_text())}


def test_streamlits_private_parts_are_touched_in_one_place():
    private = importers(r"streamlit(\.(?!delta_generator)\w+| import \w+)")
    assert private == {"explorer/server/internals.py"}


def test_nvidias_mlir_is_touched_in_one_place():
    """By `engine/builtin/wheels.py`, which takes its name from `Wheel`."""
    assert importers("numba_cuda_mlir") == set()


def test_the_public_names_exist_and_are_documented():
    manual = (ROOT / "docs" / "library.md").read_text()
    for name in explorer.__all__:
        assert getattr(explorer, name).__name__ == name
        assert f"`{name}" in manual


def test_the_librarys_example_runs(capsys, monkeypatch):
    monkeypatch.chdir(ROOT)
    exec(
        re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "library.md").read_text(), re.DOTALL)[
            0
        ],
        {},
    )
    assert "arith.muli: 32 * 64 -> 2048" in capsys.readouterr().out


def test_the_walk_in_the_docs_is_what_the_commands_print():
    walk = "".join(
        re.findall(r"```sh\n(\$.*?)```", (ROOT / "docs/checking.md").read_text(), re.DOTALL)
    )
    steps = walk.split("$ ir-explorer ")[1:]
    assert len(steps) == 5
    for step in steps:
        line, *shown = step.splitlines()
        printed = command(*shlex.split(line.partition(" | ")[0])).stdout
        assert [line for line in shown if line not in printed] == []


PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def declared(*extras):
    lines = PROJECT["dependencies"] + [
        line for extra in extras for line in PROJECT["optional-dependencies"][extra]
    ]
    return dict(re.match(r"([\w-]+)([^;]*)", line).groups() for line in lines)


@pytest.mark.parametrize(("folder", "extras"), [("explorer", ()), ("tests", ("dev",))])
def test_every_package_that_is_imported_is_declared(folder, extras):
    text = "\n".join(path.read_text() for path in (ROOT / folder).rglob("*.py"))
    found = re.findall(
        r'(?m)(?:^ *from (?=\S+ import)|^ *import |import_module\(")([a-z_]\w+)', text
    )
    others = set(found) - {*sys.stdlib_module_names, "explorer", "tests", "benchmarks"}
    homes = importlib.metadata.packages_distributions() | {"cuda": ["cuda-bindings"]}
    names = {name.replace("_", "-") for module in others for name in homes[module]}
    assert {"numpy"} < names <= declared(*extras).keys()


def test_install_lines_name_what_the_project_declares():
    assert RELEASES.items() <= declared("sass").items()
    assert shlex.split(install_line("numpy")) == [
        sys.executable,
        "-m",
        "pip",
        "install",
        "numpy>=2",
    ]
    files = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("explorer/**/*.py")]
    lines = [
        line for file in files for line in re.findall(r"pip install ([^`\n]*)", file.read_text())
    ]
    assert lines
    for word in (word for line in lines for word in shlex.split(line)):
        assert word in (".", ".[sass]", *map("".join, declared("sass").items()))


def test_samples_come_by_topic_each_with_a_sentence_on_what_to_watch():
    topics = [topic for topic, _ in itertools.groupby(each.topic for each in SAMPLES.values())]
    assert topics == list(TOPICS)
    assert len(SAMPLES) == len(list((ROOT / "samples").glob("*.mlir")))
    assert [each.name for each in SAMPLES.values() if not each.watch.endswith(".")] == []


def test_the_first_sample_opens_on_a_static_box_and_then_folds_a_matrix_op():
    first = next(iter(SAMPLES.values()))
    steps = traced(first.source, first.pipeline).steps
    assert [step.rule for step in steps[:2]] == ["static-box", "matrix-times-one"]
