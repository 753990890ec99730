"""A frozen model's features for a whole data set."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
from mmengine.dist import all_gather_object
from torch import nn
from torch.utils.data import DataLoader
from tqdm import tqdm

from mpp.engine.data.loaders import LoaderConfig, Request
from mpp.errors import UserError
from mpp.evaluation.probes import Features
from mpp.registry import call_checked


def build_labelled_loader(cfg: dict) -> Any:
    loader = call_checked(LoaderConfig, cfg).build_for_evaluation()
    if "label" not in loader.dataset[Request([0], seed=0)]:
        raise UserError("A probe needs a data set whose samples have a `label`.")
    return loader


def calibrate_norms(model: Any, loader: Any, count: int = 64) -> None:
    """Give fresh batch norms the statistics of `count` shapes, spread over the data set.

    Their defaults would shrink the patches' contents to nothing beside the positions.
    """
    batches = [loader.dataset.read_spread(count)]
    measure_norms(model, batches, lambda batch: model.shape_features(batch["inputs"]))


@torch.no_grad()
def measure_norms(model: Any, batches: Iterable[dict], run: Callable[[dict], object]) -> None:
    """Set the batch norms that `run` reaches, in an evaluating model, to the batches' mean."""
    norms = [layer for layer in model.modules() if isinstance(layer, nn.BatchNorm1d)]
    momenta = [norm.momentum for norm in norms]
    for count, data in enumerate(batches, 1):
        for norm in norms:
            norm.train().momentum = 1 / count
        run(model.data_preprocessor(data))
    for norm, momentum in zip(norms, momenta, strict=True):
        norm.eval().momentum = momentum


@torch.no_grad()
def extract_features(model: Any, loader: DataLoader) -> Features:
    """Every shape's vector and label, in the data set's order, on every rank."""
    was_training = model.training
    model.eval()
    mine = []
    for data in tqdm(loader, desc="Features", unit="batch", delay=3, leave=False, disable=None):
        vectors = model.shape_features(model.data_preprocessor(data)["inputs"])
        mine.append((data["index"].numpy(), vectors.cpu().numpy(), data["label"].numpy()))
    model.train(was_training)
    batches = (batch for part in all_gather_object(mine) for batch in part)
    indices, vectors, labels = map(np.concatenate, zip(*batches, strict=True))
    order = indices.argsort()
    return Features(vectors[order], labels[order])
