"""All that touches Streamlit's private parts. `pyproject.toml` pins the release that has them."""

import functools
import importlib
import json
import time
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

from streamlit import config, net_util, runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx


def serve(arguments: Sequence[str]) -> None:
    """`streamlit run`, but with no request to another machine."""
    from streamlit.web import cli
    from streamlit.web.server import app_discovery

    prepare()
    # Served as a script: as an `st.App`, Streamlit would open no browser.
    app_discovery.discover_asgi_app = lambda _: SimpleNamespace(is_asgi_app=False)
    cli.main(["run", *arguments], prog_name="streamlit")


def prepare() -> None:
    """Before the server takes its first connection."""
    _stay_local()
    _block_error_dialogs()


def _stay_local() -> None:
    """Streamlit asks a web service for this machine's address: to print it, and whenever a
    connection has an origin that it does not know. No setting stops the second."""
    net_util.get_external_ip = net_util.get_internal_ip = lambda: None


def _block_error_dialogs() -> None:
    """A lost connection opens a modal dialog, which takes the keys of a person who is typing.
    `web/static/work/connection.js` shows a notice instead. Only a host's settings can stop the
    dialog, and Streamlit's own server has them fixed."""
    from streamlit.web.server.starlette import starlette_app, starlette_routes

    def routes(base_url: str | None) -> list[Any]:
        stock: Any = starlette_routes.create_host_config_routes(base_url)[0]

        async def host_config(request: object) -> object:
            response = await stock.endpoint(request)
            settings = json.loads(response.body) | {"blockErrorDialogs": True}
            response.body = response.render(settings)
            response.headers["Content-Length"] = str(len(response.body))
            return response

        return [type(stock)(stock.path, host_config)]

    starlette_app.create_host_config_routes = routes  # pyright: ignore[reportPrivateImportUsage]


def settle() -> None:
    """Returns once the server has its settings, and fixes them. Streamlit takes a lock to read its
    `global` ones for each element, and with many visitors their threads spend a quarter of their
    time handing that lock round."""
    while not runtime.exists():
        time.sleep(0.05)
    read = config.get_option
    fixed = {key: read(key) for key in config.get_config_options() if key.startswith("global.")}
    config.get_option = lambda key: fixed[key] if key in fixed else read(key)
    config.get_options_for_section = functools.cache(config.get_options_for_section)  # the theme


def load_icons() -> None:
    importlib.import_module("streamlit.emojis")


def tab_id() -> str | None:
    """Of the browser tab that this thread runs the page's script for, if it does."""
    context = get_script_run_ctx(suppress_warning=True)
    return context.session_id if context else None


def is_fragment_rerun() -> bool:
    context = get_script_run_ctx()
    return bool(context and context.fragment_ids_this_run)


def is_connected(tab: str) -> bool:
    """With no server, as under `AppTest`, a tab never leaves."""
    return not runtime.exists() or runtime.get_instance().is_active_session(tab)


def trim_uploads(tab: str, room: int) -> None:
    """Streamlit keeps all of a tab's uploads until it has left. This keeps the latest that fit."""
    uploads: Any = runtime.get_instance().uploaded_file_mgr if runtime.exists() else None
    stored = getattr(uploads, "file_storage", {})  # only Streamlit's own store can be listed
    for file in reversed(list(stored.get(tab, {}).values())):
        if (room := room - len(file.data)) < 0:
            uploads.remove_file(tab, file.file_id)
