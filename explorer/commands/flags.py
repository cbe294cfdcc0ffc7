"""The commands and their flags. This imports nothing that is slow to load."""

import argparse
import os
import re
from collections.abc import Callable
from typing import Any

from explorer.commands import terminal
from explorer.compile.stages import TENSOR_MAPS
from explorer.errors import UsageError
from explorer.hardware.arches import ARCHES
from explorer.passes import CATALOGUE, DEFAULT_PIPELINE, NAMED_PIPELINES, USUAL_TOPIC
from explorer.run.remote.hosts import HOSTS_VARIABLE, parse_host

COMMANDS = {
    "serve": ("serve", "open the app in a browser (the default command)"),
    "opt": ("stepping", "run the passes and print the result, as mlir-opt does"),
    "trace": ("stepping", "print every step, with its rule and its diff"),
    "log": ("inputs.log", "list the dumps of a --mlir-print-ir-after-all log, or print one"),
    "graph": ("stepping", "draw one step as SVG or DOT"),
    "compare": ("comparing", "show where two pipelines, or two engines, part on one input"),
    "export": ("exporting", "write a reduced test, or an HTML file that steps offline"),
    "lint": ("lint", "say what a driver would reject, and what would hang a GPU"),
    "why": ("why", "say why an op did not fold, and what would make it"),
    "history": ("history", "follow a value through the steps, or list the steps that match"),
    "check": ("check", "find the first step that changes what the program computes"),
    "hunt": ("hunting", "try many small functions, and write a test for each fault in the passes"),
    "compile": ("kernels", "compile one step to PTX or SPIR-V; no GPU is needed"),
    "run": ("running", "run a step, PTX or a bundle on a device; time, compare or sweep it"),
    "passes": ("doctor", "list the passes and pipelines, or show one with its options"),
    "doctor": ("doctor", "say what is installed, which devices there are, and what is missing"),
    "lessons": ("teaching", "list lessons, and say where their text and the engine disagree"),
}
"""The module that has each one's `do_COMMAND`, and its help."""
_EMITS = ("nvvm", "llvm-dialect", "llvm", "ptx", "sass", "spirv", "spvasm", "spv", "bundle")
_HOST = "ssh://[USER@]HOST[:PORT][/PYTHON]"


class Default(str):
    """A flag's value when the user gave none."""


def _port(text: str) -> int:
    if not (text.isdecimal() and 0 < int(text) < 2**16):
        raise argparse.ArgumentTypeError(f"'{text}' is not a port from 1 to 65535")
    return int(text)


def _path(text: str) -> str:
    if not re.fullmatch(r"([\w~-][\w.~-]*+/?)*", text.strip("/"), re.ASCII):
        raise argparse.ArgumentTypeError(f"'{text}' is not a path such as /ir")
    return text.strip("/")


def _gibibytes(text: str) -> float:
    if not (re.fullmatch(r"\d*\.?\d+", text, re.ASCII) and float(text) >= 0.5):
        raise argparse.ArgumentTypeError(f"'{text}' is not a number of GiB from 0.5 up")
    return float(text)


def _positive(text: str) -> float:
    if not (re.fullmatch(r"\d*\.?\d+", text, re.ASCII) and float(text) > 0):
        raise argparse.ArgumentTypeError(f"'{text}' is not a number above 0")
    return float(text)


def _count(text: str) -> int:
    if not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


class _ChooseRuns(argparse.Action):
    def __call__(self, _: Any, namespace: Any, values: Any, option: Any = None) -> None:
        if namespace.runs not in (None, self.const):
            raise argparse.ArgumentError(self, "give --allow-run or --no-run, not both")
        namespace.runs = self.const


class _OfferHost(argparse.Action):
    """The app's server replaces this process, and keeps only its environment."""

    def __call__(self, _: Any, namespace: Any, device: Any, option: Any = None) -> None:
        try:
            parse_host(device)
        except UsageError as error:
            raise argparse.ArgumentError(self, error.message) from None
        namespace.device = [*namespace.device, device]
        os.environ[HOSTS_VARIABLE] = "\n".join(namespace.device)


class _Parser(argparse.ArgumentParser):
    def print_help(self, file: Any = None) -> None:
        terminal.write(None, self.format_help())


def parsed(words: list[str]) -> argparse.Namespace:
    """Before Python 3.13, argparse gives up an optional positional at the first flag."""
    top = parser()
    arguments, rest = top.parse_known_args(words)
    is_open = getattr(arguments, "where", "") is None
    if is_open and len(rest) == 1 and not rest[0].startswith("-"):
        arguments.where = rest.pop()
    if rest:
        top.error(f"unrecognized arguments: {' '.join(rest)}")
    return arguments


