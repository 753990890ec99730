"""MaskPoint and Point-MAE, against plain layers in float64 and cases worked by hand."""

import math
from copy import deepcopy

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

import mpp
from mpp.errors import UserError
from mpp.models.groupers import Patches
from mpp.models.heads import OccupancyHead
from mpp.models.losses import ChamferLoss, FocalLoss
from mpp.models.necks import QueryDecoder
from mpp.models.selfsup import QuerySampler
from tests.support import MICRO_MODEL, assert_identical

MICRO = {key: MICRO_MODEL[key] for key in ("grouper", "backbone")}
MOCO = dict(type="MomentumContrast", channels=6, queue_size=7, momentum=0.9)


def maskpoint(**changes):
    changes = dict(sampler=dict(num_real=24, num_fake=20), masker=dict(ratio=0.6)) | changes
    return mpp.get_model("maskpoint/pretrain_demo", **MICRO, **changes)


def point_mae():
    return mpp.get_model("pointmae/pretrain_demo", **MICRO)


def test_queries_against_brute_force():
    points = F.normalize(torch.randn(2, 300, 3).double(), dim=2) + 50
    queries, real, counted = QuerySampler(100, 400)(points)
    assert real[:, :100].all() and not real[:, 100:].any() and counted[:, :100].all()
    for cloud, asked, kept in zip(points, queries, counted, strict=True):
        on, off = asked[:100], asked[100:]
        to_cloud = (asked[:, None] - cloud).norm(dim=2).amin(1)
        spacing = (on[:, None] - on).norm(dim=2).fill_diagonal_(9).amin(1).mean()
        assert to_cloud[:100].max() == 0 and kept[100:].equal(to_cloud[100:] >= spacing)
        assert 0 < kept[100:].sum() < 400
        fractions = (off - on.amin(0)) / (on.amax(0) - on.amin(0))
        assert fractions.amin(0).min() >= 0 and fractions.amin(0).max() < 0.05
        assert fractions.amax(0).max() <= 1 and fractions.amax(0).min() > 0.95


def test_the_focal_loss_by_hand():
    logits = torch.tensor([[[0, math.log(3)], [math.log(4), math.log(4)], [9, 9]]])
    real, counted = torch.tensor([[True, False, False]]), torch.tensor([[True, True, False]])
    weights_and_chances = [(0.75, 1 / 2), (0.25, 3 / 4), (0.25, 4 / 5), (0.75, 1 / 5)]
    total = sum(-weight * (1 - p) ** 2 * math.log(p) for weight, p in weights_and_chances)
    assert FocalLoss()(logits, real, counted).item() == pytest.approx(total / 4)


def test_the_chamfer_loss_and_its_gradient():
    predicted, truth = torch.randn(2, 2, 3, 5, 3).double()
    squared = (predicted.requires_grad_()[..., None, :] - truth[:, :, None]).square().sum(-1)
    losses = ChamferLoss()(predicted, truth), (squared.amin(2) + squared.amin(3)).mean((1, 2))
    torch.testing.assert_close(*losses)
    torch.testing.assert_close(*(torch.autograd.grad(loss.sum(), predicted) for loss in losses))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_the_chamfer_loss_is_in_float32_and_flat_at_equal_patches(dtype):
    truth = (300 * torch.randn(2, 3, 5, 3)).to(dtype)  # whose squares would overflow float16
    predicted = torch.stack([truth[0], -truth[1]]).requires_grad_()
    with torch.autocast("cpu", dtype, enabled=dtype != torch.float32):
        loss = ChamferLoss()(predicted, truth)
    torch.testing.assert_close(loss, ChamferLoss()(predicted.double(), truth.double()).float())
    loss[0].backward()
    assert loss[0] == 0 and not predicted.grad.any()


def plain_decoder(decoder, queries, memory, places):
    x = torch.zeros_like(queries)
    for block in decoder.blocks:
        attn = block.attn
        into = torch.cat([part.weight for part in (attn.q_proj, attn.k_proj, attn.v_proj)])
        weights = {"in_proj_weight": into, **dict(attn.proj.named_parameters("out_proj"))}
        plain = nn.MultiheadAttention(x.shape[2], attn.heads, batch_first=True).double()
        inputs = block.norm1(x) + queries, memory + places, memory
        x = x + torch.func.functional_call(plain, weights, inputs)[0]
        x = x + block.mlp.fc2(F.gelu(block.mlp.fc1(block.norm2(x))))
    return x


