"""The app, and the commands that run passes."""

import argparse
import re
from typing import Any

from explorer.commands.flags import Add, add_allow_wrong, add_file, add_json, add_split, add_step
from explorer.passes import DEFAULT_PIPELINE

COMMANDS = {
    "serve": ("serve", "open the app in a browser (the default command)"),
    "opt": ("stepping", "run the passes and print the result, as mlir-opt does"),
    "trace": ("stepping", "print every step, with its rule and its diff"),
    "graph": ("stepping", "draw one step as SVG or DOT"),
    "compare": ("comparing", "show where two pipelines, or two engines, part on one input"),
    "export": ("exporting", "write a reduced test, or an HTML file that steps offline"),
}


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


class _ChooseRuns(argparse.Action):
    def __call__(self, _: Any, namespace: Any, values: Any, option: Any = None) -> None:
        if namespace.runs not in (None, self.const):
            raise argparse.ArgumentError(self, "give --allow-run or --no-run, not both")
        namespace.runs = self.const


def add_pipeline(add: Add, commands: str) -> None:
    """What `commands.stepping.traced` reads."""
    add(commands, "-p", "--pipeline", default=DEFAULT_PIPELINE, help="default: %(default)s")
    add_toolchain(add, commands)


def add_toolchain(add: Add, commands: str) -> None:
    many = {"action": "append", "default": []}
    add(commands, "--mlir-opt", **many, metavar="PATH", help="another build of MLIR as the engine")
    add(commands, "--rules", **many, metavar="FILE.py", help="your own rules, in Python")


def add_flags(add: Add) -> None:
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
    add_toolchain(add, "serve")
    add_file(add, "opt trace graph compare export")
    add_pipeline(add, "opt trace graph export")
    add_split(add, "opt trace")
    add_json(add, "trace compare")
    add_step(add, "opt graph")
    add_allow_wrong(add, "opt")
    add("trace", "--no-check", action="store_true", help="do not look for wrong steps")
    add("opt", "--upstream", action="store_true", help="print only what upstream MLIR reads")
    add("opt export", "-o", "--output", metavar="OUT", help="default: standard output")
    add("graph", "--view", choices=("dataflow", "control"), default="dataflow")
    add("graph", "-o", "--output", required=True, metavar="OUT", help="a .svg or .dot file")
    add("compare", "-p", "--pipeline", action="append", help="give two to compare them")
    add_toolchain(add, "compare")
    add("export", "--to", required=True, choices=("filecheck", "html"), help="the kind of file")
    chosen = "the step to test, or to open on; by default the fault, if there is one"
    add("export", "--step", type=int, metavar="N", help=chosen)
