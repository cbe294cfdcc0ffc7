"""The `ir-explorer` command: its arguments, and the one place where errors become exit statuses."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence

from explorer.commands.terminal import report
from explorer.compile.stages import ARCHES, TENSOR_MAPS
from explorer.errors import ExplorerError
from explorer.passes import CATALOGUE, DEFAULT_PIPELINE

_COMMANDS = {
    "serve": ("serve", "open the app in a browser (the default command)"),
    "opt": ("stepping", "run the passes and print the result, as mlir-opt does"),
    "trace": ("stepping", "print every step, with its rule and its diff"),
    "graph": ("stepping", "draw one step as SVG or DOT"),
    "lint": ("lint", "say what a driver would reject, and what would hang a GPU"),
    "compile": ("kernels", "compile one step to PTX or SPIR-V; no GPU is needed"),
    "run": ("kernels", "run one step, or a bundle, on a device and time it"),
    "doctor": ("doctor", "say what is installed, which devices there are, and what is missing"),
}
_EMITS = ("nvvm", "llvm-dialect", "llvm", "ptx", "spirv", "spvasm", "spv", "bundle")


def _port(text: str) -> int:
    if not (text.isdecimal() and 0 < int(text) < 2**16):
        raise argparse.ArgumentTypeError(f"'{text}' is not a port from 1 to 65535")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="ir-explorer", description="See what MLIR does to GPU code, one rewrite at a time."
    )
    top.add_argument("--version", action="store_true", help="print the version")
    subparsers = top.add_subparsers(dest="command", metavar="COMMAND")
    passes = "passes:\n" + "\n".join(
        f"  {p.name}\n      {p.explanation}" for p in CATALOGUE.values()
    )
    parsers = {
        name: subparsers.add_parser(
            name,
            help=words,
            description=words,
            epilog=passes if name in ("opt", "trace") else None,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        for name, (_, words) in _COMMANDS.items()
    }

    def add(commands: str, *flags: str, **settings: object) -> None:
        for command in commands.split():
            parsers[command].add_argument(*flags, **settings)  # pyright: ignore[reportArgumentType]

    add("serve", "file", metavar="FILE", nargs="?", help="open this instead of a sample")
    add("serve", "--host", default="127.0.0.1", help="address to listen on (default: %(default)s)")
    add("serve", "--port", type=_port, help="default: 8501, or the next free one")
    add("serve", "--no-browser", action="store_true", help="only print the address")
    on_ir = "opt trace graph compile run"
    add(f"{on_ir} lint", "file", metavar="FILE", help="MLIR text, or - for standard input")
    add(on_ir, "-p", "--pipeline", default=DEFAULT_PIPELINE, help="default: %(default)s")
    add(
        "opt trace lint",
        "--split-input-file",
        action="store_true",
        help="split at `// -----` lines",
    )
    add("trace lint run", "--json", action="store_true", help="print JSON, one object a line")
    add("opt", "--upstream", action="store_true", help="print only what upstream MLIR reads")
    add("lint", "--device", help="auto or vulkan: also check matrix shapes against the devices")
    add("graph compile run", "--step", type=int, metavar="N", help="0 is the input; default: last")
    add("graph", "--view", choices=("dataflow", "control"), default="dataflow")
    add("graph", "-o", "--output", required=True, metavar="OUT", help="a .svg or .dot file")
    add("compile", "--emit", required=True, choices=_EMITS, help="the stage to write")
    add("opt compile", "-o", "--output", metavar="OUT", help="default: standard output")
    launching = "compile run"
    add(launching, "--arch", choices=ARCHES, help="default: the oldest that has the kernel's ops")
    add(launching, "--tensor-maps", choices=TENSOR_MAPS, help="default: pointer")
    add(launching, "--kernel", metavar="NAME", help="default: the first")
    add(launching, "--grid", metavar="XxYxZ", help="blocks in the grid")
    add(launching, "--block", metavar="XxYxZ", help="threads in a block")
    add(launching, "--shared", metavar="BYTES", help="dynamic shared memory")
    add(launching, "--seed", metavar="N", help="for random inputs")
    argument_help = "a number, random, ramp, zeros (each may end in :SHAPE) or FILE.npy"
    add(launching, "--arg", action="append", default=[], metavar="NAME=DATA", help=argument_help)
    add("run", "--device", default="auto", help="auto, cuda or vulkan (default: %(default)s)")
    add("run", "--save", metavar="DIR", help="write each output there as NAME.npy")
    return top


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    first = words[0] if words else "--"
    # A word that is no command is a file to serve, unless it can only be a mistyped command.
    is_file = not first.isalpha() or os.path.exists(first)
    if first not in (*_COMMANDS, "-h", "--help", "--version") and is_file:
        words.insert(0, "serve")
    arguments = _parser().parse_args(words)
    if arguments.version:
        arguments.command = "version"
    module = "doctor" if arguments.version else _COMMANDS[arguments.command][0]
    try:
        commands = importlib.import_module(f"explorer.commands.{module}")
        status = getattr(commands, f"do_{arguments.command}")(arguments)
        sys.stdout.flush()
    except ExplorerError as error:
        return report(error, arguments)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    return status
