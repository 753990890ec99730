import pytest
import torch
import torch.nn.functional as F
from torch import nn

from mpp.models.layers import linear
from mpp.models.layers.transformer import Transformer, attend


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


def test_bfloat16_attention_is_attention():
    q, k, v = torch.randn(3, 2, 2, 9, 16).bfloat16()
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
