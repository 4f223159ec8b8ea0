import pytest

import farpickle
from tests.support import round_trip


class Estimator:
    def __init__(self):
        self.depth = 3

    def fit(self):
        return self

    def get_params(self):
        return {"depth": self.depth}

    def __getstate__(self):
        return self.model_

    def __setstate__(self, state):
        raise AssertionError("only for a fitted estimator")


class Popping(Estimator):
    def __getstate__(self):
        return dict(vars(self)).pop("model_")


@pytest.mark.parametrize("cls", [Estimator, Popping])
def test_an_unfitted_estimator_arrives_with_a_warning(cls):
    with pytest.warns(farpickle.CopyWarning, match="fit"):
        assert round_trip(cls()).get_params() == {"depth": 3}


@pytest.mark.parametrize("error", [AttributeError, RuntimeError, KeyError])
def test_a_deliberate_refusal_stands(error):
    class Refusing(Estimator):
        def __getstate__(self):
            raise error("fit it first")

    with pytest.raises(error, match="fit it first"):
        farpickle.dumps(Refusing())


def test_a_fault_in_a_fitted_estimator_is_not_hidden():
    estimator = Estimator()
    estimator.weights_ = [1]
    with pytest.raises(AttributeError, match="model_"):
        farpickle.dumps(estimator)
