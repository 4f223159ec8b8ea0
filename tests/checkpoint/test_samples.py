"""Files that earlier releases stored still open, whole. samples/make.py wrote them."""

import collections
import dataclasses
from pathlib import Path

import pytest

import farpickle
from farpickle._formats.checkpoint import FORMAT

SAMPLES = Path(__file__).parent / "samples"


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_every_format_has_samples(version):
    assert list(SAMPLES.glob(f"format{version}-*-checkpoint.pkl"))


@pytest.mark.parametrize("mmap", [False, True])
@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*.pkl")), ids=lambda path: path.stem)
def test_sample_opens_whole(path, mmap):
    np = pytest.importorskip("numpy")
    sample = farpickle.load(path, mmap=mmap)
    assert sample["data"] == [None, True, 2**70, 0.5, "é", b"raw", {1}, collections.OrderedDict(a=(1,))]
    assert np.array_equal(sample["array"], np.arange(20_000).reshape(100, 200) % 7)
    assert (sample["closure"](1), sample["cached"](2)) == (6, -2)
    model, settings = sample["model"], sample["settings"]
    assert (model.predict(2), model.lock.locked(), model.jobs.get_nowait()) == (7, False, "job")
    assert model.itself() is model
    assert dataclasses.replace(settings, sizes=()) == type(settings)(type(settings.stage)["TEST"], ())
    assert sample["pair"]._asdict() == {"left": 1, "right": 2}
    assert (str(sample["error"]), sample["error"].loss) == ("step 3", 0.25)
    assert isinstance(sample["omitted"], farpickle.Omitted)
