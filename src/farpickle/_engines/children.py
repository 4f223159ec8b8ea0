"""Makes a new interpreter call install() before it runs its script."""

import json
import os
from collections.abc import Mapping, Sequence

_HERE = os.path.dirname(os.path.abspath(__file__))


def hooked_environment(
    environment: Mapping[str, str], engines: Sequence[str], shows_progress: bool = False
) -> dict[str, str]:
    """`environment` with our sitecustomize in front, which puts the variables back as they were."""
    if "FARPICKLE_STARTUP" in environment:
        return dict(environment)
    path = environment.get("PYTHONPATH")
    startup = os.path.join(_HERE, "startup")
    settings = {
        "engines": list(engines),
        "path": path,
        "home": os.path.dirname(os.path.dirname(_HERE)),
        "progress": shows_progress,
    }
    return {
        **environment,
        "PYTHONPATH": startup + os.pathsep + path if path else startup,
        "FARPICKLE_STARTUP": json.dumps(settings),
    }
