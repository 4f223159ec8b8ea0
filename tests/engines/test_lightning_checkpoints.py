"""Our CheckpointIO, and Lightning's default checkpoints after install()."""

import collections
import functools
import importlib
import os
import pickle
import random
import threading
import zipfile

import numpy as np
import pytest

import farpickle
from tests.support import run_as_cell

torch = pytest.importorskip("torch")
plugin = pytest.importorskip("farpickle.lightning")
pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(params=["lightning.pytorch", "pytorch_lightning"])
def job(request, tmp_path):
    package = importlib.import_module(request.param)

    class Model(package.LightningModule):
        def __init__(self, width=2):
            super().__init__()
            self.save_hyperparameters()
            self.layer = torch.nn.Linear(width, 1)

        def training_step(self, batch, index):
            return self.layer(batch).sum()

        def configure_optimizers(self):
            optimizer = torch.optim.Adam(self.parameters())
            return [optimizer], [torch.optim.lr_scheduler.MultiStepLR(optimizer, [1])]

    class Job(package.Callback):
        state = None
        model = Model
        default_io = package.plugins.io.TorchCheckpointIO()

        def state_dict(self):
            return self.state

        def load_state_dict(self, state):
            self.state = state

        def fit(self, epochs, plugins=None, **options):
            trainer = package.Trainer(
                accelerator="cpu",
                max_epochs=epochs,
                default_root_dir=tmp_path,
                logger=False,
                enable_progress_bar=False,
                callbacks=[self],
                plugins=plugins,
            )
            trainer.fit(Model(3), torch.utils.data.DataLoader(torch.ones(2, 3)), **options)
            self.weight = trainer.lightning_module.layer.weight
            return trainer.checkpoint_callback.best_model_path

    yield Job()
    farpickle.uninstall()


def test_plugin_saves_resumes_and_removes(job):
    job.state = {"rule": lambda: 7, "lock": threading.Lock()}
    first = job.fit(1, [plugin.CheckpointIO()])
    assert torch.equal(farpickle.load(first)["state_dict"]["layer.weight"], job.weight)
    job.state = None
    last = job.fit(3, [plugin.CheckpointIO()], ckpt_path=first, weights_only=False)
    assert job.state["rule"]() == 7
    assert farpickle.load(last)["global_step"] == 6
    assert not [name for name in os.listdir(os.path.dirname(last)) if "epoch=1" in name]


def test_plugin_saves_in_the_background_and_removes_only_what_is_replaced(job, tmp_path):
    last = job.fit(3, [plugin.CheckpointIO(wait=False, compress="weights")])
    assert os.listdir(os.path.dirname(last)) == [os.path.basename(last)]
    assert torch.equal(farpickle.load(last)["state_dict"]["layer.weight"], job.weight)

    io = plugin.CheckpointIO(wait=False)

    def replace_it():
        io.save_checkpoint({}, os.path.join(last, "no folder", "a.ckpt"))
        io.remove_checkpoint(last)
        io.teardown()

    with pytest.raises(NotADirectoryError):
        replace_it()
    io.teardown()
    assert os.path.exists(last)


def test_plugin_resumes_generators_without_running_code(job):
    def draw(state):
        drawn = torch.rand(1, generator=state["torch"]).item()
        return drawn, state["numpy"].random(), state["legacy"].rand(), state["python"].random()

    job.state = saved = {
        "torch": torch.Generator().manual_seed(1),
        "numpy": np.random.default_rng(2),
        "legacy": np.random.RandomState(3),
        "python": random.Random(4),
        "seen": np.arange(3),
    }
    path, job.state = job.fit(1, [plugin.CheckpointIO()]), None
    job.fit(2, [plugin.CheckpointIO()], ckpt_path=path)
    assert job.state["torch"] is not saved["torch"]
    assert (draw(job.state), job.state["seen"].tolist()) == (draw(saved), [0, 1, 2])


