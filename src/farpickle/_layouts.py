"""Where CPython's private layouts have been tested. The build runs this file, and so asks it too."""

import sys

_TESTED_VERSIONS = ((3, 11), (3, 12), (3, 13), (3, 14), (3, 15))


def are_tested() -> bool:
    is_free_threaded = "t" in getattr(sys, "abiflags", "") or "free-threading" in sys.version
    is_debug_build = hasattr(sys, "gettotalrefcount")
    return (
        sys.implementation.name == "cpython"
        and sys.version_info[:2] in _TESTED_VERSIONS
        and sys.version_info[3] == "final"
        and not (is_free_threaded or is_debug_build)
    )


if __name__ == "__main__":
    sys.exit(not are_tested())
