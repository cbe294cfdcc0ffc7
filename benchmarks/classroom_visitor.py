"""A visitor without a browser: it speaks Streamlit's protocol, and asks as `server.js` does."""

import asyncio
import contextlib
import html
import json
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.proto.WidgetStates_pb2 import WidgetState
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed

_POLL, _CHECK_POLL, _SLOWEST_POLL, _ASK_AFTER = 0.15, 0.5, 1.5, 0.12
_KEPT_MESSAGES, _KEPT_CHARACTERS = 12, 40_000
_PATIENCE_SECONDS = 90


class WrongAnswerError(Exception):
    pass


class Stepper:
    """What the browser holds of one trace."""

    def __init__(self, data: dict[str, Any]) -> None:
        self.trace, self.start = data["id"], data["start"]
        self.steps: list[dict[str, Any]] = []
        self.graphs: dict[str, dict[str, Any]] = {}
        self.wanted, self.told, self.checked, self.quiet = 1, -1, 0, 0
        self.is_finished, self.error, self.verdict = False, None, None

    def update(self, data: dict[str, Any]) -> None:
        if data["first"] <= len(self.steps):
            self.steps += data["steps"][len(self.steps) - data["first"] :]
        self.graphs |= data["graphs"]
        self.is_finished |= data["finished"]
        self.error = data["error"]
        if check := data.get("check"):
            self.checked, self.verdict = check["first"] + len(check["verdicts"]), check["verdict"]
        has_news = "start" in data or data["steps"] or (check and check["verdicts"])
        self.quiet = 0 if has_news else self.quiet + 1

    def pause(self) -> float:
        if self.is_finished and self.is_behind:
            return 0
        usual = _CHECK_POLL if self.is_finished else _POLL
        return min(usual * 1.5 ** min(self.quiet, 9), _SLOWEST_POLL)

    @property
    def number(self) -> int:
        return min(self.wanted, len(self.steps))

    @property
    def graph(self) -> dict[str, Any] | None:
        return self.graphs.get(f"{self.number}:dataflow:")

    @property
    def missing_graphs(self) -> list[str]:
        """As graph/graphs.js asks."""

        def lacking(*offsets: int) -> list[str]:
            numbers = (self.number + offset for offset in offsets)
            keys = (f"{number}:dataflow:" for number in numbers if 0 <= number <= len(self.steps))
            return [key for key in keys if key not in self.graphs]

        if not self.is_finished:
            return lacking(0)
        return (urgent := lacking(0, 1, 2, -1, 3, 4, 5)) and urgent + lacking(6, 7, 8, -2)

    @property
    def is_behind(self) -> bool:
        return bool(self.missing_graphs) or self.told != self.number

    def result(self) -> str:
        """The IR after the last step, put together from the edits."""
        lines = [line[1] for line in self.start["lines"]]
        for step in self.steps:
            for start, rows in reversed(step["edits"]):
                removed = sum(bool(row[0]) for row in rows)
                lines[start : start + removed] = [row[1][1] for row in rows if row[1]]
        return "".join(f"{line}\n" for line in lines)