def test_plugin_stores_globals_and_secrets_only_when_told(tmp_path):
    client = pytest.importorskip("httpx").Client(headers={"X-Key": "header-31aa"})
    state = {
        "rule": run_as_cell("WORD = 'global' + chr(45) + '31aa'\nrule = lambda: WORD")["rule"],
        "client": client,
    }
    plugin.CheckpointIO().save_checkpoint(state, tmp_path / "a")
    plugin.CheckpointIO(script_globals=["WORD"], secrets=True).save_checkpoint(state, tmp_path / "b")
    assert [(tmp_path / name).read_bytes().count(b"-31aa") for name in "ab"] == [0, 2]


def test_install_opens_the_plugins_files(job):
    path = job.fit(1, [plugin.CheckpointIO()])
    farpickle.install("lightning")
    with open(path, "rb") as file:
        for source in (path, f"file://{path}", file):
            assert torch.equal(job.model.load_from_checkpoint(source).layer.weight, job.weight)
    assert torch.load(job.fit(2, ckpt_path=path))["global_step"] == 4


def test_install_keeps_torchs_format_and_saves_lambdas_and_locks(job):
    job.state = {"rule": lambda: 7, "lock": threading.Lock()}
    with pytest.raises((AttributeError, pickle.PicklingError)):
        job.fit(1)
    farpickle.install("lightning")
    path = job.fit(1)
    assert zipfile.is_zipfile(path)
    assert torch.equal(job.model.load_from_checkpoint(path, weights_only=False).layer.weight, job.weight)
    job.state = None
    job.fit(2, ckpt_path=path, weights_only=False)
    assert job.state["rule"]() == 7


def test_install_writes_the_same_bytes_by_replace(job, tmp_path):
    path, state = tmp_path / "a.ckpt", {"weight": torch.ones(3)}
    job.default_io.save_checkpoint(state, path)
    before = path.read_bytes()
    farpickle.install("lightning")
    job.default_io.save_checkpoint(state, path)
    assert path.read_bytes() == before
    with pytest.raises(farpickle.UnpicklableError, match="batches"):
        job.default_io.save_checkpoint({"batches": (n for n in range(3))}, path)
    assert (path.read_bytes(), os.listdir(tmp_path)) == (before, ["a.ckpt"])


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions")
def test_install_reports_a_folder_that_cannot_be_written(job, tmp_path):
    farpickle.install("lightning")
    job.default_io.save_checkpoint({}, tmp_path / "first.ckpt")  # imports all that a save needs
    tmp_path.chmod(0o555)
    user = os.geteuid()
    os.seteuid(user or 65534)  # root may write anywhere
    try:
        with pytest.raises(PermissionError):
            job.default_io.save_checkpoint({}, tmp_path / "second.ckpt")
    finally:
        os.seteuid(user)
        tmp_path.chmod(0o755)


@pytest.mark.skipif(os.name == "nt", reason="needs symlinks")
def test_saving_over_a_link_spares_its_target(job, tmp_path):
    farpickle.install("lightning")
    (tmp_path / "best").write_text("best")
    for name, io in {"ours": plugin.CheckpointIO(), "default": job.default_io}.items():
        (tmp_path / name).symlink_to("best")
        io.save_checkpoint({"epoch": 2}, tmp_path / name)
        assert io.load_checkpoint(tmp_path / name) == {"epoch": 2}
    assert (tmp_path / "best").read_text() == "best"
    assert len(os.listdir(tmp_path)) == 3


def test_each_plugin_writes_its_own_format_to_a_url(job):
    fsspec = importlib.import_module("fsspec")
    farpickle.install("lightning")
    for io, start in (plugin.CheckpointIO(), b"\x80"), (job.default_io, b"PK"):
        io.save_checkpoint({"epoch": 2}, "memory://run/a.ckpt")
        assert fsspec.filesystem("memory").cat("/run/a.ckpt").startswith(start)
        assert io.load_checkpoint("memory://run/a.ckpt") == {"epoch": 2}
        io.remove_checkpoint("memory://run/a.ckpt")
        with pytest.raises(FileNotFoundError):
            io.load_checkpoint("memory://run/a.ckpt")


