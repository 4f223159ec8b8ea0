"""loguru's sinks. Streams name these functions, so they cannot change."""

import os
from typing import Any


def file_sink(cls: Any, settings: dict[str, Any], open_path: str | None) -> Any:
    sink = object.__new__(cls)
    vars(sink).update(settings)
    if open_path is not None:
        os.makedirs(os.path.dirname(open_path), exist_ok=True)
        sink._create_file(open_path)
    return sink
