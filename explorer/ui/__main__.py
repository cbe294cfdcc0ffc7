"""The process that `ir-explorer serve` becomes: Streamlit, warm before the first visitor."""

import gc
import importlib
import sys
import threading

from explorer.engine.client import POOL
from explorer.server import internals


def _warm_up() -> None:
    POOL.keep_warm(1)
    internals.settle()  # the page's modules read the settings
    importlib.import_module("explorer.ui.page")
    internals.load_icons()
    gc.freeze()  # or each full collection would walk all of Streamlit, with the GIL held
    gc.set_threshold(20_000)  # listings are many small objects, and few of them are in cycles
    importlib.import_module("explorer.server.warming").warm_up()


threading.Thread(target=_warm_up, daemon=True).start()
internals.serve(sys.argv[1:])
