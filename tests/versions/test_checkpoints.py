"""A checkpoint outlives the Python that wrote it."""

import pytest

TRAIN = """
    import dataclasses, enum, threading, warnings
    import numpy as np
    import farpickle

    FLOOR = 1e-9

    class Penalty(enum.Enum):
        NONE = 0.0
        RIDGE = 0.1

    @dataclasses.dataclass(frozen=True)
    class Settings:
        degree: int = 3
        penalty: Penalty = Penalty.NONE

    def standardizer(x):
        mean, spread = x.mean(), x.std()
        return lambda values: (values - mean) / (spread + FLOOR)

    class Estimator:
        def __init__(self, settings):
            self.settings, self.lock = settings, threading.Lock()

        def score(self, x, y):
            return float(np.mean((self.predict(x) - y) ** 2))

    class Polynomial(Estimator):
        def __init__(self, **settings):
            super().__init__(Settings(**settings))

        def __features(self, x):
            return np.stack([self.scale(x) ** power for power in range(self.settings.degree + 1)], axis=1)

        def fit(self, x, y):
            self.scale = standardizer(x)
            features = self.__features(x)
            ridge = self.settings.penalty.value * np.eye(features.shape[1])
            self.weights = np.linalg.solve(features.T @ features + ridge, features.T @ y)
            return self

        def predict(self, x):
            with self.lock:
                return self.__features(x) @ self.weights

    x = np.linspace(-2, 3, 50)
    model = Polynomial(penalty=Penalty.RIDGE).fit(x, np.sin(x))
    warnings.simplefilter("error")
    farpickle.save({"model": model, "epoch": 7}, "model.ckpt", **options)
    print(model.predict(np.array([-1.0, 0.25, 2.5])).tolist())
    """

PREDICT = """
    import dataclasses
    import numpy as np
    import farpickle

    checkpoint = farpickle.load("model.ckpt")
    model = checkpoint["model"]
    assert checkpoint["epoch"] == 7
    np.testing.assert_allclose(model.predict(np.array([-1.0, 0.25, 2.5])), expected)

    model.settings = dataclasses.replace(model.settings, degree=1, penalty=type(model.settings.penalty).NONE)
    x = np.arange(9.0)
    assert model.fit(x, 2 * x + 1).score(x, 2 * x + 1) < 1e-12
    """


def train(processes, python, **options):
    predictions = processes.run(f"options = {options}", TRAIN, name="train.py", python=python)
    (processes.folder / "train.py").unlink()
    return predictions


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize(("sender", "receiver"), [("3.11", "3.14"), ("3.14", "3.11")])
def test_model_class_of_a_script_predicts(processes, pythons, sender, receiver, compress):
    predictions = train(processes, pythons[sender], compress=compress)
    processes.run(f"expected = {predictions}", PREDICT, python=pythons[receiver])


def test_model_saved_again_survives_the_next_upgrade(processes, pythons):
    predictions = train(processes, pythons["3.11"])
    save_again = "import farpickle; farpickle.save(farpickle.load('model.ckpt'), 'model.ckpt')"
    processes.run(save_again, python=pythons["3.13"])
    processes.run(f"expected = {predictions}", PREDICT, python=pythons["3.14"])


def test_checkpoint_without_source_is_refused_with_both_versions(processes, pythons):
    train(processes, pythons["3.11"], portable=False)
    load = """
        import farpickle
        try:
            farpickle.load("model.ckpt")
        except farpickle.PythonVersionError as error:
            print(error)
        """
    message = processes.run(load, python=pythons["3.14"])
    assert "3.11" in message
    assert "3.14" in message
