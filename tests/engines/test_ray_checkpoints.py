"""Ray Train and Tune persist each local file by replacing it."""

import importlib.util

import pytest

from tests.engines.test_ray import EXAMPLES, python

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="needs Ray")


def test_example_has_no_blended_checkpoint(tmp_path):
    """Its failure under plain Python is a race, so that is not asserted."""
    hooked = python(tmp_path, "-m", "farpickle", "run", EXAMPLES / "train_checkpoint.py")
    assert hooked.returncode == 0, hooked.stderr
    assert "ok" in hooked.stdout.splitlines()


def test_workers_of_train_v1_and_tune_replace_files(processes):
    source = """
        import os, pathlib, tempfile
        import ray, ray.train, ray.tune, farpickle
        from ray.train._internal.session import get_session
        from ray.train.data_parallel_trainer import DataParallelTrainer

        def report(api):
            # A file that is written in place also changes under its other name.
            earlier = pathlib.Path(get_session().storage.trial_fs_path, "checkpoint_000000", "model")
            earlier.parent.mkdir(parents=True)
            earlier.write_text("old")
            os.link(earlier, earlier.with_name("witness"))
            with tempfile.TemporaryDirectory() as folder:
                pathlib.Path(folder, "model").write_text("new")
                api.report({"loss": 0}, checkpoint=api.Checkpoint.from_directory(folder))

        farpickle.install()
        ray.init(address="local", num_cpus=2, include_dashboard=False, object_store_memory=200 * 2**20)
        storage = {"storage_path": os.path.abspath("results"), "verbose": 0}
        trainer = DataParallelTrainer(
            lambda: report(ray.train),
            scaling_config=ray.train.ScalingConfig(num_workers=1),
            run_config=ray.train.RunConfig(**storage),
        )
        tuner = ray.tune.Tuner(lambda config: report(ray.tune), run_config=ray.tune.RunConfig(**storage))
        for result in (trainer.fit(), tuner.fit()[0]):
            files = {path.name: path.read_text() for path in pathlib.Path(result.checkpoint.path).iterdir()}
            assert files == {"model": "new", "witness": "old"}, files
        ray.shutdown()
        """
    processes.run(source, env={"RAY_TRAIN_V2_ENABLED": "0"})


def test_copies_are_rays_own_apart_from_the_replace(processes):
    for name in ("model.gz", "deep/er/shard", "deep/plot.png", "logs/out"):
        processes.write(f"source/{name}", name)
    (processes.folder / "source" / "empty").mkdir()
    source = """
        import os, pathlib, fsspec, pytest, farpickle
        from pyarrow import fs
        from ray.train._internal import storage as v1
        from ray.train.v2._internal.execution import storage as v2

        source, local = os.path.abspath("source"), fs.LocalFileSystem()

        def tree(top):
            return {p.relative_to(top): p.is_file() and p.read_bytes() for p in top.rglob("*")}

        def wrapped(protocol):
            return fs.PyFileSystem(fs.FSSpecHandler(fsspec.filesystem(protocol)))

        def copy_all(storage, name):
            top = pathlib.Path(name).absolute()
            for folder in ("all", "subtree", "fsspec", "download"):
                (top / folder).mkdir(parents=True)
                (top / folder / "model.gz").write_text("old")
                os.link(top / folder / "model.gz", top / folder / "witness")
            storage._upload_to_fs_path(source + "/", local, f"{top}/all")
            storage._upload_to_fs_path(source, fs.SubTreeFileSystem(str(top), local), "subtree")
            storage._upload_to_fs_path(source, wrapped("file"), f"{top}/fsspec")
            storage._upload_to_fs_path(source, local, f"{top}/some", exclude=["*.png", "logs/*"])
            storage._upload_to_fs_path(f"{source}/model.gz", local, f"{top}/one/file")
            storage._upload_to_fs_path(source, wrapped("memory"), f"/{name}")
            storage._pyarrow_fs_copy_files(f"/{name}", f"{top}/back", wrapped("memory"), local)
            storage._download_from_fs_path(wrapped("memory"), f"/{name}", f"{top}/download")
            with pytest.raises(FileNotFoundError):
                storage._upload_to_fs_path(f"{source}/absent", local, f"{top}/none")
            return tree(top)

        for number, storage in enumerate((v1, v2)):
            expected = copy_all(storage, f"plain{number}")
            for folder in ("all", "subtree", "fsspec"):
                assert expected[pathlib.Path(folder, "witness")] != b"old"
                expected[pathlib.Path(folder, "witness")] = b"old"
            farpickle.install("ray")
            assert copy_all(storage, f"hooked{number}") == expected
            farpickle.uninstall()
        """
    processes.run(source)
