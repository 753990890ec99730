"""Scoring a checkpoint's frozen features."""

from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config
from mmengine.logging import MMLogger

from mpp.apis.configs import require_loaders, set_in_loaders
from mpp.apis.models import stored_model
from mpp.apis.runs import Scores
from mpp.datasets.folders.tree import listing_once
from mpp.engine.config.check import check_config
from mpp.engine.data.workers import set_start_method
from mpp.engine.devices import pick_device, prepare_device
from mpp.engine.features import build_labelled_loader, calibrate_norms, extract_features
from mpp.engine.logs import direct_log
from mpp.engine.weights.classes import check_same_classes
from mpp.evaluation.probes import probe_features
from mpp.io.atomic import write_json
from mpp.io.outputs import check_writable
from mpp.models.layers.init import init_default


@listing_once()
def probe(weights: str | Path, cfg: Config, random_seed: int | None = None) -> Scores:
    """Probe on the config's training and test data, and write `metrics.json` in its work folder.

    The model is the one that the file describes. With `random_seed`, its weights are fresh ones.
    """
    check_config(cfg)
    check_writable(out := Path(cfg.work_dir, "metrics.json"))
    set_start_method(cfg.get("env_cfg", {}))
    device = pick_device(cfg.get("device"))
    prepare_device(device)
    logger = direct_log(MMLogger.get_current_instance())
    model = stored_model(weights) if random_seed is None else _untrained(weights, random_seed)
    model.to(device)
    require_loaders(cfg, "train", "test")
    if cfg.get("budget") and (up := model.dataset_meta.get("up")):
        cfg = deepcopy(cfg)  # of the user's folder, which may still state its own axis
        set_in_loaders(cfg, "dataset.trained", {"up": up})
    train, test = map(build_labelled_loader, (cfg.train_dataloader, cfg.test_dataloader))
    for loader in train, test:
        loader.dataset.announce(logger, "Probing with")
    trained, scored = (loader.dataset.metainfo.get("classes", []) for loader in (train, test))
    check_same_classes(trained, scored, "the training set")
    if random_seed is not None:
        calibrate_norms(model, train)
    scores = probe_features(extract_features(model, train), extract_features(model, test))
    write_json(out, scores)
    return Scores(scores, test.dataset)


def _untrained(weights: str | Path, seed: int) -> Any:
    """As training from scratch starts. Pretraining's smaller weights make a weaker baseline."""
    torch.manual_seed(seed)
    model: Any = stored_model(weights, trained=False)
    init_default(model.backbone)
    return model
