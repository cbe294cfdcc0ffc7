"""The name of another machine: `ssh://[USER@]HOST[:PORT][/PYTHON]`."""

import re
from dataclasses import dataclass

from explorer.errors import UsageError

HOSTS_VARIABLE = "IR_EXPLORER_HOSTS"
"""Carries the hosts on the app's command line to its server, one a line."""

# No part may start with `-`, or hold what a shell reads: ssh puts them into a ProxyCommand.
_NAME = re.compile(
    r"ssh://(?:(?P<user>\w[\w.@-]*)@)?(?:(?P<name>\w[\w.-]*)|\[(?P<ipv6>[\da-fA-F:.]+)\])"
    r"(?::(?P<port>\d{1,5}))?(?P<python>/[^\x00-\x1f]*)?",
    re.ASCII,
)


@dataclass(frozen=True)
class Host:
    name: str
    user: str | None = None
    port: int | None = None
    python: str = "python3"


def is_remote(device: str) -> bool:
    return device.startswith("ssh://")


def parse_host(device: str) -> Host:
    match = _NAME.fullmatch(device)
    if match is None or not 0 < int(match["port"] or 22) < 2**16:
        raise UsageError(
            f"'{device[:80]}' names no machine; write ssh://[USER@]HOST[:PORT][/PATH/TO/PYTHON]"
        )
    # A command sent by ssh starts in the home folder.
    python = re.sub(r"^/~/", "./", match["python"] or "").rstrip("/") or "python3"
    port = int(match["port"]) if match["port"] else None
    return Host(match["name"] or match["ipv6"], match["user"], port, python)
