"""A session is saved in one Jupyter kernel, and continued in another."""

import contextlib

from jupyter_client.manager import start_new_kernel

from tests.support import HANG_S, join


@contextlib.contextmanager
def kernel(folder):
    manager, client = start_new_kernel(cwd=str(folder), startup_timeout=HANG_S)

    def run(cell):
        shown = []
        reply = client.execute_interactive(
            join(cell),
            timeout=HANG_S,
            output_hook=lambda message: shown.append(message["content"].get("text", "")),
        )
        assert reply["content"]["status"] == "ok", "\n".join(reply["content"]["traceback"])
        return "".join(shown)

    try:
        yield run
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def test_session_goes_on_in_a_new_kernel(tmp_path):
    (tmp_path / "log.txt").write_text("one\ntwo\n")
    with kernel(tmp_path) as run:
        run("import farpickle, pandas as pd, sklearn.linear_model, xml.dom.minidom")
        run("frame = pd.DataFrame({'x': [0, 1, 2], 'y': [1, 3, 5]}); frame")
        run("model = sklearn.linear_model.LinearRegression().fit(frame[['x']], frame.y)")
        run("class Shop:\n    def price(self): return RATE * 10\nRATE = 2\nshop = Shop()")
        run("log = open('log.txt'); log.readline()\nbatches = (n for n in range(3))")
        warning = run("farpickle.save_session('work.pkl')")
        assert warning.count("CopyWarning") == 1
        assert "batches: A generator" in warning
    with kernel(tmp_path) as run:
        run("import farpickle; farpickle.load_session('work.pkl')")
        run("assert len(In) == 3 and not Out and '_2' not in globals()")
        run("assert round(model.predict(pd.DataFrame({'x': [3]}))[0]) == 7 and frame.y.sum() == 9")
        run("assert log.readline() == 'two\\n' and isinstance(batches, farpickle.Omitted)")
        run("RATE = 3\nassert shop.price() == 30 and type(shop) is Shop and xml.dom.minidom.Node")
        run("del batches; farpickle.save_session('work.pkl')")
    with kernel(tmp_path) as run:
        run("import farpickle; farpickle.load_session('work.pkl')")
        run("RATE += 1\nassert shop.price() == 40 and type(shop) is Shop")
