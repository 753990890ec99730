"""3DETR's parts against torch's own layers, brute force and cases worked by hand."""

import math
from copy import deepcopy
from itertools import permutations

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

import mpp
from mpp.models import BallGrouper, MaskedSceneEncoder, SetAggregation, SetLoss
from mpp.models.heads.boxes import Proposals
from mpp.models.layers.detr import DecoderLayer, EncoderLayer
from mpp.models.layers.dropout import Dropout
from mpp.models.layers.dropped_attention import attend_with_dropout
from mpp.ops import box_giou


@pytest.mark.parametrize("mode", ["training", "evaluating", "settling", "frozen"])
@pytest.mark.parametrize("keep", [None, torch.tensor([[4, 1], [0, 3], [2, 4]])])
@pytest.mark.parametrize("route", ["whole", "padded", "compiled"])
def test_set_aggregation_is_exact(mode, keep, route, monkeypatch):
    monkeypatch.setattr("mpp.models.embedders.set_aggregation._POINTS_PER_PART", 4 * 7)
    monkeypatch.setattr(torch.compiler, "is_compiling", lambda: route == "compiled")
    fast = SetAggregation(12, (6, 9), channels=5).double().train(mode in ("training", "frozen"))
    fast.layers.train(mode in ("training", "settling"))  # SettleNormsHook trains the norms alone
    for name, tensor in fast.state_dict().items():
        if "norm" in name and tensor.ndim:
            tensor.uniform_(0.5, 2) if "var" in name else tensor.normal_()
    slow, contents = deepcopy(fast), torch.randn(3, 5, 7, 5).double()
    lengths = torch.randperm(15).view(3, 5, 1, 1) % 7 + 1 if route != "whole" else 7
    is_padding = torch.arange(7)[:, None] >= lengths

    def plain(module, x, keep):
        for layer in module.layers:
            x = layer.norm(layer.linear(x).flatten(0, 2)).relu().unflatten(0, (3, 5, 7))
        tokens = x.max(2).values
        return tokens if keep is None else tokens[torch.arange(3)[:, None], keep]

    def results(module, forward):
        x = contents.clone().requires_grad_()
        tokens = forward(module, torch.where(is_padding, x[:, :, :1], x), keep)
        tokens.sin().sum().backward()
        gradients = {name: parameter.grad for name, parameter in module.named_parameters()}
        return dict(tokens=tokens, input=x.grad, **gradients, **dict(module.named_buffers()))

    ours, theirs = results(fast, SetAggregation.forward), results(slow, plain)
    torch.testing.assert_close(ours, theirs, rtol=1e-9, atol=1e-9)


def test_set_aggregation_skips_the_padding(monkeypatch):
    monkeypatch.setattr("mpp.models.embedders.set_aggregation._POINTS_PER_PART", 32)
    whole = torch.randn(1, 4, 32, 3)
    padded = torch.where(torch.arange(32)[:, None] < 4, whole, whole[:, :, :1])

    def products(contents):
        with FlopCounterMode(display=False) as counter:
            SetAggregation(8).eval()(contents)
        return counter.get_total_flops()

    assert 0 < products(padded) <= products(whole) / 8


def test_a_ball_has_its_first_points_in_units_of_the_radius():
    points = F.pad(torch.tensor([[0, 0.3, 5, 0.1, 0.2, 0.05]])[..., None], (0, 2))
    contents, centres = BallGrouper(2, 3, radius=0.25)(points)
    assert centres[0, :, 0].tolist() == [0, 5]
    assert contents[0, :, :, 0].flatten().tolist() == pytest.approx([0, 0.4, 0.8, 0, 0, 0])


def copy_into(theirs, **ours):
    for name, module in ours.items():
        state = module.state_dict()
        if "attn" in name:
            state = {
                k.replace("proj", "out_proj").replace("qkv.", "in_proj_"): v
                for k, v in state.items()
            }
        getattr(theirs, name).load_state_dict(state)
    return theirs.double()


def randomised(module):
    for parameter in module.parameters():
        parameter.data.normal_(std=0.5)
    return module.double()


