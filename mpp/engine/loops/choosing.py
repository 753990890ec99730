"""Nothing chooses a model by looking at the test split."""

from typing import Any

from mmengine.hooks import EarlyStoppingHook

from mpp.errors import UserError

_USE_THE_CUT = "--cfg-options train_dataloader.dataset.split=fit val_dataloader.dataset.split=val"


def check_choosing(runner: Any) -> None:
    """Refuse a run whose validation would choose on the test split, or on shapes it trains on."""
    choosers = [
        type(part).__name__
        for part in [*runner.hooks, *(runner.param_schedulers or [])]
        if isinstance(part, EarlyStoppingHook)
        or getattr(part, "save_best", None)
        or getattr(part, "need_val_args", False)
    ]
    val_split = _split(runner.val_loop) if runner.val_loop else "absent"
    if choosers and val_split not in ("val", None):
        raise UserError(
            f"{choosers[0]} chooses by validation scores, but the validation split is {val_split}. "
            f"Choose on a cut of the training split: {_USE_THE_CUT}"
        )
    if val_split == "val" and _split(runner.train_loop) == "train":
        raise UserError(f"The split 'train' includes 'val'. Train on the rest: {_USE_THE_CUT}")


def _split(loop: Any) -> str | None:
    return getattr(loop.dataloader.dataset.dataset, "split", None)
