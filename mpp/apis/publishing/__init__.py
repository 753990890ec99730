"""From a finished run to weights, a model card and an entry for the zoo's index."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

from addict import Dict
from mmengine.config import Config

from mpp.apis.models import stored_model
from mpp.apis.publishing.recipes import find_recipe, portable_config, training_flags
from mpp.apis.publishing.scoring import score_weights
from mpp.engine.weights.checkpoints import (
    digest_checkpoint,
    read_checkpoint,
    write_weights,
)
from mpp.engine.weights.classes import CLASS_KEYS
from mpp.engine.weights.stored import check_registered
from mpp.engine.work_dir import claim, find_latest, find_reported
from mpp.errors import UserError
from mpp.io.atomic import write_json, write_text
from mpp.io.outputs import check_apart
from mpp.models.selfsup.base import MaskedPretrainer
from mpp.models.tasks import Classifier, Detector, Segmentor
from mpp.zoo.card import render_card
from mpp.zoo.entries import Entry, is_address

_TASKS = {
    MaskedPretrainer: "pretraining",
    Classifier: "classification",
    Segmentor: "segmentation",
    Detector: "detection",
}


def publish(
    work_dir: Path,
    out: Path,
    name: str | None = None,
    url: str | None = None,
    data_root: str | None = None,
    device: str | None = None,
    force: bool = False,
) -> Entry:
    """Write `NAME.safetensors`, `README.md` and `entry.json` in `out`, and return the entry.

    The arguments are the flags of `mpp zoo publish`. A recipe that is none of our configs is
    written too, as `NAME.py`.
    """
    checkpoint, digest = _read_finished(work_dir)
    meta, stems = checkpoint["meta"], sorted(path.stem for path in work_dir.glob("*.py"))
    name = name or (stems[0] if len(stems) == 1 else work_dir.resolve().name)
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise UserError(f"{name!r} cannot name weights. Pass a --name of letters, digits and _.-")
    if url and not (is_address(url) and re.fullmatch(r"[^\s#()<>|`]+", url)):
        raise UserError(f"--url takes an https:// address or hf://OWNER/REPO/FILE, not {url!r}.")
    check_registered(meta["cfg"]["model"], work_dir)
    config = find_recipe(meta["cfg"], [name, *stems])
    files = [f"{name}.safetensors", "README.md", "entry.json", *[f"{name}.py"] * (not config)]
    check_apart(work_dir.glob("*.py"), *(out / file for file in files))
    for file in files:
        if (out / file).exists() and not force:
            raise UserError(f"{out / file} exists. Pass another --out, or --force to replace it.")

    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out, prefix=".") as scratch:  # a failure leaves none of the files
        write_weights(checkpoint, weights := Path(scratch, files[0]))
        model = stored_model(weights)
        task = next((task for kind, task in _TASKS.items() if isinstance(model, kind)), "other")
        entry = {
            "name": name,
            "task": task,
            "config": config or f"{name}.py",
            "weights": url or weights.name,
            **score_weights(weights, meta["cfg"], task, data_root, device),
            "sha256": digest_checkpoint(weights),
            "bytes": weights.stat().st_size,
            "parameters": sum(parameter.numel() for parameter in model.parameters()),
            "epoch": meta.get("epoch"),
            "checkpoint_sha256": digest,
            "train_flags": training_flags(meta),
        }
        write_json(Path(scratch, "entry.json"), entry)
        card = render_card(entry, _classes(meta))
        write_text(Path(scratch, "README.md"), card)
        if not config:
            write_text(Path(scratch, files[-1]), Config(portable_config(meta["cfg"])).pretty_text)
        for file in files:
            Path(scratch, file).replace(out / file)
    return entry


def _read_finished(work_dir: Path) -> tuple[dict, str]:
    """The checkpoint that stands for the run, and its SHA-256."""
    if not work_dir.is_dir():
        raise UserError(f"{work_dir} is not a folder. Give the work folder of a finished run.")
    find_reported(work_dir)  # refuses a folder of no run, before a lock is left in it
    with claim(work_dir, latest := find_latest(work_dir)):
        meta = Dict(read_checkpoint(latest)).meta if latest else Dict()
        if not (meta.iters_per_epoch and meta.cfg.train_cfg.max_epochs):
            raise UserError(f"{work_dir} has no checkpoint that says how far its run came.")
        if meta.iter < (total := meta.iters_per_epoch * meta.cfg.train_cfg.max_epochs):
            raise UserError(
                f"The run in {work_dir} is unfinished, at iteration {meta.iter:,} of {total:,}. "
                "If early stopping ended it, take its weights with `mpp zoo pack`. Otherwise, "
                "repeat its command with --resume."
            )
        reported = find_reported(work_dir)
        return read_checkpoint(reported), digest_checkpoint(reported)


def _classes(meta: dict) -> list[str]:
    return next(filter(None, map(meta["dataset_meta"].get, reversed(CLASS_KEYS))), [])