def test_the_layers_are_torchs_without_positions():
    x, memory = torch.randn(2, 5, 8).double(), torch.randn(2, 7, 8).double()
    allowed = (torch.rand(5, 5) < 0.5) | torch.eye(5).bool()
    ours = randomised(DecoderLayer(8, 2, 6, 0))
    own, options = ours.own, dict(dropout=0, batch_first=True, norm_first=True, dtype=torch.float64)
    shared = dict(self_attn=own.attn, norm1=own.norm, linear1=own.mlp[1], linear2=own.mlp[4])
    encoder = copy_into(nn.TransformerEncoderLayer(8, 2, 6, **options), **shared, norm2=own.mlp[0])
    torch.testing.assert_close(own(x, allowed=allowed), encoder(x, ~allowed))
    shared |= dict(multihead_attn=ours.cross, norm2=ours.norm, norm3=own.mlp[0])
    decoder = copy_into(nn.TransformerDecoderLayer(8, 2, 6, **options), **shared)
    torch.testing.assert_close(ours(x, 0 * x, memory, memory), decoder(x, memory))


def test_positions_steer_attention_and_do_not_enter_the_values():
    layer, positions = randomised(EncoderLayer(8, 2, 6, 0)), torch.randn(1, 5, 8).double()
    x = torch.randn(1, 5, 8).double()
    assert not torch.allclose(layer(x, positions), layer(x))
    alike = x[:, :1].expand_as(x)  # then any weights give the same mixture
    torch.testing.assert_close(layer(alike, positions), layer(alike))


def test_dropped_attention_drops_its_share_and_keeps_no_matrix():
    (q, k), allowed = torch.randn(2, 2, 2, 64, 4).requires_grad_(), torch.rand(2, 1, 64, 64) < 0.8
    weights = attend_with_dropout(q, k, torch.eye(64).expand(2, 2, -1, -1), 0.25, allowed)
    plain = (q @ k.mT / 2).masked_fill(~allowed, -math.inf).softmax(-1)
    torch.testing.assert_close(weights, plain * (weights > 0) / 0.75)
    assert (weights == 0)[plain > 0].float().mean() == pytest.approx(0.25, abs=0.02)
    assert not torch.equal(*(weights + ~allowed.all(0) > 0))
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t) or t, lambda t: t):
        attend_with_dropout(q, k, k, 0.25, allowed)
    assert {tensor.shape[-1] for tensor in saved if tensor.is_floating_point()} == {4}


@pytest.mark.parametrize("dtype, tolerance", [(torch.float64, 1e-12), (torch.bfloat16, 0.05)])
@pytest.mark.parametrize("share_allowed", [None, 0.02, 0.5])
def test_dropped_attention_in_blocks_is_exact(dtype, tolerance, share_allowed, monkeypatch):
    monkeypatch.setattr("mpp.models.layers.dropped_attention._BLOCK", 4 * 13)
    qkv = [torch.randn(2, 3, count, 5).to(dtype).requires_grad_() for count in (10, 13, 13)]
    allowed = (
        share_allowed and (torch.rand(2, 1, 10, 13) < share_allowed) | torch.eye(10, 13).bool()
    )

    def ours(q, k, v):
        torch.manual_seed(1)
        with torch.autocast("cpu", torch.bfloat16, dtype == torch.bfloat16):
            return attend_with_dropout(q, k, v, 0.25, allowed)

    kept = ours(*qkv[:2], torch.eye(13, dtype=dtype).expand(2, 3, -1, -1)) > 0

    def plain(q, k, v):
        scores = q.double() @ k.double().mT / math.sqrt(5)
        scores = scores if allowed is None else scores.masked_fill(~allowed, -math.inf)
        return ((scores.softmax(3) * kept / 0.75) @ v.double()).to(dtype)

    probe = torch.randn(2, 3, 10, 5).to(dtype)
    results = [(y := f(*qkv), *torch.autograd.grad(y, qkv, probe)) for f in (ours, plain)]
    torch.testing.assert_close(*results, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16])
