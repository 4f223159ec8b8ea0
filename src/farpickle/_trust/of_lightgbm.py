"""LightGBM. The text of a model goes to the library's own parser."""

from typing import Any

from farpickle._trust.entries import PLAIN, State, instances, require, table


def _fill_booster(gate: Any, booster: Any, state: Any) -> None:
    """It takes anything else under `_handle` for an address."""
    require(type(state) is dict, "has no model")
    require(all(type(state.get(key)) in (str, type(None)) for key in ("handle", "_handle")), "has no model")
    booster.__setstate__(state | {"_network": False})


NAMES = table(
    {
        "lightgbm.basic": {"Booster": instances(State(_fill_booster), held=False)},
        "lightgbm.sklearn": {"LGBMClassifier LGBMModel LGBMRanker LGBMRegressor": PLAIN},
    }
)
