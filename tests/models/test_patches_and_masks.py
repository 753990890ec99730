import pytest
import torch

import mpp
from mpp.errors import UserError
from mpp.models import BlockMasker, KNNGrouper, RandomMasker
from tests.support import train


def test_patches_are_the_nearest_points_less_their_centre():
    points = torch.randn(2, 50, 3).double()
    contents, centres = KNNGrouper(6, 5).eval()(points)
    assert torch.equal(centres[:, 0], points[:, 0])
    nearest = torch.cdist(centres, points).argsort()[..., :5]
    expected = torch.stack([cloud[rows] for cloud, rows in zip(points, nearest, strict=True)])
    torch.testing.assert_close(contents + centres[:, :, None], expected)


def test_a_cloud_too_small_for_the_model_is_refused(config):
    model, small = mpp.get_model(config), torch.randn(1, 6, 3)
    with pytest.raises(UserError, match=r"64 points .* a cloud of 6 points"):
        model.data_preprocessor({"points": small})
    with pytest.raises(UserError, match="8 samples from a cloud of 6 points"):
        model(small)


def test_the_first_centre_is_random_in_training():
    points = torch.randn(1, 50, 3).expand(400, -1, -1)
    assert len(KNNGrouper(6, 5).train()(points).centres[:, 0].unique(dim=0)) > 45


def test_training_may_take_fewer_patches():
    grouper, points = KNNGrouper(6, 5, training_patches=4), torch.randn(2, 50, 3)
    assert grouper.train()(points).contents.shape == (2, 4, 5, 3)
    assert grouper.eval()(points).contents.shape == (2, 6, 5, 3)


@pytest.mark.parametrize("masker", [RandomMasker, BlockMasker])
@pytest.mark.parametrize(
    ("ratio", "total", "count"), [(0.5, 64, 32), (0.6, 64, 38), (0.29, 100, 29)]
)
def test_a_mask_splits_each_cloud_its_own_way(masker, ratio, total, count):
    mask = masker(ratio)(torch.randn(1, total, 3).expand(8, -1, -1))
    assert mask.hidden.shape == (8, count)
    assert torch.equal(torch.cat(mask, 1).sort().values, torch.arange(total).expand(8, -1))
    assert len(mask.hidden.sort().values.unique(dim=0)) > 4


def test_random_masks_favour_no_patch():
    hidden = RandomMasker(0.25)(torch.randn(4000, 8, 3)).hidden
    assert (hidden.flatten().bincount() / 4000).tolist() == pytest.approx([0.25] * 8, abs=0.03)


def test_a_block_is_one_patch_and_those_nearest_it():
    centres = torch.randn(5, 20, 3)
    for cloud, hidden in zip(centres, BlockMasker(0.3)(centres).hidden, strict=True):
        blocks = torch.cdist(cloud, cloud).argsort()[:, :6].sort().values.tolist()
        assert sorted(hidden.tolist()) in blocks


@pytest.mark.parametrize("masker", [RandomMasker(), BlockMasker()])
def test_a_fixed_mask_belongs_to_its_sample(masker):
    centres, indices = torch.randn(1, 16, 3).expand(4, -1, -1), torch.tensor([5, 9, 2, 7])
    state = torch.get_rng_state()
    together = masker(centres, indices).hidden
    assert torch.equal(torch.get_rng_state(), state)
    torch.manual_seed(123)
    assert torch.equal(masker(centres[2:3], indices[2:3]).hidden[0], together[2])
    assert len(together.unique(dim=0)) > 1


@pytest.mark.parametrize("ratio", [0, 1, 50, 0.01])
def test_a_mask_must_hide_some_and_show_some(ratio):
    with pytest.raises(UserError, match="ratio"):
        RandomMasker(ratio)(torch.randn(1, 8, 3))


def test_a_score_of_the_wrong_shape_is_named():
    masker = RandomMasker()
    masker.score = lambda centres: centres[..., 2:]
    with pytest.raises(UserError, match=r"score must .* \(2, 8\), but gave \(2, 8, 1\)"):
        masker(torch.randn(2, 8, 3))


LOW_MASKER = """
from mpp.models import Masker
from mpp.registry import MODELS

@MODELS.register_module()
class LowMasker(Masker):
    def score(self, centres):
        return -centres[..., 2]
"""


def test_a_new_masker_takes_one_small_file_and_a_config_line(config, tmp_path):
    (tmp_path / "low_masker.py").write_text(LOW_MASKER)
    (own := tmp_path / "low.py").write_text(
        f"_base_ = {str(config)!r}\n"
        "custom_imports = dict(imports=['tests.support', 'low_masker'])\n"
        "model = dict(masker=dict(type='LowMasker', ratio=0.25))\n"
    )
    train(own, tmp_path / "run", "--stop-after", 1)
    model = mpp.get_model(own, pretrained=tmp_path / "run")
    for shape in model(torch.randn(3, 64, 3), mode="predict"):
        heights = shape["centres"][:, 2]
        assert len(shape["hidden"]) == 2
        assert heights[shape["hidden"]].max() < heights[shape["visible"]].min()
    with pytest.raises(UserError, match=r"model\.masker\.ratio must be"):
        mpp.get_model(own, masker={"ratio": 1})
