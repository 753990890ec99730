"""Choosing which patches to hide."""

import math
from typing import Annotated, NamedTuple

import torch
from torch import Tensor, nn

from mpp.errors import UserError
from mpp.models.settings import SettingError, checked, number
from mpp.ops import take
from mpp.registry import MODELS
from mpp.seeding import draw_per_sample

Ratio = Annotated[float, number("strictly between 0 and 1", lambda x: 0 < x < 1)]


class Mask(NamedTuple):
    """Patch indices. Their counts are fixed, so no shape depends on a random draw."""

    visible: Tensor  # (B, V)
    hidden: Tensor  # (B, M)


class Masker(nn.Module):
    """Hides floor(ratio * G) patches of each cloud: those to which `score` gives most."""

    @checked
    def __init__(self, ratio: Ratio = 0.5) -> None:
        super().__init__()
        self.ratio = ratio

    def score(self, centres: Tensor) -> Tensor:
        """(B, G, 3) -> (B, G)."""
        raise NotImplementedError

    def count_hidden(self, total: int) -> int:
        hidden = math.floor(round(self.ratio * total, 9))  # 0.29 * 100 is 28.999...
        if not 0 < hidden < total:
            raise SettingError(
                f"ratio of {self.ratio} hides {hidden} of {total} patches. Some must be hidden "
                "and some visible: change it, or the number of patches in model.grouper."
            )
        return hidden

    def forward(self, centres: Tensor, indices: Tensor | None = None) -> Mask:
        """A fresh mask, or with the samples' data set `indices` (B,), a fixed one for each."""
        total = centres.shape[1]
        hidden = self.count_hidden(total)
        if indices is None:
            scores = self.score(centres)
        else:
            scores = torch.cat(draw_per_sample(self.score, centres, indices)).to(centres.device)
        if scores.shape != centres.shape[:2]:
            raise UserError(
                f"{type(self).__name__}.score must give a number for each patch, "
                f"{tuple(centres.shape[:2])}, but gave {tuple(scores.shape)}."
            )
        return Mask(*scores.argsort(dim=1, stable=True).split([total - hidden, hidden], 1))


@MODELS.register_module()
class RandomMasker(Masker):
    """Hides patches at random."""

    def score(self, centres: Tensor) -> Tensor:
        return torch.rand_like(centres[..., 0])


@MODELS.register_module()
class BlockMasker(Masker):
    """Hides one random patch and those nearest it."""

    def score(self, centres: Tensor) -> Tensor:
        batch, total, _ = centres.shape
        origin = take(centres, torch.randint(total, (batch, 1), device=centres.device))
        return -(centres - origin).square().sum(-1)
