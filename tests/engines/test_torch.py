"""torch after install(): its workers, its ranks and its files."""

import io
import socket
import subprocess
import sys

import pytest
import torch

import farpickle
from tests.support import HANG_S

WORKERS = """
    import threading, farpickle, torch
    import torch.multiprocessing as mp
    from torch.utils.data import DataLoader

    class Tagged(torch.Tensor):
        pass

    class Temporary:
        def __reduce__(self):
            return torch.clone, (torch.arange(3),)

    def fill(rank, tensors, generator, temporary, results):
        for tensor in tensors():
            tensor.data.fill_(7)
        results.put((torch.rand((), generator=generator).item(), temporary.tolist()))

    if __name__ == "__main__":
        farpickle.install()
        shared = [torch.zeros(2), torch.nn.Parameter(torch.zeros(2)), torch.zeros(2).as_subclass(Tagged)]
        shared = [tensor.share_memory_() for tensor in shared]
        generator, results = torch.Generator().manual_seed(3), mp.get_context("spawn").SimpleQueue()
        mp.spawn(fill, (lambda: shared, generator, Temporary(), results))
        assert [tensor.tolist() for tensor in shared] == [[7, 7]] * 3, shared
        assert results.get() == (torch.rand((), generator=generator).item(), [0, 1, 2])

        class Rows:
            def __init__(self):
                self.lock, self.generator = threading.Lock(), torch.Generator()
            def __len__(self):
                return 2
            def __getitem__(self, index):
                return index

        for method in {"spawn", mp.get_all_start_methods()[0]}:
            options = {"num_workers": 1, "multiprocessing_context": method}
            batches = list(DataLoader(Rows(), collate_fn=lambda r: (torch.tensor(r), lambda: r), **options))
            seen = [(tensor.tolist(), tensor.is_shared(), f()) for tensor, f in batches]
            assert seen == [([0], True, [0]), ([1], True, [1])]
        try:
            list(DataLoader(Rows(), num_workers=1, collate_fn=lambda rows: {"rows": (r for r in rows)}))
        except farpickle.UnpicklableError as error:
            print(error.problems[0].path)
    """


def test_workers_get_lambdas_generators_and_shared_tensors(processes):
    assert processes.run(WORKERS) == "obj[1]['rows']\n"


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_generator_reaches_a_spawned_child(processes):
    source = """
        import farpickle, torch

        def draw(generator):
            return generator.device.type, torch.rand(3, generator=generator, device="cuda").tolist()

        if __name__ == "__main__":
            farpickle.install()
            generator = torch.Generator("cuda").manual_seed(5)
            draw(generator)
            results = torch.multiprocessing.get_context("spawn").SimpleQueue()
            torch.multiprocessing.spawn(lambda _: results.put(draw(generator)))
            print(results.get() == draw(generator))
        """
    assert processes.run(source) == "True\n"


RANK = """
    import pathlib, threading, torch
    import torch.distributed as dist

    class Known:
        pass

    def known():
        pass

    dist.init_process_group("gloo")
    rank = dist.get_rank()
    gathered = [None, None]
    dist.all_gather_object(gathered, (lambda: rank, Known(), known, torch.tensor([rank])))
    assert [(f(), type(k), g, t.item()) for f, k, g, t in gathered] == [(r, Known, known, r) for r in (0, 1)]

    sent = [None]
    if rank == 0:
        class OnlyHere:
            def __init__(self):
                self.lock, self.value = threading.Lock(), 4
        sent = [OnlyHere()]
    dist.broadcast_object_list(sent)
    got = [None]
    dist.scatter_object_list(got, [lambda: "a", lambda: "b"])
    pathlib.Path(f"rank{rank}").write_text(f"{sent[0].value}{got[0]()}")
    dist.destroy_process_group()
    """


def test_ranks_of_torchrun_send_objects_to_each_other(processes):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        free_port = probe.getsockname()[1]
    script = processes.write("rank.py", RANK)
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
    address = ["--master-addr=127.0.0.1", f"--master-port={free_port}"]
    command = [sys.executable, "-m", "farpickle", "run", *torchrun, *address, script]
    done = subprocess.run(command, cwd=processes.folder, capture_output=True, text=True, timeout=HANG_S)
    assert done.returncode == 0, done.stderr
    assert [(processes.folder / f"rank{rank}").read_text() for rank in (0, 1)] == ["4a", "4b"]


@pytest.mark.parametrize("zipped", [True, False])
def test_save_and_load_with_farpickle_as_pickle_module(zipped):
    def saved(obj):
        file = io.BytesIO()
        torch.save(obj, file, pickle_module=farpickle, _use_new_zipfile_serialization=zipped)
        return io.BytesIO(file.getvalue())

    model = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.BatchNorm1d(2))
    optimizer = torch.optim.Adam(model.parameters())
    model(torch.rand(3, 2)).sum().backward()
    optimizer.step()
    extras = {"size": torch.Size([1]), "dtype": torch.half, "device": torch.device("cpu"), "set": {1}}
    extras |= {"bytes": b"a", "complex": 1j, "bytearray": bytearray(b"b")}
    plain = {"model": model.state_dict(keep_vars=True), "optimizer": optimizer.state_dict(), "extras": extras}
    loaded = torch.load(saved(plain), weights_only=True)
    assert loaded["extras"] == extras
    assert loaded["model"]._metadata == plain["model"]._metadata
    torch.testing.assert_close(loaded["model"], plain["model"])
    torch.testing.assert_close(loaded["optimizer"]["state"], plain["optimizer"]["state"])

    base, generator = torch.arange(4.0), torch.Generator().manual_seed(1)
    rich = {"views": (base, base[2:]), "f": lambda: 3, "generator": generator, "model": model}
    for options in ({"pickle_module": farpickle}, {"weights_only": False}):
        loaded = torch.load(saved(rich), **options)
        loaded["views"][0][2] = 9
        assert (loaded["views"][1].tolist(), loaded["f"]()) == ([9, 3], 3)
        assert torch.equal(loaded["generator"].get_state(), generator.get_state())
        assert torch.equal(loaded["model"][0].weight, model[0].weight)