class Visitor:
    def __init__(self, socket: ClientConnection, query: str, refutations: Sequence[str]) -> None:
        self.stepper: Stepper | None = None
        self.source = ""
        """What the editor holds."""
        self.problems: list[str] = []
        self.requests = 0
        self.text = ""
        """The newest of what was sent for the page, but for its components."""
        self._socket, self._query, self._refutations = socket, query, refutations
        self._page = self._fragment = ""
        self._port = ""
        self._request: WidgetState | None = None
        self._held: dict[str, Any] = {}
        self._view: dict[str, str] = {}
        self._orders: list[dict[str, Any]] = []
        self._is_parsing = False
        self._cached: dict[str, ForwardMsg] = {}
        self._news = asyncio.Event()
        self._asked = 0
        self._asking: asyncio.Task[None] | None = None

    async def pick(self, name: str) -> Stepper:
        return await self._order("sample", name=name)

    async def paste(self, text: str) -> Stepper:
        self.source = text
        return await self._order("edit", revision=self._held["revision"], text=text, is_new=True)

    async def step(self) -> None:
        if stepper := self.stepper:
            stepper.wanted = stepper.number + 1
            self._ask_soon(_ASK_AFTER)
            await self.until(lambda: stepper.graph)

    async def until(self, condition: Callable[[], Any]) -> Any:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            while not (met := condition()):
                if self.problems:
                    raise WrongAnswerError(self.problems.pop())
                self._news.clear()
                await self._news.wait()
        return met

    async def _order(self, order: str, **fields: Any) -> Stepper:
        """Returns once the new trace has begun to come."""
        before = self.stepper
        self._orders.append({"number": self._asked + 1, "name": order, "fields": fields})
        self._ask_soon(0)
        return await self.until(lambda: self.stepper is not before and self.stepper)

    async def rerun(self, fragment: str = "") -> None:
        message = BackMsg()
        state = message.rerun_script
        state.query_string, state.page_script_hash = self._query, self._page
        state.fragment_id = fragment
        state.cached_message_hashes.extend(list(self._cached)[-_KEPT_MESSAGES:])
        state.widget_states.widgets.extend([self._request] if self._request else [])
        self.requests += 1
        await self._socket.send(message.SerializeToString())

    def _ask_soon(self, seconds: float) -> None:
        if self._asking:
            self._asking.cancel()
        self._asking = asyncio.create_task(self._ask(seconds))

    async def _ask(self, seconds: float) -> None:
        await asyncio.sleep(seconds)
        stepper = self.stepper
        is_lacking = stepper and (stepper.is_behind or not stepper.verdict)
        if not (is_lacking or self._orders or self._is_parsing):
            return
        self._asked += 1
        ask = {"number": self._asked, "orders": self._orders, "view": self._view, **self._held}
        if stepper:
            stepper.told = stepper.number
            ask |= {
                "trace": stepper.trace,
                "begun": stepper.start["number"],
                "have": len(stepper.steps),
                "checked": stepper.checked,
                "graphs": stepper.missing_graphs,
                "view": self._view | {"step": str(stepper.number)},
            }
        self._request = WidgetState(id=self._port, json_value=json.dumps({"ask": ask}))
        with contextlib.suppress(ConnectionClosed):  # `listen` reports it
            await self.rerun(self._fragment)

    async def listen(self) -> None:
        try:
            async for data in self._socket:
                assert isinstance(data, bytes)
                self._read(ForwardMsg.FromString(data))
                self._news.set()
        finally:
            self.problems.append("the connection closed")
            self._news.set()
            if self._asking:
                self._asking.cancel()

    def _read(self, message: ForwardMsg) -> None:
        if message.ref_hash:
            message = self._cached.pop(message.ref_hash)
        if message.metadata.cacheable:
            self._cached[message.hash] = message
            if len(self._cached) > 4 * _KEPT_MESSAGES:  # older ones may be referred to for a while
                del self._cached[next(iter(self._cached))]
        if message.HasField("new_session"):
            self._page = message.new_session.page_script_hash
        element = message.delta.new_element
        if not element.HasField("bidi_component"):
            sent = element.SerializeToString().decode(errors="ignore")
            self.text = (self.text + sent)[-_KEPT_CHARACTERS:]
        match element.WhichOneof("type"):
            case "exception":
                self.problems.append(f"the page raised: {element.exception.message}")
            case "html" if 'class="notice error"' in element.html.body:
                if not any(
                    words in html.unescape(element.html.body) for words in self._refutations
                ):
                    self.problems.append(element.html.body)
            case "bidi_component" if element.bidi_component.component_name.endswith("_workbench"):
                self._port, self._fragment = element.bidi_component.id, message.delta.fragment_id
                self._update(json.loads(element.bidi_component.bytes))

    def _update(self, answer: dict[str, Any]) -> None:
        outcomes, data = answer["outcomes"], answer["trace"]
        self.problems += [outcome["error"] for outcome in outcomes.values() if "error" in outcome]
        self._orders = [order for order in self._orders if str(order["number"]) not in outcomes]
        self._held["visit"] = answer["visit"]
        self._is_parsing = answer["status"]["name"] == "parsing"
        if why := answer["status"].get("why"):
            self.problems.append(why)
        if work := answer.get("work"):
            self._held |= {"stamp": work["stamp"], "revision": work["revision"]}
            self.source = self.source if work["text"] is None else work["text"]
        if opening := answer.get("opening"):
            self._held["started"], self._view = opening["number"], self._view | opening["view"]
        if data and (self.stepper is None or data["id"] != self.stepper.trace):
            self.stepper = Stepper(data)
        if data and self.stepper:
            self.stepper.update(data)
            graphs = data["graphs"].values()
            self.problems += [graph["error"] for graph in graphs if "error" in graph]
        if answer["answers"] == self._asked:
            is_urgent = self._orders or (data and "start" in data)
            pause = self.stepper.pause() if self.stepper and not self._is_parsing else _POLL
            self._ask_soon(0 if is_urgent else pause)


@contextlib.asynccontextmanager
async def visiting(
    address: str, query: str = "", refutations: Sequence[str] = ()
) -> AsyncIterator[Visitor]:
    """An error on the page is a problem, unless it is one of `refutations`."""
    url = f"{address.replace('http', 'ws', 1)}/_stcore/stream"
    options: dict[str, Any] = {"subprotocols": ["streamlit"], "max_size": None, "proxy": None}
    async with connect(url, open_timeout=_PATIENCE_SECONDS, ping_interval=None, **options) as line:
        visitor = Visitor(line, query, refutations)
        listening = asyncio.create_task(visitor.listen())
        try:
            await visitor.rerun()
            yield visitor
        finally:
            listening.cancel()
