import pytest

import farpickle

distributed = pytest.importorskip("distributed")


def test_a_client_connects_to_the_same_scheduler_on_first_use(processes):
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=1, processes=False, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        data = farpickle.dumps(client)
        processes.load(
            data,
            """
            import distributed
            assert isinstance(obj, distributed.Client)
            with _loader.loads(_loader.dumps(obj)) as client:
                assert client.submit(abs, -3).result() == 3
                client.set_metadata("answer", 42)
            """,
        )
        assert client.get_metadata("answer") == 42
    assert "127.0.0.1" in repr(farpickle.loads(data))  # loading needs no scheduler
    with pytest.raises(farpickle.UnpicklableError, match="not connected"):
        farpickle.dumps(client)
