"""The real app in Chromium, for the browser tests and the page's benchmark."""

import contextlib
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from typing import Any

from playwright.sync_api import Browser, BrowserContext, Page, ViewportSize, sync_playwright

APP = (sys.executable, "-m", "explorer", "--no-browser", "--port")
VIEWPORT: ViewportSize = {"width": 1440, "height": 900}


def find_chromium() -> str | None:
    """The shell is the same engine with no window round it, and opens a page in less time."""
    names = "chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"
    return next(filter(None, map(shutil.which, names)), None)


@contextlib.contextmanager
def served(
    command: Sequence[object] = APP, port: int = 0, **options: Any
) -> Iterator[tuple[str, int]]:
    """Start a server on `port`, or a free one, added to `command`. Gives its address and pid."""
    with socket.create_server(("127.0.0.1", port)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen(
        [*map(str, command), str(port)], stdout=subprocess.DEVNULL, **options
    ) as server:
        try:
            for _ in range(600):
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                if server.poll() is not None:
                    raise RuntimeError(f"the server exited with {server.returncode}")
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}", server.pid
        finally:
            server.terminate()


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    flags = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-gpu",
        "--disable-quic",
        "--disable-software-rasterizer",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium(), args=flags)


def new_context(browser: Browser, **options: Any) -> BrowserContext:
    permissions = ["clipboard-read", "clipboard-write"]
    return browser.new_context(viewport=VIEWPORT, permissions=permissions, **options)


def new_page(browser: Browser) -> Page:
    """With an empty cache."""
    return new_context(browser).new_page()


def paste(page: Page, text: str) -> None:
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    page.get_by_role("tab", name="Source").click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.press("ControlOrMeta+v")