@pytest.mark.parametrize("weights_only", [True, False])
@pytest.mark.parametrize(
    "save", [torch.save, farpickle.save, functools.partial(farpickle.save, compress=True)]
)
def test_tensors_arrive_where_map_location_says(tmp_path, save, weights_only):
    base, tagged = torch.arange(100_000.0), torch.ones(2, requires_grad=True)
    tagged.tag = "tag"
    state = collections.OrderedDict(
        base=base,
        view=base[2:8:2],
        parameter=torch.nn.Parameter(torch.ones(2, dtype=torch.bfloat16)),
        tagged=tagged,
        empty=torch.empty(0),
        conjugate=torch.tensor([1j]).conj(),
    )
    state._metadata = {"version": 1}
    save(state, tmp_path / "a")
    load = functools.partial(plugin.CheckpointIO().load_checkpoint, tmp_path / "a", weights_only=weights_only)
    loaded = load()
    assert all(torch.equal(loaded[name], state[name]) for name in state)
    assert loaded["view"].data_ptr() == loaded["base"][2:].data_ptr()
    assert (loaded["tagged"].tag, loaded._metadata) == ("tag", {"version": 1})
    for place in ("meta", torch.device("meta"), {"cpu": "meta"}):
        assert {tensor.device.type for tensor in load(place).values()} == {"meta"}


def test_weights_only_runs_no_code(job, tmp_path, monkeypatch):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    path, ours = tmp_path / "a", plugin.CheckpointIO()
    ours.save_checkpoint({"state": MakesFolder()}, path)
    farpickle.install("lightning")
    refused = functools.partial(pytest.raises, pickle.UnpicklingError, match="mkdir.*weights_only=False")
    for load in (
        ours.load_checkpoint,
        job.default_io.load_checkpoint,
        job.model.load_from_checkpoint,
    ):
        with refused():
            load(path)
    with monkeypatch.context() as patch, refused():
        patch.setenv("TORCH_FORCE_WEIGHTS_ONLY_LOAD", "1")
        ours.load_checkpoint(path, weights_only=False)
    assert not (tmp_path / "ran").exists()
    job.default_io.load_checkpoint(path, weights_only=False)
    assert (tmp_path / "ran").exists()


def test_damage_is_noticed(tmp_path):
    path, io = tmp_path / "a.ckpt", plugin.CheckpointIO()
    io.save_checkpoint({"text": "weights"}, path)
    path.write_bytes(path.read_bytes().replace(b"weights", b"weighty"))
    with pytest.raises(farpickle.CorruptError, match=r"a\.ckpt.*checksum"):
        io.load_checkpoint(path)


def test_plugin_without_lightning_says_what_to_install(processes):
    processes.run("""
        import sys, unittest, farpickle
        assert "farpickle.lightning" not in sys.modules
        sys.modules["lightning"] = sys.modules["lightning_fabric"] = None
        with unittest.TestCase().assertRaisesRegex(ImportError, "pip install lightning"):
            import farpickle.lightning
        """)


@pytest.mark.parametrize("package", ["lightning.fabric", "lightning_fabric"])
def test_fabric_takes_the_plugin(package, tmp_path):
    fabric = importlib.import_module(package).Fabric(accelerator="cpu", plugins=[plugin.CheckpointIO()])
    saved, loaded = torch.nn.Linear(2, 1), torch.nn.Linear(2, 1)
    fabric.save(tmp_path / "new" / "a", {"model": saved, "rule": lambda: 7})
    assert fabric.load(tmp_path / "new" / "a", {"model": loaded}, weights_only=False)["rule"]() == 7
    assert torch.equal(loaded.weight, saved.weight)
