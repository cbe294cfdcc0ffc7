"""`streamlit run`, but with no request to another machine, and warm before the first visitor."""

import functools
import gc
import importlib
import sys
import threading
import time
from types import SimpleNamespace

from streamlit import config, net_util, runtime
from streamlit.web import cli
from streamlit.web.server import app_discovery

from explorer.engine.client import POOL


def _read_settings_once() -> None:
    """Streamlit takes a lock to read its `global` settings for each element, and with many
    visitors their threads spend a quarter of their time handing that lock round."""
    read = config.get_option
    fixed = {key: read(key) for key in config.get_config_options() if key.startswith("global.")}
    config.get_option = lambda key: fixed[key] if key in fixed else read(key)
    config.get_options_for_section = functools.cache(config.get_options_for_section)  # the theme


def _warm_up() -> None:
    POOL.keep_warm(1)
    while not runtime.exists():  # the page's modules read its settings
        time.sleep(0.05)
    _read_settings_once()
    importlib.import_module("explorer.ui.page")
    importlib.import_module("streamlit.emojis")  # for the page's icon
    gc.freeze()  # or each full collection would walk all of Streamlit, with the GIL held
    gc.set_threshold(20_000)  # listings are many small objects, and few of them are in cycles
    importlib.import_module("explorer.server.warming").warm_up()


def stay_local() -> None:
    """Streamlit asks a web service for this machine's address: to print it, and whenever a
    connection has an origin that it does not know. No setting stops the second."""
    net_util.get_external_ip = net_util.get_internal_ip = lambda: None


def main() -> None:
    stay_local()
    threading.Thread(target=_warm_up, daemon=True).start()
    # Served as a script: as an `st.App`, Streamlit would open no browser.
    app_discovery.discover_asgi_app = lambda _: SimpleNamespace(is_asgi_app=False)
    cli.main(["run", *sys.argv[1:]], prog_name="streamlit")


if __name__ == "__main__":
    main()
