from copy import deepcopy

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from mpp.models import SetAggregation
from mpp.models.layers import linear, norm_relu
from mpp.models.layers.recompute import GELU
from mpp.models.layers.transformer import Transformer, attend
from tests.plain import plain_transformer


@pytest.mark.parametrize("shape", [(32, 6), (7, 6), (4, 5, 6)])
@pytest.mark.parametrize("bias", [True, False])
def test_the_convolution_route_is_a_linear_layer(shape, bias, monkeypatch):
    monkeypatch.setattr(linear, "_PREFER_CONVOLUTION", True)
    monkeypatch.setattr(linear, "_SMALL_PRODUCT", 0)
    layer, x = linear.Linear(6, 9, bias), torch.randn(shape, requires_grad=True)
    inputs = [x, *layer.parameters()]
    ours, theirs = layer(x).relu_(), F.linear(*inputs).relu()
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(
        *(torch.autograd.grad(y.square().sum(), inputs) for y in (ours, theirs))
    )


@pytest.mark.parametrize(("tokens", "training"), [(9, True), (9, False), (600, False)])
def test_bfloat16_attention_is_attention(tokens, training):
    q, k, v = torch.randn(3, 2, 2, tokens, 16).bfloat16().requires_grad_(training)
    expected = F.scaled_dot_product_attention(q.double(), k.double(), v.double())
    torch.testing.assert_close(attend(q, k, v).double(), expected, atol=0.03, rtol=0)


def test_blocks_are_torchs_pre_norm_layers_with_positions_added_before_each():
    ours = Transformer(12, depth=2, heads=3, mlp_ratio=4, drop_path=0).double()
    tokens, positions = torch.randn(2, 2, 5, 12).double()
    x = tokens
    for block in ours.blocks:
        layer = nn.TransformerEncoderLayer(12, 3, 48, 0, "gelu", batch_first=True, norm_first=True)
        layer.double().self_attn.in_proj_weight = block.attn.qkv.weight
        layer.self_attn.out_proj = block.attn.proj
        layer.linear1, layer.linear2 = block.mlp.fc1, block.mlp.fc2
        x = layer(x + positions)
    torch.testing.assert_close(ours(tokens, positions), F.layer_norm(x, (12,)))


def test_drop_path_rises_from_zero():
    blocks = Transformer(8, depth=3, heads=2, mlp_ratio=4, drop_path=0.1).blocks
    assert [block.drop_rate for block in blocks] == pytest.approx([0, 0.05, 0.1])


@pytest.mark.parametrize("compiling", [False, True])
@pytest.mark.parametrize("first", [0, 3])
@pytest.mark.parametrize(("clouds", "rate"), [(6, 0.5), (2, 0.01), (2, 0.99)])  # some, none, all
def test_skipped_paths_and_tokens_change_nothing(clouds, rate, first, compiling, monkeypatch):
    monkeypatch.setattr(torch.compiler, "is_compiling", lambda: compiling)
    model = Transformer(12, depth=3, heads=3, mlp_ratio=4, drop_path=rate).double()
    for parameter in model.parameters():
        parameter.data.add_(0.2 * torch.randn_like(parameter))
    inputs = [torch.randn(clouds, 5, 12).double().requires_grad_() for _ in range(2)]

    def results(forward):
        torch.manual_seed(1)
        y = forward()
        return y, torch.autograd.grad(y.sin().sum(), [*inputs, *model.parameters()])

    ours = results(lambda: model.tail(*inputs, first))
    theirs = results(lambda: plain_transformer(model, *inputs)[:, first:])
    torch.testing.assert_close(ours, theirs, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("route", ["plain", "convolution"])
@pytest.mark.parametrize("edited", [False, True])
def test_an_activation_is_made_again_and_not_kept(route, edited, monkeypatch):
    monkeypatch.setattr(linear, "_PREFER_CONVOLUTION", route == "convolution")
    monkeypatch.setattr(linear, "_SMALL_PRODUCT", 0)
    layer, x = linear.Linear(6, 9), torch.randn(4, 8, 6, requires_grad=True)

    def results(activation):
        between = activation(x)
        y = layer(between.mul_(2) if edited else between)
        if isinstance(activation, GELU) and not edited:
            between.data.zero_()  # a kept copy would now give a wrong gradient
        return y, torch.autograd.grad(y.square().sum(), [x, *layer.parameters()])

    torch.testing.assert_close(results(GELU()), results(nn.GELU()), rtol=0, atol=0)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-9), (torch.bfloat16, 0.02)])
def test_norm_and_relu_in_chunks_are_the_plain_layers(dtype, tolerance, monkeypatch):
    monkeypatch.setattr(norm_relu, "_LARGE", 0)
    monkeypatch.setattr(norm_relu, "_CHANNELS", 4)
    ours = nn.BatchNorm1d(6).to(torch.promote_types(dtype, torch.float32))
    nn.init.normal_(ours.weight), nn.init.normal_(ours.bias)
    theirs = deepcopy(ours).double()
    x, probe = (3 * torch.randn(70, 6) + 5).to(dtype).requires_grad_(), torch.randn(70, 6).to(dtype)

    def results(norm, y):
        inputs = [x, *norm.parameters()]
        first = torch.autograd.grad(y, inputs, probe.to(y.dtype), retain_graph=True)
        return y, first, torch.autograd.grad(y, inputs, probe.to(y.dtype)), norm.state_dict()

    torch.testing.assert_close(
        results(ours, norm_relu.norm_relu(ours, x.clone())),
        results(theirs, theirs(x.double()).relu()),
        rtol=tolerance,
        atol=tolerance,
        check_dtype=False,
    )


def test_gradients_hold_under_torch_func():
    model, other = (Transformer(8, 2, 2, 4, 0).double() for _ in range(2))
    for parameter in other.parameters():
        parameter.data.add_(0.3 * torch.randn_like(parameter))
    inputs, given = tuple(torch.randn(2, 3, 5, 8).double()), dict(other.named_parameters())

    def loss(parameters):
        return torch.func.functional_call(model, parameters, inputs).sin().sum()

    expected = torch.autograd.grad(
        plain_transformer(other, *inputs).sin().sum(), other.parameters()
    )
    torch.testing.assert_close(torch.autograd.grad(loss(given), other.parameters()), expected)
    torch.testing.assert_close(tuple(torch.func.grad(loss)(given).values()), expected)


@pytest.mark.filterwarnings("ignore")
def test_a_trace_keeps_none_of_its_examples_padding():
    model = SetAggregation(8, (4, 4)).eval()
    padded, other = torch.randn(2, 3, 1, 3).repeat(1, 1, 6, 1), torch.randn(2, 3, 6, 3)
    torch.testing.assert_close(torch.export.export(model, (padded,)).module()(other), model(other))
