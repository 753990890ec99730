import pytest
import torch
import torch.nn.functional as F

import mpp
from mpp.errors import UserError
from mpp.models.groupers import Patches
from tests.plain import plain_embedder
from tests.support import MICRO_MODEL, assert_identical, scalars, train

VARIANTS = {
    "paper": {},
    "no neck": dict(neck=None),
    "no consistency": dict(loss_consistency=None),
    "token shift": dict(token_shift=True),
    "block": dict(masker=dict(type="BlockMasker")),
}


def build(**overrides):
    model = mpp.get_model("mpp/pretrain_shapenet", **{**MICRO_MODEL, **overrides})
    for parameter in model.parameters():  # so that no path is too faint to notice
        parameter.data.add_(0.2 * torch.randn_like(parameter))
    return model


def grouped(model):
    patches = model.grouper(torch.randn(3, 64, 3, dtype=model.head.weight.dtype))
    return patches, model.masker(patches.centres)


def moved(values, rows):
    values = values.clone()
    for cloud, chosen in zip(values, rows, strict=True):
        cloud[chosen] += torch.randn_like(cloud[chosen])
    return values


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("variant", VARIANTS)
def test_hidden_centres_never_reach_the_network(variant, training):
    model = build(**VARIANTS[variant]).train(training)
    patches, mask = grouped(model)

    def predict(centres):
        torch.manual_seed(1)  # the same dropped paths
        return model.pretext(Patches(patches.contents, centres), mask)[1]["pred_centres"]

    before = predict(patches.centres)
    assert_identical(predict(moved(patches.centres, mask.hidden)), before)
    after = predict(moved(patches.centres, mask.visible[:, :1]))
    assert (after - before).abs().max() > 1e-4


def test_losses_are_the_papers_equations_with_patches_left_in_place():
    model = build().double()
    (contents, centres), mask = grouped(model)
    hidden = torch.zeros(3, 8, dtype=torch.bool).scatter(1, mask.hidden, True)
    L = model.backbone.position(centres)
    T = plain_embedder(model.backbone.embedder, contents)
    H = model.backbone(T, torch.where(hidden[..., None], model.hidden_position.token, L))
    Q = torch.where(
        hidden[..., None], model.neck.hidden_position.token, model.neck.position(centres)
    )
    Z = model.neck.transformer(H, Q)[hidden]
    expected = {
        "loss_position": F.mse_loss(F.linear(Z, *model.head.parameters()), centres[hidden]),
        "loss_consistency": 0.7 * F.mse_loss(Z, L[hidden].detach()),
    }
    losses, _ = model.pretext(Patches(contents, centres), mask)
    found = {name: values.mean() for name, values in losses.items()}
    torch.testing.assert_close(found, expected)
    parameters = list(model.parameters())
    torch.testing.assert_close(
        *(torch.autograd.grad(sum(terms.values()), parameters) for terms in (found, expected))
    )


@pytest.mark.parametrize("detach", [True, False])
def test_the_consistency_target_is_detached_unless_asked(detach):
    model = build(loss_consistency=dict(detach_target=detach))
    latents, target = (torch.randn(2, 3, 4, requires_grad=True) for _ in range(2))
    model.loss_consistency(latents, target).sum().backward()
    assert (target.grad is None) == detach


@pytest.mark.parametrize("shift", [True, False])
def test_token_shift_keeps_hidden_contents_from_the_backbone(shift):
    model, seen = build(token_shift=shift), []
    model.backbone.register_forward_hook(lambda module, inputs, output: seen.append(output))
    patches, mask = grouped(model)
    other = Patches(moved(patches.contents, mask.hidden), patches.centres)
    first, second = (model.pretext(p, mask)[1]["pred_centres"] for p in (patches, other))
    assert torch.equal(*seen) == shift
    assert not torch.allclose(first, second)


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_parameter_gets_a_gradient(variant):
    model = build(**VARIANTS[variant]).train()
    losses = model(torch.randn(3, 64, 3), mode="loss")
    assert ("loss_consistency" in losses) == (variant != "no consistency")
    sum(losses.values()).backward()
    assert [name for name, p in model.named_parameters() if p.grad is None] == []


def test_geometry_stays_in_float32_under_autocast():
    model, points = build(), torch.randn(2, 64, 3)
    latents = torch.randn(2, 4, 16)

    def geometry():
        prepared = model.data_preprocessor({"points": points})["inputs"]
        return (
            prepared,
            model.grouper(prepared),
            model.backbone.position(points),
            model.head(latents),
        )

    expected = geometry()
    with torch.autocast("cpu"):
        assert_identical(geometry(), expected)
        assert {loss.dtype for loss in model(points, mode="loss").values()} == {torch.float32}


def test_a_cloud_of_identical_points_trains():
    model = build().train()
    batch = model.data_preprocessor({"points": torch.ones(2, 64, 3)}, training=True)
    sum(model(**batch, mode="loss").values()).backward()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


def test_features_do_not_depend_on_the_batch():
    model, points = build(), torch.randn(3, 64, 3)
    assert model(points).shape == (3, 8, 16)
    torch.testing.assert_close(model(points[1:2])[0], model(points)[1])


def test_only_training_augments():
    prepare, batch = build().data_preprocessor, {"points": torch.randn(4, 64, 3)}
    radii = [prepare(batch, training)["inputs"].norm(dim=2).amax(1) for training in (False, True)]
    assert radii[0].tolist() == pytest.approx([1] * 4)
    assert (radii[1] - 1).abs().max() > 0.1


def test_a_y_up_model_is_given_y_up_points():
    model = build(data_preprocessor=dict(up="y", transforms=[]))
    prepared = model.data_preprocessor({"points": torch.tensor([[[0.0, 0, 1]]])})["inputs"]
    assert prepared.tolist() == [[[0, 1, 0]]]


@pytest.mark.parametrize(
    ("strong", "position", "attention"), [(False, 0.02, 0.02), (True, 2, (3 * 128) ** -0.5)]
)
def test_the_backbone_starts_as_strongly_as_asked(strong, position, attention):
    backbone = mpp.get_model("mpp/pretrain_modelnet40_tiny", strong_init=strong).backbone
    spreads = [
        layer.weight.std().item() for layer in (backbone.position[0], backbone.blocks[0].attn.qkv)
    ]
    assert spreads == pytest.approx([position, attention], rel=0.15)


def test_token_shift_needs_a_neck():
    with pytest.raises(UserError, match="neck"):
        build(token_shift=True, neck=None)


def test_a_training_steps_losses_and_gradients_are_those_of_plain_layers():
    ours, theirs = build().double().train(), build(type="PlainPointMPP").double().train()
    theirs.load_state_dict(ours.state_dict())
    points = torch.randn(8, 64, 3).double()

    def results(model):
        torch.manual_seed(1)
        losses = model(points, mode="loss")
        gradients = torch.autograd.grad(sum(losses.values()), list(model.parameters()))
        return losses, gradients, model.state_dict()

    torch.testing.assert_close(results(ours), results(theirs), rtol=1e-9, atol=1e-9)


def test_a_runs_loss_curve_is_that_of_plain_layers(config, tmp_path):
    curves = []
    for kind in "PointMPP", "PlainPointMPP":
        flags = "--no-validate", "--precision", "fp32"
        train(config, tmp_path / kind, *flags, options=[f"model.type={kind}"])
        curves.append([line["loss"] for line in scalars(tmp_path / kind)])
    assert len(curves[0]) == 12
    assert curves[0] == pytest.approx(curves[1], rel=1e-3)
