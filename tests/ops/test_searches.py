"""Every kernel, through the public functions, against brute force in float64."""

import io
from importlib import import_module

import numpy as np
import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from mpp import ops
from mpp.errors import UserError
from mpp.ops import kernels


@pytest.fixture(params=["numba_cpu", "triton_gpu", "plain"])
def device(request, monkeypatch):
    """Sends `mpp.ops` to one implementation, with no fallback, and gives the device for it."""
    if request.param == "triton_gpu":
        pytest.importorskip("triton", reason="Triton exists on Linux only")
    module = import_module(f"mpp.ops.kernels.{request.param}")
    monkeypatch.setattr(kernels, "run", lambda name, *args: getattr(module, name)(*args))
    return "cuda" if request.param == "triton_gpu" and torch.cuda.is_available() else "cpu"


CLOUDS = {
    "random": lambda: torch.randn(2, 70, 3),
    "one point": lambda: torch.randn(2, 1, 3),
    "three points": lambda: torch.randn(1, 3, 3),
    "tiny": lambda: torch.randn(2, 40, 3) * 1e-6,
    "flat": lambda: torch.randn(2, 40, 3) * torch.tensor([1, 1, 0]),
    "duplicated": lambda: torch.randn(2, 4, 3).repeat(1, 5, 1),
    "identical": lambda: torch.ones(1, 9, 3),
    "lattice": lambda: torch.cartesian_prod(*[torch.arange(3.0)] * 3)[None],
    "far off": lambda: torch.randn(2, 40, 3) * 0.05 + 1000,
    "survey": lambda: torch.randn(2, 40, 3, dtype=torch.float64) * 0.01 + 5e6,
    "strided": lambda: torch.randn(3, 80, 4).permute(2, 1, 0)[::2, ::2],
    "bfloat16": lambda: torch.randn(2, 40, 3).bfloat16(),
    "several tiles": lambda: torch.randn(1, 4500, 3),
}


@pytest.fixture(params=CLOUDS)
def points(request, seeded):
    return CLOUDS[request.param]()


def distances(queries, points):
    return np.stack([cdist(q, p) for q, p in zip(queries.double(), points.double(), strict=True)])


def brute_farthest(points, count, start):
    result = []
    for cloud, first in zip(points.double().numpy(), start, strict=True):
        picks = [int(first)]
        while len(picks) < count:
            gaps = cdist(cloud[picks], cloud).min(0)
            gaps[picks] = -1
            picks.append(int(gaps.argmax()))
        result.append(picks)
    return result


def check_farthest(points, count, start, device):
    picks = ops.farthest_point_sample(points.to(device), count, start)
    assert picks.dtype == torch.long
    start = [0] * len(points) if start is None else start
    assert picks.tolist() == brute_farthest(points, count, start)


def check_knn(queries, points, k, device):
    found, indices = ops.knn(queries.to(device), points.to(device), k)
    truth = distances(queries, points)
    assert indices.tolist() == truth.argsort(-1, kind="stable")[..., :k].tolist()
    np.testing.assert_allclose(found.cpu(), np.sort(truth)[..., :k], rtol=1e-6)


def check_ball(queries, points, radius, k, device):
    indices, counts = ops.ball_query(queries.to(device), points.to(device), radius, k)
    rows = distances(queries, points).reshape(-1, points.shape[1])
    inside = [np.flatnonzero(row < radius)[:k].tolist() for row in rows]
    assert counts.flatten().tolist() == list(map(len, inside))
    padded = [found + (found or [0])[:1] * (k - len(found)) for found in inside]
    assert indices.flatten(0, 1).tolist() == padded


def test_farthest_point_sample(points, device):
    size = points.shape[1]
    check_farthest(points, min(size, 20), None, device)
    check_farthest(points, min(size, 4), torch.randint(size, (len(points),)), device)


def test_knn(points, device):
    check_knn(points[:, :6], points, min(points.shape[1], 20), device)


def test_ball_query(points, device):
    radius = 0.43 * distances(points[:, :1], points).max() or 1
    queries = torch.cat([points[:, :6], points[:, :1] + 50], 1)  # the last ball is empty
    check_ball(queries, points, radius, 12, device)


