"""A patsy design that remembers category levels and a mean, to be applied to new rows.

Reported in https://github.com/pydata/patsy/issues/26
"""

import patsy

NEEDS = ["patsy", "numpy"]
CULPRITS = ["obj  (patsy.design_info.DesignInfo", "farpickle.register("]


def build(tmp):
    data = {"dose": [1.0, 2.0, 6.0], "site": ["n", "s", "w"]}
    return patsy.dmatrix("site + center(dose)", data).design_info
