"""The rewritten embedder against its own layers, run plainly."""

from copy import deepcopy

import pytest
import torch

from mpp.models import MiniPointNet
from mpp.models.layers import routes
from mpp.models.layers.linear import linear
from mpp.models.layers.linear_max import linear_max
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


def full_size():
    return scrambled(384), 0.1 * torch.randn(2, 32, 32, 3), torch.randn(2, 32, 384)


def errors(found, truth):
    """Relative, of all but the biases that a batch norm cancels, whose gradient is 0."""
    names = truth.keys() - {"first_conv.0.bias", "first_conv.3.bias", "second_conv.0.bias"}
    floats = (name for name in sorted(names) if truth[name].is_floating_point())
    return torch.stack([(found[name] - truth[name]).norm() / truth[name].norm() for name in floats])


def following(choices):
    """The plain layers, but each ReLU and maximum chooses as told, if that is within rounding."""

    def mlp(layers, x, passed, winners):
        x = layers[:2](x)
        assert (x.relu() - x * passed).max() < 1e-5
        x = layers[3](x * passed)
        pooled = x.gather(2, winners[..., None])
        assert (x.amax(2, keepdim=True) - pooled).max() < 1e-5
        return x, pooled

    def forward(embedder, contents):
        x, pooled = mlp(embedder.first_conv, contents.flatten(0, 1).mT, *choices[0])
        _, tokens = mlp(embedder.second_conv, torch.cat([pooled.expand_as(x), x], 1), *choices[1])
        return tokens.view(*contents.shape[:2], -1)

    return forward


@pytest.mark.parametrize("seed", [0, 20])
def test_at_full_size_float32_is_off_only_by_rounding(seed, monkeypatch):
    # In about one draw of ten, rounding tips one of a million ReLUs or maxima, in the plain layers
    # too, and a gradient jumps by 1e-3. So float64 is made to choose as float32 did.
    torch.manual_seed(seed)
    (embedder, contents, probe), choices = full_size(), []

    def noting(x, weight):
        choices.append((x.mT > 0, linear(x.detach(), weight.detach()).argmax(1)))
        return linear_max(x, weight)

    monkeypatch.setattr("mpp.models.embedders.mini_pointnet.linear_max", noting)
    found = results(deepcopy(embedder), MiniPointNet.forward, contents, probe)
    truth = results(embedder.double(), following(choices), contents.double(), probe)
    assert errors(found, truth).max() < 5e-6


def test_at_full_size_bfloat16_rounds_no_worse_than_in_the_plain_layers():
    embedder, contents, probe = full_size()
    truth = results(deepcopy(embedder).double(), plain, contents.double(), probe)
    ours, theirs = (
        errors(results(deepcopy(embedder), torch.autocast("cpu")(forward), contents, probe), truth)
        for forward in (MiniPointNet.forward, plain)
    )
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
