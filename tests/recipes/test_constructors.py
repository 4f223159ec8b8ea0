"""Objects that pickle writes, and then fails on or changes when it loads them."""

import pickle

import pytest

import farpickle
from tests.support import every_protocol


class Template:
    def __new__(cls, source):
        self = super().__new__(cls)
        self.source, self.itself = source, self
        return self


class Point(tuple):
    def __new__(cls, x, y):
        return super().__new__(cls, (x, y))


class Metres(float):
    def __new__(cls, value, *, origin):
        self = super().__new__(cls, value)
        self.origin = origin
        return self


class Table(dict):
    def __new__(cls, title):
        return super().__new__(cls)

    def __init__(self, title):
        super().__init__(title=title)


class Counted:
    made = 0

    def __new__(cls, optional=None):
        cls.made += 1
        return super().__new__(cls)


@every_protocol
def test_new_that_needs_arguments_is_left_out(protocol):
    originals = [Template("hi"), Point(1, 2), Metres(2.5, origin="sea"), Table("t")]
    template, *values = pickle.loads(farpickle.dumps(originals, protocol))
    assert (template.source, template.itself) == ("hi", template)
    assert values == originals[1:]
    assert [type(value) for value in values] == [Point, Metres, Table]
    assert values[1].origin == "sea"


def test_new_that_pickle_can_call_is_still_called():
    data, before = farpickle.dumps(Counted()), Counted.made
    farpickle.loads(data)
    assert Counted.made == before + 1


def test_argument_parser_still_suppresses(processes):
    source = """
        import argparse
        obj = argparse.ArgumentParser()
        obj.add_argument("--n", type=lambda text: 2 * int(text))
        obj.add_argument("--quiet", default=argparse.SUPPRESS)
        obj.add_subparsers().add_parser("train")
        """
    processes.send(source, "assert vars(obj.parse_args(['--n', '2'])) == {'n': 4}")


def test_scripted_module_computes_the_same(processes):
    pytest.importorskip("torch")
    source = """
        import torch
        module = torch.jit.script(torch.nn.Linear(2, 2))
        obj = module, module(torch.ones(2)).tolist()
        """
    processes.send(source, "import torch; assert obj[0](torch.ones(2)).tolist() == obj[1]")


def test_tensorboard_writer_writes_beside_the_original(processes):
    pytest.importorskip("tensorboard")
    source = """
        from torch.utils.tensorboard import SummaryWriter
        obj = SummaryWriter("logs")
        obj.add_scalar("loss", 1.0, 0)
        """
    check = """
        from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
        obj.add_scalar("loss", 0.5, 1)
        obj.close()
        assert {event.value for event in EventAccumulator("logs").Reload().Scalars("loss")} == {1.0, 0.5}
        """
    processes.send(source, check)
