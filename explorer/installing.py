"""The line that installs a missing package, in a release that works here."""

import shlex
import sys

RELEASES = {
    "cuda-bindings": ">=13.5,<14",
    "iree-base-compiler": "==3.11.0",
    "numba-cuda-mlir": "==0.6.1",
    "numpy": ">=2",
    "nvidia-cuda-nvdisasm": ">=13,<14",
    "nvidia-nvjitlink": ">=13,<14",
    "pygraphviz": ">=2",
    "streamlit": ">=1.69,<1.70",
    "vulkan": ">=1.3.275",
}
"""As `pyproject.toml` has them, which a copy of the package on another machine lacks."""


def install_line(*packages: str, python: str = sys.executable) -> str:
    """A bare `pip` may belong to another Python."""
    return shlex.join(
        [python, "-m", "pip", "install", *(name + RELEASES[name] for name in packages)]
    )
