"""XGBoost. The bytes of a model go to the library's own parser."""

from typing import Any

from farpickle._trust.entries import PLAIN, State, instances, require, table


def _fill_booster(gate: Any, booster: Any, state: Any) -> None:
    """It takes anything else under `handle` for an address."""
    require(type(state) is dict and type(state.get("handle", 0)) in (bytearray, type(None)), "has no model")
    booster.__setstate__(dict(state))


NAMES = table(
    {
        "xgboost.core": {"Booster": instances(State(_fill_booster), held=False)},
        "xgboost.sklearn": {
            "XGBClassifier XGBModel XGBRanker XGBRegressor XGBRFClassifier XGBRFRegressor": PLAIN
        },
    }
)
