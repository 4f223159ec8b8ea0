"""TensorBoard's writers. The copy starts an event file of its own, in the same folder, on first use."""

import copyreg
import os
from typing import Any

from farpickle._recipes.context import Context, rebuilds


@rebuilds
def summary_writer(writer: Any, context: Context) -> Any:
    # With purge_step, the copy's new file would hide what the original has written since that step.
    state = {**vars(writer), "file_writer": None, "all_writers": None, "purge_step": None}
    if "://" not in str(writer.log_dir):
        state["log_dir"] = os.path.abspath(writer.log_dir)
    return vars(copyreg)["_reconstructor"], (type(writer), object, None), state
