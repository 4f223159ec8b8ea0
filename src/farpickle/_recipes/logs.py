"""The logging module."""

import logging
from typing import Any

from farpickle._recipes.context import Context, rebuilds


@rebuilds
def logger(obj: logging.Logger, context: Context) -> Any:
    if logging.Logger.manager.loggerDict.get(obj.name) is not obj:
        context.warn(
            "It was not made by logging.getLogger. It arrives as the receiver's logger of that name, "
            "without its level and handlers."
        )
    return logging.getLogger, (obj.name,)