@settings(
    max_examples=12,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(data=st.data(), batch=st.integers(1, 2), size=st.integers(1, 40), seed=st.integers(0, 999))
def test_clouds_full_of_ties(device, data, batch, size, seed):
    generator = torch.Generator().manual_seed(seed)
    points, queries = (
        torch.randint(-2, 3, (batch, n, 3), generator=generator).float() for n in (size, 5)
    )
    count = data.draw(st.integers(1, min(size, 12)))
    check_farthest(points, count, None, device)
    check_knn(queries, points, count, device)
    check_ball(queries, points, 2.0, count, device)  # points on the sphere are outside


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    size=st.integers(1, 90),
    share=st.floats(0, 1),
    scale=st.sampled_from([2**-13, 2**-7, 1, 2**13]),
    offset=st.sampled_from([0, 1024]),
    dtype=st.sampled_from([torch.float16, torch.bfloat16, torch.float32, torch.float64]),
    seed=st.integers(0, 999),
)
def test_clouds_of_any_scale_place_and_precision(size, share, scale, offset, dtype, seed):
    torch.manual_seed(seed)
    # On a fine grid, so that float32 rounds no two distances into a tie.
    steps = (torch.randint(1024, (2, n, 3)) / 1024 for n in (size, 7))
    points, queries = ((scale * each + offset).to(dtype) for each in steps)
    count, features = max(1, round(share * size)), torch.randn(2, size, 2)
    with torch.autocast("cpu"):
        check_farthest(points, count, torch.randint(size, (2,)), "cpu")
        check_knn(queries, points, count, "cpu")
        check_ball(queries, points, 0.43 * scale, count, "cpu")
        blended = ops.three_interpolate(queries, points, features)
    expected = interpolation_weights(queries, points) @ features.double()
    torch.testing.assert_close(blended.double(), expected, atol=1e-5, rtol=1e-5)


def test_every_point_is_sampled_once_and_is_its_own_neighbour(device):
    distinct = 0.05 * torch.rand(1, 10, 3, device=device) + 1000
    assert sorted(ops.farthest_point_sample(distinct.repeat(1, 2, 1), 20)[0]) == list(range(20))
    found, indices = ops.knn(distinct, distinct, 1)
    assert indices.flatten().tolist() == list(range(10)) and not found.any()


def test_more_queries_than_one_block(device):
    points, queries = torch.randn(2, 600, 3), torch.randn(2, 11, 3)
    check_knn(queries, points, 3, device)
    check_ball(queries, points, 0.5, 4, device)


def test_neighbours_that_crowd_into_few_lanes(device):
    points = torch.randn(1, 330, 3) + 9
    points[0, ::32] -= 9
    points[0, -3:] -= 9  # past the last whole block
    check_knn(torch.zeros(1, 1, 3), points, 12, device)


def test_threads_share_a_large_batch():
    points = torch.randn(5, 4096, 3)
    check_knn(points[:, :420], points, 2, "cpu")


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_nan_points_give_valid_indices_and_rank_last(device):
    points = torch.randn(1, 12, 3, device=device)
    points[0, [0, 5]] = torch.nan
    assert sorted(ops.farthest_point_sample(points, 12)[0].tolist()) == list(range(12))
    assert sorted(ops.knn(points[:, 1:2], points, 12)[1][0, 0, -2:].tolist()) == [0, 5]
    assert ops.ball_query(points[:, 1:2], points, 99, 12)[1].item() == 10


def test_interpolation_worked_by_hand(device):
    points = torch.tensor([[[1.0, 0, 0], [0, 2, 0], [0, 0, -2], [9, 9, 9]]], device=device)
    features = torch.tensor([[[6.0], [12], [18], [1000]]], device=device, requires_grad=True)
    queries = torch.stack([torch.zeros_like(points[:, 0]), points[:, 1]], 1)
    blended = ops.three_interpolate(queries, points, features)
    assert blended.flatten().tolist() == pytest.approx([(4 * 6 + 12 + 18) / 6, 12])
    blended[0, 0].backward()
    assert features.grad.flatten().tolist() == pytest.approx([4 / 6, 1 / 6, 1 / 6, 0])
    alone = ops.three_interpolate(queries, points[:, :1], features[:, :1])
    assert alone.flatten().tolist() == [6, 6]


def interpolation_weights(queries, points):
    truth = torch.from_numpy(distances(queries, points))
    third = truth.argsort(dim=-1, stable=True).argsort(dim=-1) < 3
    weights = third / (truth**2 + 1e-8)
    return weights / weights.sum(-1, keepdim=True)