@pytest.mark.parametrize("visible", [2, 9])  # with 2, the first block works on its table
@pytest.mark.parametrize("depth", [1, 2])
@pytest.mark.parametrize("folded", [True, False])
def test_the_decoder_is_torchs_attention(visible, depth, folded):
    decoder, then = QueryDecoder(12, depth, heads=3).double(), nn.Linear(12, 5).double()
    for parameter in decoder.parameters():
        parameter.data.normal_(std=0.3)
    inputs = [torch.randn(2, n, 12).double().requires_grad_() for n in (20, visible, visible)]
    leaves = [*inputs, *decoder.parameters(), *then.parameters()]
    ours = decoder(*inputs, then) if folded else then(decoder(*inputs))
    theirs = then(plain_decoder(decoder, *inputs))
    results = [(y, *torch.autograd.grad(y.sin().sum(), leaves)) for y in (ours, theirs)]
    torch.testing.assert_close(*results, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("mixed, tolerance", [(False, 1e-5), (True, 0.03)])
def test_decoding_is_the_head_after_the_decoder_in_fewer_products(mixed, tolerance):
    model = mpp.get_model("zoo/tiny_maskpoint_modelnet40")
    points, (memory, places) = torch.randn(2, 512, 3), torch.randn(2, 2, 4, 128)
    with FlopCounterMode(display=False) as ours, torch.autocast("cpu", torch.bfloat16, mixed):
        logits = model.decode(points, memory, places)
    model.double()
    with FlopCounterMode(display=False) as theirs:
        queries = model.backbone.position(points.double())
        plain = model.head(plain_decoder(model.neck, queries, memory.double(), places.double()))
    assert (logits - plain).abs().max() < tolerance * plain.abs().max()
    assert ours.get_total_flops() < theirs.get_total_flops() / 2


def test_the_head_runs_a_layer_added_to_it():
    head, decoded = OccupancyHead(8), torch.randn(2, 5, 8)
    expected = head(decoded).sigmoid()
    torch.testing.assert_close(head.append(nn.Sigmoid())(decoded), expected)


@pytest.mark.parametrize("class_token", [True, False])
def test_occupancy_comes_from_the_visible_patches_alone(class_token):
    model, points = maskpoint(class_token=class_token).double(), torch.randn(1, 64, 3).double()
    (sample,) = model(points, mode="predict")
    visible, queries = sample["visible"], sample["queries"][None, 5:9]
    shown = Patches(sample["contents"][None, visible], sample["centres"][None, visible])
    alone = model.occupancy(shown, torch.arange(4)[None], queries)
    torch.testing.assert_close(alone[0], sample["pred_occupancy"][5:9])
    assert model(points).shape == (1, 8, 16)


def test_point_mae_sees_where_hidden_patches_lie_and_not_what_they_hold():
    model = point_mae()
    patches = model.grouper(torch.randn(1, 64, 3))
    mask = model.masker(patches.centres)

    def rebuilt_after_moving(field):
        moved = deepcopy(patches)
        getattr(moved, field)[0, mask.hidden[0]] += 1
        return model.pretext(moved, mask)[1]["pred_contents"]

    rebuilt = model.pretext(patches, mask)[1]["pred_contents"]
    assert rebuilt.shape == (1, 4, 8, 3) and rebuilt_after_moving("contents").equal(rebuilt)
    assert not rebuilt_after_moving("centres").allclose(rebuilt)


def test_a_sample_has_the_same_queries_in_any_batch():
    model, points = maskpoint(), torch.randn(1, 64, 3).repeat(3, 1, 1)
    together = model(points, {"index": torch.tensor([4, 9, 2])}, "predict")
    (alone,) = model(points[:1], {"index": torch.tensor([9])}, "predict")
    torch.testing.assert_close(alone, together[1])
    assert not together[0]["queries"].equal(together[1]["queries"])


@pytest.mark.parametrize("mixed", [False, True])
@pytest.mark.parametrize("build", [maskpoint, lambda: maskpoint(moco=MOCO), point_mae])
def test_no_trained_parameter_is_unused(build, mixed):
    model = build().train()
    with torch.autocast("cpu", enabled=mixed):
        losses = model(torch.randn(3, 64, 3), mode="loss")
    assert {loss.dtype for loss in losses.values()} == {torch.float32}
    sum(losses.values()).backward()
    assert all(p.grad.isfinite().all() for p in model.parameters() if p.requires_grad)


def test_moco_follows_contrasts_and_queues():
    model = maskpoint(moco=MOCO).double()
    moco, summaries, others = model.moco, *torch.randn(2, 4, 16).double()
    for trained in model.backbone.norm.bias, model.class_token.token, moco.projection[2].bias:
        trained.data += 1
    for slots in [0, 1, 2, 3], [4, 5, 6, 0]:
        queue = moco.queue.clone()
        loss = moco(summaries, lambda _: others)
        q, k = F.normalize(moco.projection(summaries)), F.normalize(moco.key_projection(others))
        positive, negatives = ((q * k).sum(1) / 0.07).exp(), (q @ queue / 0.07).exp().sum(1)
        torch.testing.assert_close(loss, -0.01 * (positive / (positive + negatives)).log())
        queue[:, slots] = k.T
        assert_identical(moco.queue, queue)
    lags = [
        model.backbone.norm.bias - moco.key_encoder.backbone.norm.bias,
        model.class_token.token - moco.key_encoder.class_token.token,
        moco.projection[2].bias - moco.key_projection[2].bias,
    ]
    assert torch.cat(lags).tolist() == pytest.approx([0.9**2] * 38)


def test_validation_leaves_moco_alone():
    model = maskpoint(moco=MOCO)
    before = deepcopy(model.state_dict())
    assert "loss_contrast" not in model(torch.randn(1, 64, 3), mode="predict")[0]
    assert_identical(model.state_dict(), before)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (dict(moco=MOCO, class_token=False), "class token"),
        (dict(moco=MOCO | dict(queue_size=2)), "overflows the queue"),
        (dict(moco=MOCO | dict(temperature=0)), "model.moco.temperature must be a number above 0"),
        (dict(sampler=dict(num_real=1)), "at least 2"),
        (dict(sampler=dict(num_real=65)), "65"),
        (dict(neck=dict(heads=3)), "3 attention heads"),
        (dict(loss=dict(alpha=2)), "model.loss.alpha must be a number from 0 to 1"),
    ],
)
def test_mistakes(changes, message):
    with pytest.raises(UserError, match=message):
        maskpoint(**changes).train()(torch.randn(3, 64, 3), mode="loss")


