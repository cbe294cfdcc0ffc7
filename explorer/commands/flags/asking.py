"""The commands that answer a question about the IR."""

from explorer.commands.flags import Add, add_file, add_json, add_split
from explorer.commands.flags.stepping import add_pipeline

COMMANDS = {
    "lint": ("lint", "say what a driver would reject, and what would hang a GPU"),
    "check": ("check", "find the first step that changes what the program computes"),
}


def add_flags(add: Add) -> None:
    add_file(add, "lint check")
    add_pipeline(add, "check")
    add_split(add, "lint check")
    add_json(add, "lint check")
    add("lint", "--device", help="auto or vulkan: also check matrix shapes against the devices")
