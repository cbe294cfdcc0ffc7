"""The commands that answer a question about the IR."""

from explorer.commands.flags import Add, add_file, add_json, add_split

COMMANDS = {
    "lint": ("lint", "say what a driver would reject, and what would hang a GPU"),
}


def add_flags(add: Add) -> None:
    add_file(add, "lint")
    add_split(add, "lint")
    add_json(add, "lint")
    add("lint", "--device", help="auto or vulkan: also check matrix shapes against the devices")