def test_interpolation(points, device):
    features, queries = torch.randn(*points.shape[:2], 4), points[:, :5].roll(1, 0)
    expected = interpolation_weights(queries, points) @ features.double()
    blended = ops.three_interpolate(*(x.to(device) for x in (queries, points, features)))
    torch.testing.assert_close(blended.cpu().double(), expected, atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize(
    ("dtype", "tolerance"), [(torch.float64, 1e-12), (torch.float32, 1e-5), (torch.bfloat16, 1e-2)]
)
def test_interpolation_sums_the_gradient_of_many_queries(dtype, tolerance):
    points, queries = torch.randn(2, 6, 3).double(), torch.randn(2, 3000, 3).double()
    points[:, [0, -1]] += 99  # no query's neighbours
    features = torch.randn(2, 6, 5, dtype=dtype, requires_grad=True)
    upstream = torch.rand(2, 3000, 5).to(dtype)
    ops.three_interpolate(queries, points, features).mul_(upstream).sum().backward()
    expected = interpolation_weights(queries, points).mT @ upstream.double()
    torch.testing.assert_close(features.grad.double(), expected, atol=0, rtol=tolerance)


def test_a_traced_interpolation_can_be_saved():
    example, other = torch.randn(2, 3, 2, 9, 3)
    module = torch.nn.Module()
    module.forward = ops.three_interpolate
    torch.export.save(torch.export.export(module, tuple(example)), saved := io.BytesIO())
    loaded = torch.export.load(io.BytesIO(saved.getvalue())).module()
    torch.testing.assert_close(loaded(*other), ops.three_interpolate(*other))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: ops.farthest_point_sample(p, 6), "6 samples from a cloud of 5"),
        (lambda p: ops.farthest_point_sample(p, 0), "0 samples"),
        (lambda p: ops.farthest_point_sample(p[0], 2), r"\(B, N, 3\), got \(5, 3\)"),
        (lambda p: ops.farthest_point_sample(p, 2, torch.zeros(3)), "one start per cloud"),
        (lambda p: ops.knn(p, p, 6), "6 neighbours from a cloud of 5"),
        (lambda p: ops.knn(p, p, 2.5), "whole number"),
        (lambda p: ops.ball_query(p, p, 1, 2.5), "whole k"),
        (lambda p: ops.knn(p[:1], p, 2), "batch size"),
        (lambda p: ops.ball_query(p, p, -1, 2), "positive radius"),
        (lambda p: ops.three_interpolate(p, p, p[:, :4]), "a row of features"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(UserError, match=message):
        call(torch.randn(2, 5, 3))


@pytest.mark.parametrize("module", ["a_module_that_is_not_installed", "mpp.ops.kernels.numba_cpu"])
def test_a_missing_or_broken_kernel_falls_back_and_says_so_once(module, monkeypatch):
    points = torch.randn(2, 30, 3)
    monkeypatch.setattr("mpp.ops.kernels.numba_scan.nearest", lambda *_: 1 / 0)
    monkeypatch.setattr(kernels, "_FAST", {"cpu": module})
    with pytest.warns(UserWarning, match="fast cpu kernels failed") as caught:
        check_knn(points, points, 3, "cpu")
        check_farthest(points, 5, None, "cpu")
        check_ball(points, points, 1.0, 3, "cpu")
    assert len(caught) == 1


def test_input_that_no_kernel_takes_does_not_cost_the_fast_ones(monkeypatch):
    monkeypatch.setattr(kernels, "_FAST", dict(kernels._FAST))
    points = torch.randn(2, 30, 3).to_sparse()
    with pytest.raises(RuntimeError):
        ops.knn(points, points, 3)
    assert "cpu" in kernels._FAST


def test_export_holds_for_another_cloud():
    class Group(torch.nn.Module):
        def forward(self, points):
            centres = ops.take(points, ops.farthest_point_sample(points, 4))
            return ops.knn(centres, points, 3)[1], ops.ball_query(centres, points, 1.0, 3)[0]

    exported = torch.export.export(Group(), (torch.randn(2, 30, 3),)).module()
    other = torch.randn(2, 30, 3)
    torch.testing.assert_close(exported(other), Group()(other))