def matrices(module):
    return [tuple(p.shape) for p in module.parameters() if p.ndim > 1]


def test_full_sizes_are_the_published_ones():
    model = mpp.get_model("maskpoint/pretrain_shapenet_moco", backbone=dict(depth=1))
    assert sum(p.numel() for p in model.backbone.embedder.parameters()) == 527_488
    assert matrices(model.neck) == [(384, 384)] * 4 + [(1536, 384), (384, 1536)]
    assert matrices(model.head) == [(64, 384), (2, 64)]
    assert matrices(model.moco.projection) == [(512, 384), (512, 512)]
    assert model.moco.queue.shape == (512, 16384)
    assert model.masker(torch.randn(1, 64, 3)).visible.shape == (1, 7)


@pytest.mark.parametrize(
    ("name", "layers"),
    [
        ("finetune_modelnet40", {"0": (256, 768), "3": (40, 256)}),
        ("fewshot_10way_20shot", {"0": (256, 768), "3": (10, 256)}),
        ("finetune_scanobjectnn_hardest", {"0": (512, 768), "4": (256, 512), "8": (15, 256)}),
    ],
)
def test_the_classifiers_are_the_published_ones(name, layers):
    model = mpp.get_model(f"maskpoint/{name}", backbone=dict(depth=1))
    linear = {n: m.weight.shape for n, m in model.head.named_children() if type(m) is nn.Linear}
    assert linear == layers and model.grouper.num_patches == 64
    assert not model.class_token.token.any() and 0.8 < model.class_token.position.std() < 1.2
