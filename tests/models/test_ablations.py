"""Each ablation's config changes the computation as the paper's Tables VI and VII say."""

import pytest
import torch

import mpp
from mpp.apis.configs import load_config

SMALL = dict(embedder=dict(hidden=(8, 8, 8)), width=12, depth=1, drop_path=0)


def ablation(number):
    return mpp.get_model(f"mpp/ablations/model{number}", backbone=SMALL)


@pytest.mark.parametrize("number", range(1, 14))
def test_only_the_ablated_parts_differ_from_the_papers_recipe(number):
    configs = [load_config(f"mpp/{n}") for n in ("pretrain_shapenet", f"ablations/model{number}")]
    for cfg in configs:
        cfg.pop("work_dir")
        for key in ("neck", "loss_consistency", "token_shift") if number < 5 else ():
            cfg.model.pop(key, None)
        if number > 5:
            del cfg.model["masker"]
    assert configs[0].to_dict() == configs[1].to_dict()


@pytest.mark.parametrize(
    ("number", "inquiry", "consistency", "shift"),
    [(1, 0, 0, 0), (2, 1, 0, 0), (3, 0, 1, 0), (4, 1, 1, 1), (5, 1, 1, 0)],
)
def test_table_6(number, inquiry, consistency, shift):
    model, seen = ablation(number), {}
    for name in "backbone", "head":
        getattr(model, name).register_forward_hook(
            lambda _, inputs, output, name=name: seen.update({name: (inputs[0], output)})
        )
    (sample,) = model(torch.randn(1, 256, 3), mode="predict")
    (tokens, features), (latents, _) = seen["backbone"], seen["head"]

    assert tokens.shape[1] == (32 if shift else 64)  # shifted contents stay out of the backbone
    assert torch.equal(latents, features[:, -32:]) != bool(inquiry)
    assert ("loss_consistency" in sample) == bool(consistency)
    if consistency:
        target = model.backbone.position(sample["centres"][sample["hidden"]])
        expected = 0.7 * (latents[0] - target).square().mean()
        torch.testing.assert_close(sample["loss_consistency"], expected)


@pytest.mark.parametrize(
    ("number", "hidden"), list(zip(range(6, 14), [25, 32, 38, 44] * 2, strict=True))
)
def test_table_7(number, hidden):
    (sample,) = ablation(number)(torch.randn(1, 256, 3), mode="predict")
    assert len(sample["hidden"]) == hidden
    gaps = torch.cdist(sample["centres"][sample["hidden"]], sample["centres"])
    surrounds = gaps[:, sample["hidden"]].amax(1) <= gaps[:, sample["visible"]].amin(1)
    assert bool(surrounds.any()) == (number < 10)  # a block is the centres nearest one of them
