"""Run the `// RUN:` lines of an IR file, as LLVM's lit would.

A line is a pipeline, and each of its commands must succeed. `ir-explorer` runs in this process.

| Word | Means |
| --- | --- |
| `%s`, `%S`, `%t` | The file, its folder, and a temporary file |
| `%(line+3)` | The number of the third line below |
| `not COMMAND` | It must refuse: status 1 or 2. A crash is no refusal. |
| `2>&1`, `> FILE` | As in a shell |
| `\\` at the end | The next RUN line goes on with this one |
"""

import itertools
import re
import shlex
import subprocess
import tempfile
from pathlib import Path

from tests.support import command, program

FOLDER = Path(__file__).parent
_REFUSALS = (1, 2)


class RunLineError(AssertionError):
    pass


def run_lines(text):
    lines = [
        re.sub(r"%\(line\+(\d+)\)", lambda ahead, at=number: str(at + int(ahead[1])), run[1])
        for number, line in enumerate(text.splitlines(), 1)
        if (run := re.match(r"\s*// RUN:(.*)", line))
    ]
    return [line.strip() for line in "\n".join(lines).replace("\\\n", "").splitlines()]


def run_file(path):
    lines = run_lines(path.read_text())
    if not any("FileCheck" in line for line in lines):
        raise RunLineError("no RUN line calls FileCheck, so this file checks nothing")
    with tempfile.TemporaryDirectory() as folder:
        names = {"%s": path, "%S": path.parent, "%t": Path(folder, path.name)}
        for line in lines:
            _run_pipeline(re.sub(r"%[sSt]\b", lambda name: shlex.quote(str(names[name[0]])), line))


def _run_pipeline(line):
    text = ""
    for is_pipe, words in itertools.groupby(shlex.split(line), "|".__eq__):
        if not is_pipe:
            text = _run_command(list(words), text, line)


def _run_command(words, text, line):
    must_refuse, is_merged = words[0] == "not", "2>&1" in words
    words, target = [word for word in words[must_refuse:] if word != "2>&1"], None
    if words[-2:-1] == [">"]:
        *words, _, target = words
    name, *arguments = words
    if name == "ir-explorer":
        done = command(*arguments, text=text)
    else:
        found = program("FileCheck-22", name) if name == "FileCheck" else program(name)
        done = subprocess.run([found, *arguments], input=text, capture_output=True, text=True)
    if done.returncode not in (_REFUSALS if must_refuse else (0,)):
        status = f"`{name}` ended with status {done.returncode}"
        raise RunLineError(f"RUN: {line}\n{status}\n{done.stdout}{done.stderr}")
    output = done.stdout + done.stderr * is_merged
    if target:
        Path(target).write_text(output)
    return "" if target else output
