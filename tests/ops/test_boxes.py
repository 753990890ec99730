import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from mpp import ops
from mpp.errors import UserError
from tests.support_scenes import plain_iou

seeded = settings(max_examples=60, deadline=None, derandomize=True, database=None)
# On a grid, boxes often touch, nest, repeat or have no size, and float32 holds them exactly.
grid_box = st.tuples(*[st.integers(-3, 3)] * 3, *[st.integers(0, 8)] * 3)
grid_boxes = st.lists(grid_box, max_size=12).map(lambda rows: torch.tensor(rows).view(-1, 6) / 4)
CUBE = [0.0, 0, 0, 2, 2, 2]


def random_boxes(*shape):
    return torch.cat([torch.rand(*shape, 3), 0.2 + torch.rand(*shape, 3)], -1)


def plain_nms(boxes, scores, threshold, labels, valid):
    kept = []
    for i in sorted(range(len(boxes)), key=lambda i: -scores[i]):
        rivals = (j for j in kept if labels[j] == labels[i])
        if valid[i] and all(plain_iou(boxes[i], boxes[j])[0] <= threshold for j in rivals):
            kept.append(i)
    return [i in kept for i in range(len(boxes))]


@pytest.mark.parametrize("offset", [0, 40_000])
@pytest.mark.parametrize(
    ("other", "iou", "giou"),
    [
        (CUBE, 1, 1),
        ([1, 0, 0, 2, 2, 2], 4 / 12, 4 / 12),
        ([1, 1, 1, 2, 2, 2], 1 / 15, 1 / 15 - 12 / 27),
        ([0.5, 0, 0, 1, 1, 1], 1 / 8, 1 / 8),  # inside
        ([2, 0, 0, 2, 2, 2], 0, 0),  # touching
        ([4, 0, 0, 2, 2, 2], 0, -8 / 24),
        ([0, 0, 0, 0, 0, 0], 0, 0),
        ([3, 0, 0, 0, 2, 2], 0, -8 / 16),  # flat
    ],
)
def test_overlaps_worked_by_hand(other, iou, giou, offset):
    a, b = torch.tensor([[CUBE], [other]]) + torch.tensor([offset] * 3 + [0] * 3)
    assert ops.box_iou(a, b).item() == pytest.approx(iou)
    assert ops.box_giou(a, b).item() == pytest.approx(giou)


@pytest.mark.parametrize("offset", [0, 40_000])
def test_a_small_box_is_exactly_itself(offset):
    low, high = torch.tensor([[11.744, 3.168, -2.309], [12.05, 3.358, -1.927]])
    box = torch.cat([(low + high) / 2 + offset, high - low])[None]
    assert ops.box_iou(box, box).item() == ops.box_giou(box, box).item() == 1


@seeded
@given(grid_boxes, grid_boxes)
def test_overlaps_match_brute_force_with_finite_gradients(a, b):
    expected = torch.tensor([[plain_iou(p, q) for q in b] for p in a]).view(len(a), len(b), 2)
    found = torch.stack([f(a.requires_grad_(), b) for f in (ops.box_iou, ops.box_giou)], -1)
    assert_close(found, expected.float())
    assert_close(ops.box_giou(b, a).T, found[..., 1])
    assert torch.autograd.grad(found.sum(), a)[0].isfinite().all()


def test_float32_matches_float64_far_from_the_origin():
    boxes = random_boxes(20) + torch.tensor([40_000] * 3 + [0] * 3)
    expected = torch.tensor([[plain_iou(p, q) for q in boxes] for p in boxes])
    assert_close(ops.box_iou(boxes, boxes), expected[..., 0])
    assert_close(ops.box_giou(boxes, boxes), expected[..., 1])


@pytest.mark.parametrize("size", [1e-5, 1e-8, 1e-13, 1e-30])
def test_vanishing_boxes_have_finite_gradients(size):
    boxes = torch.tensor([[0, 0, 0, size, size, size], [0, 0, 0, 1, 1, size], CUBE])
    (65536 * ops.box_giou(boxes.requires_grad_(), boxes).sum()).backward()
    assert boxes.grad.isfinite().all()


def test_gradients_match_finite_differences():
    a, b = (random_boxes(2, 3).double().requires_grad_() for _ in range(2))
    assert torch.autograd.gradcheck(ops.box_giou, (a, b))


@pytest.mark.parametrize("half", [torch.bfloat16, torch.float16])
def test_batches_broadcast_and_half_precision_widens(half):
    a, b = random_boxes(2, 3, 4).to(half), random_boxes(3, 5).to(half)
    with torch.autocast("cpu", half):
        found = ops.box_giou(a, b)
    assert found.shape == (2, 3, 4, 5)
    assert_close(found[1, 2], ops.box_giou(a[1, 2].float(), b[2].float()), rtol=0, atol=0)


