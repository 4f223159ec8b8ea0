"""A small integer program, stated in SCIP and left for a worker to solve.

Reported in https://github.com/scipopt/PySCIPOpt/issues/406
"""

from pyscipopt import Model

NEEDS = ["pyscipopt"]
CULPRITS = ["obj  (pyscipopt.scip.Model", "farpickle.register("]


def build(tmp):
    model = Model("workshop")
    model.hideOutput()
    chairs, desks = model.addVar("chairs", vtype="I", ub=4), model.addVar("desks", vtype="I")
    model.addCons(2 * chairs + 5 * desks <= 19)
    model.setObjective(3 * chairs + 7 * desks, "maximize")
    model.setParam("limits/time", 25)
    return model
