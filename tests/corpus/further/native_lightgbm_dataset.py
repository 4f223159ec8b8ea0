"""A LightGBM dataset that keeps its raw data and has been trained on once.

Reported in https://github.com/lightgbm-org/LightGBM/issues/5098
"""

import lightgbm
import numpy as np

NEEDS = ["lightgbm", "numpy"]
CULPRITS = ["obj  (lightgbm.basic.Dataset", "farpickle.register("]
PARAMS = {"objective": "binary", "verbose": -1, "num_threads": 1}


def build(tmp):
    rows = np.column_stack([np.arange(200.0), np.arange(200.0) % 7])
    data = lightgbm.Dataset(rows, rows[:, 0] > 99, feature_name=["age", "day"], free_raw_data=False)
    lightgbm.train(PARAMS, data, 2)
    return data
