"""An NLopt optimizer with bounds and stopping rules; the worker supplies the objective.

Reported in https://github.com/stevengj/nlopt/issues/58
"""

import nlopt

NEEDS = ["nlopt"]
CULPRITS = ["obj  (nlopt.nlopt.opt", "farpickle.register("]


def build(tmp):
    optimizer = nlopt.opt(nlopt.LN_BOBYQA, 2)
    optimizer.set_lower_bounds([-5.0, 0.0])
    optimizer.set_upper_bounds([2.0, 5.0])
    optimizer.set_xtol_abs(1e-8)
    optimizer.set_maxeval(400)
    return optimizer
