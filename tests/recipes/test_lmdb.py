import pytest

import farpickle
from tests.support import round_trip

lmdb = pytest.importorskip("lmdb")


def test_only_a_read_only_environment_travels(processes, tmp_path):
    with lmdb.open(str(tmp_path / "db"), max_dbs=1) as env:
        named = env.open_db(b"named")
        with env.begin(named, write=True) as transaction:
            transaction.put(b"key", b"value")
        with pytest.raises(farpickle.UnpicklableError, match="readonly=True"):
            farpickle.dumps(env)
    with lmdb.open(str(tmp_path / "db"), readonly=True, lock=False) as env:
        data = farpickle.dumps(env)
        assert round_trip(env) is env
        with env.begin() as transaction, pytest.raises(farpickle.UnpicklableError, match=r"begin\(\)"):
            farpickle.dumps(transaction)
    processes.load(
        data,
        """
        assert obj.begin(obj.open_db(b"named")).get(b"key") == b"value"
        assert obj.flags()["readonly"] and not obj.flags()["lock"]
        assert _loader.load(open("stream.pkl", "rb")) is obj
        """,
    )
    (tmp_path / "db" / "data.mdb").unlink()
    with pytest.raises(FileNotFoundError):
        farpickle.loads(data)
