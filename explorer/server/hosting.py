"""What a server lets its visitors do, which depends on who can reach it."""

import ipaddress
import os
from dataclasses import dataclass

RUNS_VARIABLE = "IR_EXPLORER_RUNS"
"""`allow` or `deny`, as `--allow-run` and `--no-run` set it."""


@dataclass(frozen=True)
class Hosting:
    is_shared: bool
    """Whether a visitor may be someone other than the machine's user."""
    device_refusal: str
    """Why runs on real devices are off, or nothing if they are on."""


def is_loopback(address: str | None) -> bool:
    """No address means all of them. A name is not looked up, as it could mean another tomorrow."""
    try:
        return address == "localhost" or ipaddress.ip_address(address or "").is_loopback
    except ValueError:
        return False


def hosting_at(address: str | None) -> Hosting:
    """Either flag says that others come, though perhaps through a proxy on loopback."""
    runs, off = os.environ.get(RUNS_VARIABLE), "runs on real devices are off"
    if runs == "allow":
        return Hosting(True, "")
    if runs:
        return Hosting(True, f"{off}, as this server was started with --no-run, not --allow-run")
    if is_loopback(address):
        return Hosting(False, "")
    how = "whoever starts it can allow them with --allow-run"
    return Hosting(True, f"{off}, as other machines can reach this server; {how}")