def test_dropout_drops_its_share_anew_as_torchs_seed_says(dtype):
    drop, x = Dropout(0.25), (torch.rand(101, 199) + 1).to(dtype).requires_grad_()
    torch.manual_seed(1)
    first, second = drop(x), drop(x)
    kept = first > 0
    torch.testing.assert_close(first, x * kept / 0.75)
    torch.testing.assert_close(torch.autograd.grad(first.sum(), x)[0], kept.to(dtype) / 0.75)
    assert kept.float().mean() == pytest.approx(0.75, abs=0.01)
    assert (kept & (second > 0)).float().mean() == pytest.approx(0.75**2, abs=0.015)
    torch.manual_seed(1)
    assert torch.equal(drop(x), first) and torch.equal(drop.eval()(x), x)
    assert not Dropout(1)(x).any()


def test_the_masked_encoder_thins_its_places_and_sees_only_within_reach():
    embedder, regrouping = (
        dict(type="SetAggregation"),
        dict(num_patches=6, patch_size=4, radius=0.4),
    )
    encoder, grouper = MaskedSceneEncoder(embedder, regrouping, width=8).eval(), BallGrouper(12, 4)
    patches = grouper(torch.rand(1, 60, 3) + 9 * (torch.arange(60) % 2)[:, None])
    places, before = encoder.encode(patches)
    far = patches.centres[..., :1, None] > 5
    _, after = encoder.encode(patches._replace(contents=patches.contents + far))
    assert places.shape == (1, 6, 3)
    assert torch.equal((before != after).any(2), places[..., 0] > 5)


def random_boxes(*shape):
    return torch.rand(*shape, 6).double() + torch.tensor([0, 0, 0, 0.1, 0.1, 0.1])


def test_matching_is_the_cheapest_of_all_assignments():
    proposals = Proposals(torch.randn(2, 3, 5, 4).double(), random_boxes(2, 3, 5), None)
    boxes, labels = random_boxes(3, 4), torch.tensor([[2, -1, 0, 1], [-1] * 4, [1, 1, -1, -1]])
    expected = set()
    for layer in range(2):
        for scene, real in enumerate([[0, 2, 3], [], [0, 1]]):
            cost = -2 * box_giou(proposals.boxes[layer, scene], boxes[scene, real])
            cost -= proposals.logits[layer, scene].softmax(1)[:, labels[scene, real]]
            best = min(permutations(range(5), len(real)), key=lambda q: cost[list(q)].trace())
            expected |= {(layer, scene, query, box) for query, box in zip(best, real, strict=True)}
    assert set(map(tuple, SetLoss().match(proposals, boxes, labels).T.tolist())) == expected


def test_the_losses_by_hand():
    # Two equal layers. The first query is half a metre off, and half as high as the unit cube.
    boxes = torch.tensor([[0.5, 0, 0, 1, 1, 0.5], [9, 9, 9, 1, 1, 1]]).expand(2, 1, 2, 6)
    logits = torch.tensor([[0.5, 0.5], [0.75, 0.25]]).log().expand(2, 1, 2, 2)
    angles, truth = (
        torch.tensor([7.0, 3]).expand(2, 1, 2, 2),
        torch.tensor([[[0.0, 0, 0, 1, 1, 1]]]),
    )
    extent = torch.tensor([[[5.0, 4, 2]]])
    losses = SetLoss()(Proposals(logits, boxes, angles), truth, torch.tensor([[0]]), extent)
    each_layer = {
        "loss_classes": (math.log(2) + 0.25 * math.log(4)) / 1.25,
        "loss_centre": 5 * 0.5 / 5,
        "loss_size": 0.5 / 2,
        "loss_giou": 1 - (0.25 / 1.25 - 0.25 / 1.5),
        "loss_angle_class": 0,
        "loss_angle_residual": 0.5 * 2.5,
    }
    assert {name: loss.item() / 2 for name, loss in losses.items()} == pytest.approx(each_layer)


