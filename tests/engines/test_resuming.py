"""A run that is killed and resumed ends with the weights of one that was not."""

import signal
import subprocess
import sys

import pytest

from tests.support import HANG_S

COMMON = """
    import os, signal, sys, farpickle, torch
    folder, deaths = sys.argv[1], set(map(int, sys.argv[2:]))
    def perhaps_die(step):
        if step in deaths:
            os.kill(os.getpid(), signal.SIGKILL)
    def network():
        return torch.nn.Sequential(torch.nn.Linear(200, 200), torch.nn.Dropout(), torch.nn.Linear(200, 1))
    def show(model):
        print([each.double().sum().item().hex() for each in model.parameters()])
    torch.manual_seed(0)
    """
TORCH = """
    run = farpickle.Checkpoints(folder, keep=2, compress="weights")
    if run.steps:
        step, model, optimizer, generator = run.load().values()
        torch.set_rng_state(generator)
        print("resumed", file=sys.stderr)
    else:
        step, model = 0, network()
        optimizer = torch.optim.Adam(model.parameters())
    for step in range(step + 1, 13):
        optimizer.zero_grad()
        model(torch.randn(8, 200)).square().mean().backward()
        optimizer.step()
        state = {"step": step, "model": model, "optimizer": optimizer, "generator": torch.get_rng_state()}
        run.save(step, state, wait=False)
        perhaps_die(step)
    show(model)
    """
LIGHTNING = """
    import glob, lightning, farpickle.lightning
    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.network = network()
        def training_step(self, batch, index):
            perhaps_die(self.global_step)
            torch.manual_seed(self.global_step)
            return self.network(torch.randn(8, 200)).square().mean()
        def configure_optimizers(self):
            return torch.optim.Adam(self.parameters())
    last = max(glob.glob(f"{folder}/*.ckpt"), default=None)
    if last:
        print("resumed", file=sys.stderr)
    trainer = lightning.Trainer(
        accelerator="cpu", max_epochs=6, logger=False, enable_progress_bar=False, enable_model_summary=False,
        callbacks=[lightning.pytorch.callbacks.ModelCheckpoint(folder)],
        plugins=[farpickle.lightning.CheckpointIO(wait=False)],
    )
    trainer.fit(model := Model(), torch.utils.data.DataLoader(range(2)), ckpt_path=last)
    show(model)
    """


@pytest.mark.parametrize("job", [TORCH, LIGHTNING], ids=["torch", "lightning"])
def test_killed_run_ends_with_the_same_weights(processes, job):
    pytest.importorskip("lightning")
    script = processes.write("job.py", COMMON, job)

    def run(*arguments):
        command = [sys.executable, script, *arguments]
        return subprocess.run(command, cwd=processes.folder, capture_output=True, text=True, timeout=HANG_S)

    whole, killed, resumed = run("whole"), run("killed", "9"), run("killed")
    assert (whole.returncode, killed.returncode, resumed.returncode) == (0, -signal.SIGKILL, 0), (
        resumed.stderr
    )
    assert "resumed" in resumed.stderr.splitlines()
    assert "0x" in whole.stdout
    assert resumed.stdout == whole.stdout
