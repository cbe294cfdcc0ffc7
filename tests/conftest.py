import os
import select
import threading

import pytest
from hypothesis import settings

settings.load_profile("ci")  # the same examples each time, and no deadline for a busy machine


@pytest.fixture(autouse=True, scope="session")
def own_queue(tmp_path_factory):
    """Test processes do not wait for one another's runs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IR_EXPLORER_QUEUE_DIR", str(tmp_path_factory.mktemp("queue")))
        yield


def pytest_collection_modifyitems(items):
    """Browser tests take longest. They go first, so that no core idles at the end."""
    items.sort(key=lambda item: item.path.parent.name != "ui")


@pytest.fixture(scope="session")
def validation_log(tmp_path_factory):
    """Every Vulkan instance of a test gets Khronos's validation layer, where the loader finds it.
    Each process empties the layer's log as it opens it, so that is a pipe, read as it comes."""
    os.mkfifo(pipe := tmp_path_factory.mktemp("vulkan") / "log")
    end, messages = os.open(pipe, os.O_RDWR), []

    def collect():
        while True:
            select.select([end], [], [])
            with lock:
                drain()

    def drain():
        while select.select([end], [], [], 0)[0]:
            messages.append(os.read(end, 2**16).decode(errors="replace"))

    def taken():
        with lock:
            drain()
            text, messages[:] = "".join(messages), []
        return text

    lock = threading.Lock()
    threading.Thread(target=collect, daemon=True).start()
    settings = {
        "VK_LOADER_LAYERS_ENABLE": "*validation",
        "VK_KHRONOS_VALIDATION_LOG_FILENAME": str(pipe),
        "VK_KHRONOS_VALIDATION_REPORT_FLAGS": "error,warn",
        "VK_KHRONOS_VALIDATION_VALIDATE_SYNC": "true",
        "VK_KHRONOS_VALIDATION_CHECK_SHADERS_CACHING": "false",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in settings.items():
            patch.setenv(name, value)
        yield taken


@pytest.fixture(autouse=True)
def no_vulkan_message(validation_log):
    yield
    assert validation_log() == ""
