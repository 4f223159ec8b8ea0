"""What is shared on the sender is shared on arrival, or refused."""

import array
import contextvars
import mmap

import pytest

import farpickle
from tests.support import round_trip

UNSET = object()
REQUEST = contextvars.ContextVar("request")


class Option:
    AUTO = object()

    def __init__(self, *values):
        self.values = values


def test_views_write_to_the_buffer_that_came_with_them():
    numbers = array.array("i", range(6))
    tail, numbers = round_trip((memoryview(numbers)[4:], numbers))
    tail[0] = -1
    assert numbers.tolist() == [0, 1, 2, 3, -1, 5]


def test_two_views_of_one_buffer_overlap():
    whole = memoryview(bytearray(4))
    first, second = round_trip((whole[:3], whole[2:]))
    first[2] = 9
    assert second.tolist() == [9, 0]


def test_view_by_itself_brings_only_its_bytes():
    assert b"private" not in farpickle.dumps([memoryview(bytearray(b"public private"))[:6]])


@pytest.mark.parametrize("narrow", [lambda view: view[::2], memoryview.toreadonly])
def test_view_that_cannot_stay_connected_is_refused(narrow):
    data = bytearray(4)
    assert "shares its memory" in farpickle.explain((data, narrow(memoryview(data)))).problems[0].reason


def test_writable_view_of_a_memory_map_is_refused():
    with mmap.mmap(-1, 4) as mapped, memoryview(mapped) as view:
        reason = farpickle.explain(view).problems[0].reason
    assert "memory map" in reason


def test_markers_of_a_module_and_a_class_keep_their_identity():
    unnamed = object()
    copy = round_trip(Option(UNSET, Option.AUTO, unnamed, unnamed)).values
    assert copy[:2] == (UNSET, Option.AUTO)
    assert copy[2] is copy[3] is not unnamed


def test_marker_of_a_script_is_the_one_that_its_code_compares_with(processes):
    script = """
        import farpickle, os
        MISSING = object()
        class Slot:
            def __init__(self): self.value = MISSING
            def is_empty(self): return self.value is MISSING
        if not os.path.exists("slot.pkl"):
            farpickle.save(Slot(), "slot.pkl")
        assert farpickle.load("slot.pkl").is_empty() and farpickle.load("slot.pkl", code="saved").is_empty()
        """
    processes.run(script)
    processes.run(script)
    processes.run("import farpickle\nassert farpickle.load('slot.pkl').is_empty()", name="other.py")


def test_loading_leaves_the_receivers_context_variables_alone():
    def send():
        REQUEST.set("sender's")
        return farpickle.dumps([REQUEST])

    def receive(data):
        REQUEST.set("receiver's")
        return farpickle.loads(data), REQUEST.get()

    assert contextvars.Context().run(receive, contextvars.Context().run(send)) == ([REQUEST], "receiver's")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("compiled", ["script", "trace"])
def test_optimizer_still_trains_a_compiled_module(compiled):
    torch = pytest.importorskip("torch")
    plain = torch.nn.Sequential(torch.nn.Linear(2, 1))
    model = torch.jit.script(plain) if compiled == "script" else torch.jit.trace(plain, torch.ones(2))
    model.unheard_of = 3
    pair = model, torch.optim.SGD(model.parameters(), lr=1)
    outputs = []
    for model, optimizer in (round_trip(pair), pair):
        model(torch.ones(2)).backward()
        optimizer.step()
        outputs.append((model(torch.ones(2)).item(), model.unheard_of))
    assert outputs[0] == outputs[1]


def test_torchs_warning_about_a_parameters_hook_shows():
    torch = pytest.importorskip("torch")
    weight = torch.nn.Parameter(torch.ones(2))
    weight.register_hook(torch.neg)
    with pytest.warns(UserWarning, match="hook"):
        farpickle.dumps(weight)


def test_data_loader_travels_between_epochs_without_its_workers(processes):
    pytest.importorskip("torch")
    source = """
        from torch.utils.data import DataLoader
        obj = DataLoader(range(4), 2, num_workers=1, persistent_workers=True)
        list(obj)
        """
    processes.send(source, "assert [batch.tolist() for batch in obj] == [[0, 1], [2, 3]]")
