import pickle

import pytest

import farpickle

torch = pytest.importorskip("torch")

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_a_generator_continues_where_it_was(device):
    generator = torch.Generator(device).manual_seed(5)
    torch.rand(7, generator=generator, device=device)
    data = farpickle.dumps(generator)
    assert b"farpickle" not in data
    copy = pickle.loads(data)
    assert (copy.device, copy.initial_seed()) == (generator.device, 5)
    assert torch.equal(*(torch.rand(9, generator=each, device=device) for each in (copy, generator)))


def test_parametrized_modules_compute_and_train_the_same(processes):
    processes.send(
        """
        import torch
        from torch import nn
        from torch.nn.utils import parametrizations
        layers = [
            parametrizations.weight_norm(nn.Linear(3, 3)),
            parametrizations.orthogonal(nn.Linear(3, 3)),
            parametrizations.spectral_norm(nn.Linear(3, 3)),
            nn.utils.weight_norm(nn.Linear(3, 3)),
            nn.utils.spectral_norm(nn.Linear(3, 3)),
            parametrizations.weight_norm(nn.LSTM(3, 3), "weight_hh_l0"),
        ]
        model = nn.Sequential(*layers).eval()
        obj = model, model(torch.ones(1, 3))[0].detach()
        """,
        """
        import torch
        model, expected = obj
        output = model(torch.ones(1, 3))[0]
        assert torch.allclose(output, expected)
        output.sum().backward()
        assert all(parameter.grad is not None for parameter in model.parameters())
        model.load_state_dict(model.state_dict())
        torch.nn.utils.parametrize.remove_parametrizations(model[0], "weight")
        assert type(model[0]) is torch.nn.Linear
        """,
    )