def test_faces_belong_to_a_box():
    points = torch.tensor([[0, 0, 0], [1, 1, -1], [1.01, 0, 0], [torch.nan, 0, 0]])
    boxes = torch.tensor([CUBE, [0] * 6, [9, 9, 9, 1, 1, 1]])
    assert ops.count_points_in_boxes(points, boxes).tolist() == [2, 1, 0]
    assert ops.count_points_in_boxes(points[:0], boxes).tolist() == [0, 0, 0]
    assert ops.count_points_in_boxes(points, boxes[:0]).shape == (0,)


@pytest.mark.parametrize("offset", [0, 40_000])
def test_counts_match_brute_force_over_several_blocks(offset):
    points, boxes = torch.rand(2, 3001, 3) + offset, random_boxes(2, 100)
    boxes[..., :3] += offset
    corners, exact = ops.box_corners(boxes.double())[:, :, None], points.double()[:, None]
    inside = ((corners[..., 0, :] <= exact) & (exact <= corners[..., 7, :])).all(-1)
    assert torch.equal(ops.points_in_boxes(points, boxes), inside)
    assert torch.equal(ops.count_points_in_boxes(points, boxes), inside.sum(-1))


@seeded
@given(grid_boxes, st.sampled_from([0, 40_000]), st.permutations("xyz"))
def test_a_box_holds_the_points_between_its_corners_whichever_way_is_up(boxes, offset, axes):
    points = torch.cartesian_prod(*[torch.arange(-6, 7, 2) / 4] * 3) + offset  # some on faces
    boxes = boxes + torch.tensor([offset] * 3 + [0] * 3)
    low, high = (boxes[:, :3].double() + side * boxes[:, 3:] for side in (-0.5, 0.5))
    inside = ((low[:, None] <= points) & (points <= high[:, None])).all(-1)
    assert_close(ops.box_corners(boxes).double().aminmax(dim=1), (low, high), rtol=0, atol=0)
    turned = ops.turn_up(points, *axes[:2]), ops.turn_boxes_up(boxes, *axes[:2])
    for scene in (points, boxes), turned:
        assert torch.equal(ops.points_in_boxes(*scene), inside)
        assert torch.equal(ops.count_points_in_boxes(*scene), inside.sum(1))


def test_nms_worked_by_hand():
    boxes = torch.tensor([[[x, 0, 0, 2, 2, 2.0] for x in range(3)]])  # neighbours have IoU 1/3
    scores = torch.tensor([[0.9, 0.8, 0.7]])

    def kept(threshold=0.25, scores=scores, **more):
        more = {key: torch.tensor([values]) for key, values in more.items()}
        return ops.nms(boxes, scores, threshold, **more)[0].nonzero().flatten().tolist()

    assert kept() == [0, 2]  # a box that went suppresses nothing
    assert kept(scores=torch.tensor([[0.1, 0.8, 0.7]])) == [1]
    assert kept(scores=torch.ones(1, 3)) == [0, 2]
    assert kept(threshold=1 / 3) == [0, 1, 2]
    assert kept(labels=[0, 1, 1]) == [0, 1]
    assert kept(valid=[False, True, True]) == [1]


def test_nms_follows_a_long_chain_in_each_scene():
    boxes = torch.tensor([[x, 0, 0, 2, 2, 2.0] for x in range(100)]).expand(2, -1, -1)
    scores = torch.arange(100.0) * torch.tensor([[-1], [1]])
    assert ops.nms(boxes, scores, 0.25).tolist() == [[True, False] * 50, [False, True] * 50]


@seeded
@given(grid_boxes, st.sampled_from([0, 0.125, 0.25, 0.5]), st.integers(0, 999))
def test_nms_matches_brute_force(boxes, threshold, seed):
    torch.manual_seed(seed)
    scores, labels, valid = (torch.randint(top, boxes.shape[:1]) for top in (4, 2, 6))
    found = ops.nms(boxes, scores, threshold, labels, valid > 0)
    assert found.tolist() == plain_nms(boxes, scores, threshold, labels, valid)


def test_a_box_is_the_bounds_of_its_corners():
    boxes = random_boxes(2, 5)
    low, high = ops.box_corners(boxes).aminmax(dim=-2)
    assert_close(torch.cat([(low + high) / 2, high - low], -1), boxes)
    assert ops.box_corners(torch.tensor(CUBE))[6].tolist() == [1, 1, -1]


@pytest.mark.parametrize("source", "xyz")
@pytest.mark.parametrize("target", "xyz")
def test_turned_boxes_keep_their_points(source, target):
    points, boxes = torch.rand(200, 3), random_boxes(9)
    turned = ops.turn_up(points, source, target), ops.turn_boxes_up(boxes, source, target)
    assert torch.equal(ops.points_in_boxes(*turned), ops.points_in_boxes(points, boxes))


def test_bad_shapes_are_named():
    boxes = random_boxes(4)
    with pytest.raises(UserError, match=r"\(\.\.\., N, 6\), got \(4, 7\)"):
        ops.box_iou(boxes, torch.zeros(4, 7))
    with pytest.raises(UserError, match="got ndarray"):
        ops.box_giou(boxes.numpy(), boxes)
    with pytest.raises(UserError, match=r"scores of shape \(4,\), got \(3,\)"):
        ops.nms(boxes, torch.zeros(3), 0.5)
