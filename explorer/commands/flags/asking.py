"""The commands that answer a question about the IR."""

from explorer.commands.flags import Add, add_file, add_json, add_split
from explorer.commands.flags.stepping import add_pipeline

COMMANDS = {
    "lint": ("lint", "say what a driver would reject, and what would hang a GPU"),
    "why": ("why", "say why an op did not fold, and what would make it"),
    "history": ("history", "follow a value through the steps, or list the steps that match"),
    "check": ("check", "find the first step that changes what the program computes"),
}


def add_flags(add: Add) -> None:
    add_file(add, "lint why history check")
    where = {"metavar": "%VALUE|LINE[:COL]", "help": "a value's name, or a place in FILE"}
    add("why", "where", **where)
    add("history", "where", nargs="?", **where)
    add_pipeline(add, "why history check")
    add_split(add, "lint why history check")
    add_json(add, "lint why history check")
    add("history", "--op", default="", help="only steps on an op with this in its name")
    add("history", "--rule", default="", help="only steps whose rule has this in its name")
    add("history", "--function", default="", help="only steps in this function")
    add("lint", "--device", help="auto or vulkan: also check matrix shapes against the devices")
