import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import accuracy_score, mean_squared_error

from mpp.errors import UserError
from mpp.evaluation import PositionError, PretextLoss
from mpp.evaluation.pretext import OccupancyAccuracy


def test_position_error_worked_by_hand():
    def sample(truth, predicted):
        centres = torch.tensor([[9.0, 9, 9], truth])
        return dict(
            centres=centres, hidden=torch.tensor([1]), pred_centres=torch.tensor([predicted])
        )

    metric = PositionError()
    metric.process(None, [sample([0.0, 0, 0], [3.0, 4, 0]), sample([0.0, 0, 6], [0.0, 1, 6])])
    assert metric.evaluate(2) == pytest.approx(
        {"position/mse": 26 / 6, "position/distance": 3, "position/mse_mean_guess": 18 / 6}
    )


def test_losses_weigh_each_sample_alike_whatever_its_batch():
    metric = PretextLoss()
    metric.process(None, [dict(loss_a=1, loss_b=0, points=5), dict(loss_a=1, loss_b=0, points=5)])
    metric.process(None, [dict(loss_a=4, loss_b=3, points=5)])
    assert metric.evaluate(3) == {"pretext/loss": 3, "pretext/loss_a": 2, "pretext/loss_b": 1}


def test_no_loss_is_not_a_loss_of_0():
    with pytest.raises(UserError, match="PretextLoss"):
        PretextLoss().process(None, [dict(pred_label=1)])


def test_occupancy_accuracy_leaves_out_ambiguous_queries():
    metric, real = OccupancyAccuracy(), torch.tensor([True, True, False, False])
    cases = [([0.9, 0.2, 0.1, 0.9], [1, 1, 1, 0]), ([0.6, 0.7, 0.8, 0.1], [1, 1, 0, 0])]
    samples = [
        dict(real=real, pred_occupancy=torch.tensor(p), counted=torch.tensor(counted).bool())
        for p, counted in cases
    ]
    metric.process(None, samples[:1])
    scores = metric.compute_metrics(metric.results)
    assert scores == pytest.approx(dict(accuracy=200 / 3, accuracy_common_guess=200 / 3))
    samples[1]["pred_occupancy"][0] = 0.4
    metric.process(None, samples[1:])
    assert metric.compute_metrics(metric.results) == dict(accuracy=60, accuracy_common_guess=80)


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(st.integers(1, 9), st.integers(1, 9), st.sampled_from([0, 1000]), st.integers(0, 999))
def test_scores_agree_with_scikit_learn_in_batches_of_any_size(count, batch, offset, seed):
    torch.manual_seed(seed)
    real, counted = torch.rand(2, count, 6) < torch.rand(2, 1, 1)
    counted[:, 0] = True  # as a real query always is
    centres, guesses = (torch.randn(count, n, 3) + offset for n in (5, 2))
    hidden, chances = torch.rand(count, 5).argsort()[:, :2], torch.rand(count, 6)
    losses = torch.rand(2, count)
    fields = dict(centres=centres, hidden=hidden, pred_centres=guesses, real=real, counted=counted)
    fields |= dict(pred_occupancy=chances, loss_a=losses[0], loss_b=losses[1])
    samples, scores = [{key: x[i] for key, x in fields.items()} for i in range(count)], {}
    for metric in PretextLoss(), PositionError(), OccupancyAccuracy():
        for start in range(0, count, batch):
            metric.process(None, samples[start : start + batch])
        scores |= metric.evaluate(count)

    truth = centres.take_along_dim(hidden[..., None], 1).flatten(0, 1).double().numpy()
    guesses, real = guesses.flatten(0, 1).double().numpy(), real[counted].numpy()
    constant = DummyRegressor().fit(truth, truth).predict(truth)
    common = DummyClassifier().fit(real, real).predict(real)
    assert scores == pytest.approx(
        {
            "pretext/loss": losses.double().sum().item() / count,
            "pretext/loss_a": losses[0].double().mean().item(),
            "pretext/loss_b": losses[1].double().mean().item(),
            "position/mse": mean_squared_error(truth, guesses),
            "position/distance": sum(map(math.dist, truth, guesses)) / len(truth),
            "position/mse_mean_guess": mean_squared_error(truth, constant),
            "occupancy/accuracy": 100 * accuracy_score(real, chances[counted].numpy() > 0.5),
            "occupancy/accuracy_common_guess": 100 * accuracy_score(real, common),
        }
    )
