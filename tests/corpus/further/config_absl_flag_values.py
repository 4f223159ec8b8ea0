"""The global absl flags of a training script, after its command line was parsed.

Reported in https://github.com/TellinaTool/nl2bash/issues/17
"""

from absl import flags

NEEDS = ["absl"]
CULPRITS = ["obj  (absl.flags._flagvalues.FlagValues", "farpickle.register("]


def build(tmp):
    flags.DEFINE_float("rate", 0.1, "step size")
    flags.DEFINE_enum("schedule", "flat", ["flat", "cosine"], "decay")
    flags.DEFINE_integer("epochs", 3, "passes", lower_bound=1)
    flags.FLAGS(["train", "--rate=0.02", "--schedule=cosine"])
    return flags.FLAGS