def test_ranks_weighed_by_their_shares_give_the_whole_batchs_box_losses(monkeypatch):
    proposals = Proposals(torch.randn(2, 3, 5, 4).double(), random_boxes(2, 3, 5), None)
    boxes, labels = random_boxes(3, 2), torch.tensor([[2, 0], [1, -1], [0, 0]])

    def centre_loss(rows):
        part = Proposals(proposals.logits[:, rows], proposals.boxes[:, rows], None)
        return SetLoss()(part, boxes[rows], labels[rows], torch.ones(3, 1, 3))["loss_centre"].item()

    whole = centre_loss([0, 1, 2])
    monkeypatch.setattr("mpp.models.set_loss.all_reduce", lambda x: x.copy_(torch.tensor([5, 3])))
    assert 2 / 3 * centre_loss([0, 1]) + 1 / 3 * centre_loss([2]) == pytest.approx(whole)


def test_flips_and_turns_keep_the_models_up_axis():
    prepare = mpp.get_model(
        "maskpoint/detect_demo", data_preprocessor=dict(up="y")
    ).data_preprocessor
    points = torch.rand(16, 5, 3)
    moved = prepare.augmentations({"points": points})["points"]
    assert torch.equal(moved[..., 1], points[..., 1]) and (moved[..., 2] < -0.2).any()


@pytest.mark.parametrize("mixed", [False, True])
def test_without_boxes_on_a_flat_scene_every_parameter_has_a_finite_gradient(mixed):
    dropped = dict(backbone=dict(dropout=0.1), neck=dict(dropout=0.1), head=dict(angles=True))
    model = mpp.get_model("maskpoint/detect_demo", **dropped).train()
    given = {"boxes": torch.zeros(2, 1, 6), "box_labels": torch.full((2, 1), -1)}
    with torch.autocast("cpu", torch.bfloat16, mixed):
        losses = model(torch.rand(2, 300, 3) * torch.tensor([3, 3, 0]), given, "loss")
    sum(losses.values()).backward()
    assert len(losses) == 6 and all(loss.shape == () for loss in losses.values())
    assert [name for name, loss in losses.items() if loss] == ["loss_classes"]
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


def test_selection_by_hand():
    model = mpp.get_model("maskpoint/detect_demo", num_queries=5)
    points = torch.tensor([[0.0, 0, 0], [5, 0, 0]]).repeat(5, 1)[None]
    boxes = F.pad(torch.tensor([0.1, 0, 0.2, 9, 5])[:, None], (0, 2))
    boxes = F.pad(boxes, (0, 3), value=1)[None, None]
    # Beaten by the second; the best; of another class; empty; hardly an object.
    chances = [
        [0.6, 0.1, 0.3],
        [0.7, 0.1, 0.2],
        [0.1, 0.4, 0.5],
        [0.9, 0.05, 0.05],
        [0.03, 0.01, 0.96],
    ]
    proposals = Proposals(torch.tensor(chances).log()[None, None], boxes, None)
    (found,) = model.select(points, proposals)
    assert torch.equal(found["pred_boxes"], boxes[0, 0, 1:3])
    assert found["pred_labels"].tolist() == [0, 1]
    torch.testing.assert_close(
        found["pred_class_scores"], torch.tensor([[0.56, 0.08], [0.05, 0.2]])
    )
    (found,) = model.select(points + 50, proposals)  # with every box empty, the best one stays
    assert torch.equal(found["pred_boxes"], boxes[0, 0, 3:4])


def test_the_full_size_detector_has_the_protocols_size():
    attention, norm, square = 4 * (256 * 256 + 256), 2 * 256, 256 * 256
    aggregation = 3 * 64 + 64 * 128 + 128 * 256 + 2 * (64 + 128 + 256)
    encoder = 3 * (attention + 2 * 256 * 128 + 128 + 256 + 2 * norm)
    decoder = 8 * (2 * attention + 2 * (square + 256) + 3 * norm) + norm
    projections = 3 * (square + norm) + 2 * (square + 256)
    heads = 5 * 2 * (square + norm) + 257 * (19 + 3 + 3 + 1 + 1)
    model = mpp.get_model("maskpoint/detect_scannet_enc3x")
    assert sum(p.numel() for p in model.parameters()) == sum(
        [aggregation, encoder, decoder, projections, heads]
    )
    assert model.state_dict()["neck.fourier.frequencies"].shape == (3, 128)
