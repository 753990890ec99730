"""The rewritten embedder against its own layers, run plainly."""

from copy import deepcopy

import pytest
import torch

from mpp.models import MiniPointNet
from mpp.models.layers import routes
from tests.plain import plain_embedder as plain


def scrambled(*args):
    """An embedder with negative norm scales and unusual statistics, as training may leave it."""
    embedder = MiniPointNet(*args)
    for norm in embedder.first_conv[1], embedder.second_conv[1]:
        for tensor in norm.weight, norm.bias, norm.running_mean:
            tensor.data.normal_()
        norm.running_var.uniform_(0.5, 2)
    return embedder


def results(embedder, forward, contents, probe):
    contents = contents.clone().requires_grad_()
    tokens = forward(embedder, contents)
    (tokens * probe.to(tokens.dtype)).sum().backward()
    gradients = {name: parameter.grad for name, parameter in embedder.named_parameters()}
    return dict(tokens=tokens, input=contents.grad, **gradients, **dict(embedder.named_buffers()))


CONTENTS = {
    "random": lambda: torch.randn(3, 5, 7, 3),
    "flat": lambda: torch.randn(3, 5, 7, 3) * torch.tensor([1, 1, 0]),
    "off centre": lambda: torch.randn(3, 5, 7, 3) + 30,
    "patches of 300": lambda: torch.randn(1, 2, 300, 3),
    "one patch": lambda: torch.randn(1, 1, 7, 3),
    "one point a patch": lambda: torch.randn(3, 5, 1, 3),
    "repeated points": lambda: torch.randn(3, 5, 2, 3).repeat(1, 1, 3, 1),
}


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("kind", CONTENTS)
def test_outputs_gradients_and_statistics_are_exact(kind, training, monkeypatch):
    monkeypatch.setattr(routes, "_CHUNK", 400)  # several chunks, the last one short
    fast = scrambled(12, (8, 10, 14)).double().train(training)
    slow = deepcopy(fast)
    for _ in range(2):
        contents = CONTENTS[kind]().double()
        probe = torch.randn(*contents.shape[:2], 12)
        ours = results(fast, MiniPointNet.forward, contents, probe)
        theirs = results(slow, plain, contents, probe)
        if kind == "repeated points":  # any of the equal points may take a maximum's gradient
            for found in ours, theirs:
                found["input"] = found["input"].unflatten(2, (3, 2)).sum(2)
        torch.testing.assert_close(ours, theirs, rtol=1e-9, atol=1e-9)
    with torch.no_grad():
        torch.testing.assert_close(fast(contents), plain(slow, contents), rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("training", [True, False])
def test_kept_patches_are_as_if_all_had_been_embedded(training):
    fast = scrambled(12, (8, 10, 14), 6).double().train(training)
    contents, probe = torch.randn(3, 5, 7, 3).double(), torch.randn(3, 2, 12)
    keep = torch.tensor([[4, 0], [1, 2], [3, 1]])

    def select(embedder, contents):
        return embedder.to_width(plain(embedder, contents))[torch.arange(3)[:, None], keep]

    theirs = results(deepcopy(fast), select, contents, probe)
    ours = results(fast, lambda embedder, contents: embedder(contents, keep), contents, probe)
    torch.testing.assert_close(ours, theirs, rtol=1e-9, atol=1e-9)


def rounding_errors(mixed):
    """Of four results beside float64's: ours, and then the plain layers', (2, 4)."""
    embedder = scrambled(384)
    contents, probe = 0.1 * torch.randn(2, 32, 32, 3), torch.randn(2, 32, 384)
    truth = results(deepcopy(embedder).double(), plain, contents.double(), probe)

    def errors(forward):
        def run(*args):
            with torch.autocast("cpu", enabled=mixed):
                return forward(*args)

        found = results(deepcopy(embedder), run, contents, probe)
        names = "tokens", "first_conv.0.weight", "second_conv.0.weight", "second_conv.1.running_var"
        return torch.stack([(found[n] - truth[n]).norm() / truth[n].norm() for n in names])

    return torch.stack([errors(MiniPointNet.forward), errors(plain)])


@pytest.mark.parametrize(("mixed", "draws"), [(False, 5), (True, 1)])
def test_at_full_size_rounding_is_no_worse_than_in_the_plain_layers(mixed, draws):
    # A gradient jumps where rounding tips a ReLU or a maximum. In float32 that is rare, and large.
    ours, theirs = torch.stack([rounding_errors(mixed) for _ in range(draws)]).median(0).values
    assert (ours < 2 * theirs + 1e-5).all()


def test_the_route_for_gpus_and_export_is_the_same_function(monkeypatch):
    embedder, contents = scrambled(12, (8, 10, 14)).double(), torch.randn(2, 3, 7, 3).double()
    monkeypatch.setattr(torch.compiler, "is_compiling", lambda: True)
    torch.testing.assert_close(embedder(contents), plain(embedder, contents))


def test_parameters_have_the_published_shapes():
    embedder = MiniPointNet(384)
    assert {name: tuple(p.shape) for name, p in embedder.named_parameters() if p.ndim > 1} == {
        "first_conv.0.weight": (128, 3, 1),
        "first_conv.3.weight": (256, 128, 1),
        "second_conv.0.weight": (512, 512, 1),
        "second_conv.3.weight": (384, 512, 1),
    }
    assert sum(parameter.numel() for parameter in embedder.parameters()) == 494_464
