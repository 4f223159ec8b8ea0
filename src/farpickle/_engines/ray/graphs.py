"""`bind` finds the nodes among its arguments by pickling them, with a pickler of its own."""

from __future__ import annotations

import sys

from farpickle._engines.ray.serializer import reducers_of
from farpickle._engines.tasks import Pickler

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from farpickle._engines.patches import Patches


def hook(module: Any, patches: Patches) -> None:
    def dump(scanner: Any, obj: object) -> None:
        def reduce_node(item: object) -> Any:
            return scanner.reducer_override(item) if isinstance(item, scanner.source_type) else NotImplemented

        pickler: Any = Pickler(scanner._buf)
        pickler.dispatch_table = reducers_of(sys.modules["ray.cloudpickle"])
        pickler.reducer_override = reduce_node
        pickler.dump(obj)

    patches.replace(module._PyObjScanner, "dump", dump)
