import pytest
import torch
import torch.nn.functional as F

import mpp
from mpp.errors import UserError
from mpp.ops import farthest_point_sample, take


@pytest.mark.parametrize("class_token", [True, False])
def test_the_logits_and_loss_are_the_protocols(classifier_config, class_token):
    model = mpp.get_model(classifier_config, class_token=class_token).double()
    points, labels = torch.randn(3, 64, 3, dtype=torch.float64), torch.tensor([0, 9, 4])
    contents, centres = model.grouper(points)
    x, places = model.backbone.embedder(contents), model.backbone.position(centres)
    if class_token:
        x = torch.stack([torch.vstack([model.class_token.token, rows]) for rows in x])
        places = torch.stack([torch.vstack([model.class_token.position, rows]) for rows in places])
    x = model.backbone(x, places)
    x = torch.cat([x[:, 0] if class_token else x.mean(1), x[:, -8:].max(1).values], 1)
    for linear, norm in (model.head[0], model.head[1]), (model.head[4], model.head[5]):
        x = F.batch_norm(linear(x), norm.running_mean, norm.running_var, norm.weight, norm.bias)
        x = x.relu()
    logits = model.head[8](x)
    torch.testing.assert_close(model(points), logits)
    expected = -logits.log_softmax(1)[range(3), labels].mean()
    torch.testing.assert_close(model(points, {"label": labels}, "loss")["loss"], expected)


def test_weights_for_one_pose_are_refused_by_a_model_for_any():
    with pytest.raises(UserError, match="any_pose was False and is now True"):
        mpp.get_model("tiny_cls_modelnet40", pretrained=True, any_pose=True)
    assert not mpp.get_model("tiny_cls_modelnet40", pretrained=True, any_pose=False).any_pose


def test_votes_are_subsets_of_one_pool(classifier_config):
    preprocessor = mpp.get_model(
        classifier_config, data_preprocessor=dict(augmentations=[])
    ).data_preprocessor
    points = torch.randn(1, 100, 3)
    views = preprocessor.draw_views({"points": points, "index": torch.tensor([5])}, 10)
    centred = points - points.mean(1)
    pool = take(centred / centred.norm(dim=2).max(), farthest_point_sample(points, 72))
    gaps, rows = (views[:, 0, :, None] - pool).norm(dim=-1).min(-1)
    assert views.shape == (10, 1, 64, 3) and gaps.max() < 1e-5
    subsets = {frozenset(view.tolist()) for view in rows}
    assert len(subsets) == 10 and {len(subset) for subset in subsets} == {64}
    assert not any(module.training for module in preprocessor.modules())


def test_a_shapes_votes_do_not_depend_on_its_batch_and_average_logits(classifier_config):
    model = mpp.get_model(classifier_config)
    model.head[8].weight.data *= 100  # so that the mean of the probabilities would differ
    data = {"points": torch.randn(3, 80, 3), "index": torch.tensor([4, 5, 6])}
    alone = {key: values[1:2] for key, values in data.items()}
    views = model.data_preprocessor.draw_views(alone, 10)[:, 0]
    assert views.flatten(1).std(1).std() > 0.01  # each is scaled its own way
    expected = model(views).mean(0).softmax(0)
    torch.testing.assert_close(model.vote(data, 10)[1]["voted_scores"], expected)
    assert not torch.allclose(model(views).softmax(1).mean(0), expected, atol=1e-4)


@pytest.mark.parametrize("class_token", [True, False])
def test_with_any_pose_a_rotation_changes_nothing(classifier_config, class_token):
    points = torch.rand(4, 64, 3).double().square() * torch.tensor([1, 2, 3])
    poses = torch.linalg.qr(torch.randn(4, 3, 3).double()).Q
    model = mpp.get_model(classifier_config, class_token=class_token, any_pose=True).double()
    torch.testing.assert_close(model(points @ poses), model(points))
    torch.testing.assert_close(model.encode(points)[0], model.grouper(points).centres)
    model.any_pose = False
    assert not torch.allclose(model(points @ poses), model(points), atol=1e-4)
