"""The far end of `remote`: do one request on this machine's devices, and send what it gives."""

from collections.abc import Callable

from explorer.errors import ExplorerError
from explorer.run import local
from explorer.run.remote import wire
from explorer.run.status import Queued
from explorer.workers.child import Message


def serve(request: bytes, send: Callable[[bytes], None]) -> None:
    name, *arguments = wire.decode(request)

    def tell(kind: Message, value: object) -> None:
        send(wire.encode((kind, value)))

    def report(status: str) -> None:
        tell(Message.STATUS, (status, isinstance(status, Queued)))

    try:
        tell(Message.DONE, local.REQUESTS[name](report, *arguments))
    except ExplorerError as error:
        tell(Message.ERROR, error)
