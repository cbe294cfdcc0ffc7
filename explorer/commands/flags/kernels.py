"""The commands that compile and run."""

from explorer.commands.flags import Add, add_file, add_json, add_step
from explorer.commands.flags.stepping import add_pipeline
from explorer.compile.stages import ARCHES, TENSOR_MAPS

COMMANDS = {
    "compile": ("kernels", "compile one step to PTX or SPIR-V; no GPU is needed"),
    "run": ("kernels", "run one step, or a bundle, on a device and time it"),
    "doctor": ("doctor", "say what is installed, which devices there are, and what is missing"),
}
_EMITS = ("nvvm", "llvm-dialect", "llvm", "ptx", "spirv", "spvasm", "spv", "bundle")


def add_flags(add: Add) -> None:
    launching = "compile run"
    add_file(add, launching)
    add_pipeline(add, launching)
    add_step(add, launching)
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
    add("run", "--device", default="auto", help="auto, cuda or vulkan (default: %(default)s)")
    add("run", "--save", metavar="DIR", help="write each output there as NAME.npy")
