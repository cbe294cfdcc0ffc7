"""What a person has set in the views. Streamlit forgets a widget's value once it is not drawn, so
the values live here, and the widgets only show them."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

Store = dict[Hashable, Any]
"""It holds only what differs from the default."""


@dataclass(frozen=True)
class Upload:
    name: str
    data: bytes = field(repr=False)


@dataclass
class Settings:
    launch: Store = field(default_factory=dict)
    """All that changes what a run does. A result is shown only while this is as it was."""
    views: Store = field(default_factory=dict)

    def keep_upload(self, key: Hashable, upload: Upload, most_bytes: int) -> None:
        """The oldest give way when all of them take more than `most_bytes`."""
        self.launch.pop(key, None)
        self.launch[key] = upload
        for name, value in reversed(list(self.launch.items())):
            if isinstance(value, Upload) and (most_bytes := most_bytes - len(value.data)) < 0:
                del self.launch[name]
