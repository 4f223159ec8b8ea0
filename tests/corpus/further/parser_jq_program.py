"""A compiled jq filter that was given a named argument.

Reported in https://github.com/mwilliamson/jq.py/issues/114
"""

import jq

NEEDS = ["jq"]
CULPRITS = ["obj  (jq._Program", "farpickle.register("]


def build(tmp):
    return jq.compile(".[] | select(.score > $floor) | .name", args={"floor": 5})
