"""Stored samples of what the rows write."""

import shutil

from tests.stored.sample_files import SAMPLES
from tests.stored.test_samples import folder, load_in, samples  # noqa: F401


@samples("rows")
def test_rows(folder, path):  # noqa: F811
    (folder / "rows.txt").write_text("first\nsecond\n")
    shutil.copy(SAMPLES / "rows.nc", folder)
    sample = load_in(folder, path)
    assert (sample["map"].readline(), sample["variable"][...], sample["variable"].mask) == (
        b"first\n",
        7,
        False,
    )
    assert (list(sample["reader"]), sample["element"].getparent().tag) == ([["c", "d"]], "a")
    reply, options, alone = sample["fields"]
    assert (options is reply.fields[0].options, options[0].name, alone) == (True, "inner", ["alone"])
    assert (sample["message"].name, sample["configuration"].n) == ("north", 8)
    assert (sample["connection"].isolation_level, sample["session"]) == (None, "program")
