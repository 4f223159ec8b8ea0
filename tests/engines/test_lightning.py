"""Lightning's ranks, however they are started."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import HANG_S

EXAMPLE = Path(__file__).parents[2] / "examples" / "lightning_spawn.py"
HOOKED = ("-m", "farpickle", "run")


def python(*words, cwd):
    return subprocess.run([sys.executable, *words], cwd=cwd, capture_output=True, text=True, timeout=HANG_S)


def test_example_runs_only_with_farpickle(tmp_path):
    plain = python(EXAMPLE, cwd=tmp_path)
    assert plain.returncode != 0
    assert "local object" in plain.stderr
    hooked = python(*HOOKED, EXAMPLE, cwd=tmp_path)
    assert hooked.stdout.splitlines()[-1:] == ["ok"], hooked.stderr


TRAINER = """
    import pathlib, torch
    import pytorch_lightning as L

    class Model(L.LightningModule):
        def test_step(self, batch, index):
            rank = self.global_rank
            sent = self.trainer.strategy.broadcast(lambda: rank, src=1)
            pathlib.Path(f"rank{rank}").write_text(str(sent()))

    trainer = L.Trainer(accelerator="cpu", devices=2, strategy="ddp", logger=False)
    trainer.test(Model(), torch.utils.data.DataLoader([0, 1]))
    """

FABRIC = """
    import pathlib
    from lightning.fabric import Fabric

    fabric = Fabric(accelerator="cpu", devices=2, strategy="ddp")
    fabric.launch()
    rank = fabric.global_rank
    pathlib.Path(f"rank{rank}").write_text(str(fabric.broadcast(lambda: rank, src=1)()))
    fabric.barrier()
    """


@pytest.mark.parametrize("source", [TRAINER, FABRIC], ids=["pytorch_lightning", "lightning.fabric"])
def test_ranks_that_ddp_starts_are_hooked_too(processes, source):
    done = python(*HOOKED, processes.write("train.py", source), cwd=processes.folder)
    assert done.returncode == 0, done.stderr
    assert [(processes.folder / f"rank{rank}").read_text() for rank in (0, 1)] == ["1", "1"]
