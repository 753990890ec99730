"""Starting a model from the backbone of a checkpoint."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from torch import Tensor

from mpp.engine.weights.checkpoints import digest_checkpoint, load_weights, read_checkpoint
from mpp.engine.weights.compatibility import TRANSFERRING, check_compatible, tensor_faults
from mpp.errors import UserError

Weights = Mapping[str, Tensor]


def load_backbone(model: Any, cfg: dict, source: str | Path) -> str:
    """Load the whole backbone or nothing, and the other parts that the two models share.

    What the backbone names as `pretraining_only` is left out where one of the two lacks it.
    `cfg` is the run's config as plain data. Returns an account of what was loaded.
    """
    checkpoint = read_checkpoint(source)
    own, stored = model.state_dict(), checkpoint["state_dict"]
    optional = [f"backbone.{name}" for name in getattr(model.backbone, "pretraining_only", ())]
    new = [name for name in optional if _within(own, [name]) and not _within(stored, [name])]
    spare = [name for name in optional if _within(stored, [name]) and not _within(own, [name])]
    parts = ["backbone", *_shared_parts(model, cfg["model"], checkpoint)]
    left_out = _within(stored, spare)
    weights = {name: each for name, each in _within(stored, parts).items() if name not in left_out}
    load_weights(model, weights | _within(own, new), source, parts)
    check_compatible(checkpoint, {"cfg": cfg}, TRANSFERRING, source)
    if hasattr(model, "after_transfer"):
        model.after_transfer()
    values = sum(each.numel() for name, each in model.named_parameters() if name in weights)
    new += sorted(_parts(own) - {*parts})
    spare += sorted(_parts(stored) - {*parts})
    return (
        f"Loaded {', '.join(parts)} from {source}: {len(weights)} tensors, {values:,} parameters. "
        f"New: {', '.join(new) or 'nothing'}. Not used: {', '.join(spare) or 'nothing'}."
    )


def _shared_parts(model: Any, cfg: dict, checkpoint: dict) -> list[str]:
    """The class token, and between models of one kind each part that is set up alike.

    A head that predicts classes is always new, as they may be others.
    """
    own, stored = model.state_dict(), checkpoint["state_dict"]
    trained = checkpoint["meta"]["cfg"]["model"]
    common = sorted((_parts(own) & _parts(stored)) - {"backbone"})
    same_kind = _settings(cfg).get("type") == _settings(trained).get("type")

    def alike(part: str) -> bool:
        return (
            not (part == "head" and hasattr(model, "num_classes"))
            and _settings(cfg.get(part)) == _settings(trained.get(part))
            and not tensor_faults(_within(own, [part]), _within(stored, [part]))
        )

    return [part for part in common if part == "class_token" or (same_kind and alike(part))]


def _settings(cfg: Any) -> dict:
    """Those that give its weights their meaning: not `dropout`, `drop_path` or a scope's name."""
    options = cfg.items() if isinstance(cfg, dict) else ()
    kept = {key: value for key, value in options if not str(key).startswith("drop")}
    return kept | {"type": str(kept.get("type")).removeprefix("mpp.")}


def check_same_start(init: str | Path | None, digest: str | None, resumed: str | Path) -> None:
    """`digest` is that of the file which the resumed run started from, if any."""
    if init and digest_checkpoint(init) != digest:
        raise UserError(
            f"The run in {resumed} did not start from {init}. Leave --init out to continue it, "
            "or pass another --work-dir."
        )


def _parts(weights: Weights) -> set[str]:
    return {name.partition(".")[0] for name in weights}


def _within(weights: Weights, modules: Iterable[str]) -> dict[str, Tensor]:
    prefixes = tuple(f"{module}." for module in modules)
    return {name: each for name, each in weights.items() if f"{name}.".startswith(prefixes)}
