"""The commands that compile and run."""

import argparse
import os
from typing import Any

from explorer.commands.flags import Add, add_allow_wrong, add_file, add_json, add_step
from explorer.commands.flags.stepping import add_pipeline
from explorer.compile.stages import ARCHES, TENSOR_MAPS
from explorer.errors import UsageError
from explorer.run.remote.hosts import HOSTS_VARIABLE, parse_host

COMMANDS = {
    "compile": ("kernels", "compile one step to PTX or SPIR-V; no GPU is needed"),
    "run": ("running", "run one step, or a bundle, on a device; time, compare or sweep it"),
    "doctor": ("doctor", "say what is installed, which devices there are, and what is missing"),
}
_EMITS = ("nvvm", "llvm-dialect", "llvm", "ptx", "sass", "spirv", "spvasm", "spv", "bundle")
_HOST = "ssh://[USER@]HOST[:PORT][/PYTHON]"


class _OfferHost(argparse.Action):
    """The app's server replaces this process, and keeps only its environment."""

    def __call__(self, _: Any, namespace: Any, device: Any, option: Any = None) -> None:
        try:
            parse_host(device)
        except UsageError as error:
            raise argparse.ArgumentError(self, error.message) from None
        namespace.device = [*namespace.device, device]
        os.environ[HOSTS_VARIABLE] = "\n".join(namespace.device)


def add_flags(add: Add) -> None:
    launching = "compile run"
    add_file(add, launching)
    add_pipeline(add, launching)
    add_step(add, launching)
    add_allow_wrong(add, launching)
    add_json(add, "run")
    add("compile", "--emit", required=True, choices=_EMITS, help="the stage to write")
    add("compile", "-o", "--output", metavar="OUT", help="default: standard output")
    add(launching, "--arch", choices=ARCHES, help="default: the oldest that has the kernel's ops")
    add(launching, "--tensor-maps", choices=TENSOR_MAPS, help="default: pointer")
    add(launching, "--kernel", metavar="NAME", help="default: the first")
    add(launching, "--grid", metavar="XxYxZ", help="blocks in the grid")
    add(launching, "--block", metavar="XxYxZ", help="threads in a block")
    add(launching, "--shared", metavar="BYTES", help="dynamic shared memory")
    add(launching, "--seed", metavar="N", help="for random inputs")
    argument_help = "a number, random, ramp, zeros (each may end in :SHAPE) or FILE.npy"
    add(launching, "--arg", action="append", default=[], metavar="NAME=DATA", help=argument_help)
    size_help = "a size that a `// size` comment names; the launch follows it"
    add(launching, "--size", action="append", default=[], metavar="NAME=N", help=size_help)
    add("run", "--device", default="auto", help=f"auto (the default), cuda, vulkan, cpu or {_HOST}")
    add("doctor", "--device", metavar="ssh://HOST", help="look at that machine instead")
    offer_help = "offer that machine under Run; may be repeated"
    add("serve", "--device", action=_OfferHost, default=[], metavar="ssh://HOST", help=offer_help)
    against_help = "run this as before, in turns with FILE as after, and compare them"
    add("run", "--against", metavar="STEP|BUNDLE|FILE", help=against_help)
    sweep_help = "run at several values of a named size; default: as its comment says"
    add("run", "--sweep", nargs="?", const="", metavar="NAME[=N,N,...]", help=sweep_help)
    add("run", "--csv", metavar="OUT", help="write every sample of time there, or to - instead")
    add("run", "--save", metavar="DIR", help="write each output there as NAME.npy")