def parser() -> argparse.ArgumentParser:
    top = _Parser(
        prog="ir-explorer", description="See what MLIR does to GPU code, one rewrite at a time."
    )
    top.add_argument("--version", action="store_true", help="print the version")
    subparsers = top.add_subparsers(dest="command", metavar="COMMAND")
    common = [info for info in CATALOGUE.values() if info.topic == USUAL_TOPIC and info.explanation]
    passes = "\n".join(
        [
            "passes:",
            *(f"  {info.name}\n      {info.explanation}" for info in common),
            *(f"  {name}\n      {each.explanation}" for name, each in NAMED_PIPELINES.items()),
            f"`ir-explorer passes` lists all {len(CATALOGUE)}.",
        ]
    )
    parsers = {
        name: subparsers.add_parser(
            name,
            help=words,
            description=words,
            epilog=passes if name in ("opt", "trace") else None,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        for name, (_, words) in COMMANDS.items()
    }

    def add(commands: str, *flags: str, **settings: Any) -> None:
        for command in commands.split():
            parsers[command].add_argument(*flags, **settings)

    _add_flags(add)
    return top


def _add_flags(add: Callable[..., None]) -> None:
    """Each goes to the commands that are listed first, and in this order into their help."""
    launching, many = "compile run", {"action": "append", "default": []}
    stepping = "opt trace graph export why history check"
    tracing = f"{stepping} {launching}"
    as_json = {"action": "store_true", "help": "print JSON, one object a line"}

    words = "MLIR as text or bytecode, SPIR-V, or a log; - for standard input"
    add(f"{stepping} compare lint", "file", metavar="FILE", help=words)
    add(launching, "file", metavar="FILE", help=f"PTX, {words}")
    add("log", "file", metavar="FILE", help="a log, or a folder of --mlir-print-ir-tree-dir")
    add("log", "--dump", type=int, metavar="N", help="print this one as it stands; -1 is the last")
    words = "with --dump: with the ops that it needs to load, as `why` and `lint` read it"
    add("log", "--source", action="store_true", help=words)
    add("log", "--all", action="store_true", help="also list those that change nothing")
    add("log", "--json", **as_json)
    words = "of a log, take this one; no pass runs on it unless -p says so"
    add(f"{tracing} compare lint", "--dump", type=int, metavar="N", help=words)
    words = "with --dump: start from what its pass was given, and run that pass"
    add(f"{tracing} compare lint", "--replay", action="store_true", help=words)
    where = {"metavar": "%VALUE|LINE[:COL]", "help": "a value's name, or a place in FILE"}
    add("why", "where", **where)
    add("history", "where", nargs="?", **where)
    add("serve", "file", metavar="FILE", nargs="?", help="open this instead of a sample")
    add("serve", "--host", default="127.0.0.1", help="address to listen on (default: %(default)s)")
    add("serve", "--port", type=_port, help="default: 8501, or the next free one")
    add("serve", "--no-browser", action="store_true", help="only print the address")
    runs = {"dest": "runs", "action": _ChooseRuns, "nargs": 0}
    allow = "let visitors from other machines run kernels on real devices"
    add("serve", "--allow-run", const="allow", help=allow, **runs)
    deny = "switch those runs off on loopback too, as behind a proxy"
    add("serve", "--no-run", const="deny", help=deny, **runs)
    add("serve", "--base-path", type=_path, metavar="PATH", help="serve under /PATH, for a proxy")
    memory = "for all workers together; default: half of the machine's"
    add("serve", "--memory", type=_gibibytes, metavar="GIB", help=memory)
    add("passes", "word", nargs="?", default="", metavar="NAME|WORD", help="one pass, or a filter")
    add("compare passes", "--json", **as_json)
    add("compare", "-p", "--pipeline", action="append", help="give two to compare them")
    default = {"default": Default(DEFAULT_PIPELINE), "help": "default: %(default)s"}
    add(f"{tracing} hunt", "-p", "--pipeline", **default)
    tooled = f"{tracing} serve compare hunt"
    add(
        f"{tooled} passes",
        "--mlir-opt",
        **many,
        metavar="PATH",
        help="another build of MLIR as the engine",
    )
    add(tooled, "--rules", **many, metavar="FILE.py", help="your own rules, in Python")
    offer = "offer that machine under Run; may be repeated"
    add("serve", "--device", action=_OfferHost, default=[], metavar="ssh://HOST", help=offer)
    words = "a folder of your own lessons"
    add("serve", "--lessons", **many, metavar="DIR", help=words)
    add("lessons", "folders", nargs="*", metavar="DIR", help=f"{words}; default: the shipped ones")
    words = "your own rules, for lessons whose pipeline has user-rules"
    add("lessons", "--rules", **many, metavar="FILE.py", help=words)

    by_case = "trace lint why history check"
    words = "split at `// -----` lines"
    add(f"opt {by_case}", "--split-input-file", action="store_true", help=words)
    words = "0 is the input; default: last"
    add(f"opt graph {launching}", "--step", type=int, metavar="N", help=words)
    words = "give MLIR's own result, even if a step or a lowering changes what it computes"
    add(f"opt {launching}", "--allow-wrong", action="store_true", help=words)
    add(f"{by_case} run lessons hunt", "--json", **as_json)
    add("compile", "--emit", required=True, choices=_EMITS, help="the stage to write")
    add("trace", "--no-check", action="store_true", help="do not look for wrong steps")
    add("check", "--strict", action="store_true", help="also fail if a step is unchecked")
    add("opt", "--upstream", action="store_true", help="print only what upstream MLIR reads")
    add("opt export compile", "-o", "--output", metavar="OUT", help="default: standard output")
    add("graph", "--view", choices=("dataflow", "control"), default="dataflow")
    add("graph", "-o", "--output", required=True, metavar="OUT", help="a .svg or .dot file")
    add("export", "--to", required=True, choices=("filecheck", "html"), help="the kind of file")
    chosen = "the step to test, or to open on; by default the fault, if there is one"
    add("export", "--step", type=int, metavar="N", help=chosen)
    add(
        "hunt",
        "file",
        metavar="FILE",
        nargs="?",
        help="mutate its functions; default: make new ones",
    )
    add("hunt", "--dialect", **many, metavar="D", help="write this one's ops; default: all")
    add("hunt", "--seconds", type=_positive, metavar="N", help="how long to search; default: 60")
    add("hunt", "--cases", type=_count, metavar="N", help="stop after this many functions")
    add("hunt", "--seed", type=int, default=0, metavar="N", help="default: %(default)s")
    folder = {"dest": "folder", "default": "findings", "metavar": "DIR"}
    add("hunt", "-o", "--output", **folder, help="for the tests; default: %(default)s")
    add("history", "--op", default="", help="only steps on an op with this in its name")
    add("history", "--rule", default="", help="only steps whose rule has this in its name")
    add("history", "--function", default="", help="only steps in this function")
    add("lint", "--device", help="auto or vulkan: also check matrix shapes against the devices")

    add(launching, "--arch", choices=ARCHES, help="default: the oldest that has the kernel's ops")
    add(launching, "--tensor-maps", choices=TENSOR_MAPS, help="default: pointer")
    add(launching, "--kernel", metavar="NAME", help="default: the first")
    add(launching, "--grid", metavar="XxYxZ", help="blocks in the grid")
    add(launching, "--block", metavar="XxYxZ", help="threads in a block")
    add(launching, "--cluster", metavar="XxYxZ", help="blocks in a cluster")
    add(launching, "--shared", metavar="BYTES", help="dynamic shared memory")
    add(launching, "--seed", metavar="N", help="for random inputs")
    argument_help = "a number, random, ramp, zeros (each may end in :SHAPE) or FILE.npy"
    add(launching, "--arg", **many, metavar="NAME=DATA", help=argument_help)
    size_help = "a size that a `// size` comment names; the launch follows it"
    add(launching, "--size", **many, metavar="NAME=N", help=size_help)
    add("run", "--device", default="auto", help=f"auto (the default), cuda, vulkan, cpu or {_HOST}")
    add("doctor", "--device", metavar="ssh://HOST", help="look at that machine instead")
    against_help = "run this as before, in turns with FILE as after, and compare them"
    add("run", "--against", metavar="STEP|BUNDLE|FILE", help=against_help)
    counters_help = "print the lines with the most instructions, bank conflicts and sectors"
    add("run", "--counters", action="store_true", help=counters_help)
    sweep_help = "run at several values of a named size; default: as its comment says"
    add("run", "--sweep", nargs="?", const="", metavar="NAME[=N,N,...]", help=sweep_help)
    add("run", "--csv", metavar="OUT", help="write every sample of time there, or to - instead")
    add("run", "--save", metavar="DIR", help="write each output there as NAME.npy")
