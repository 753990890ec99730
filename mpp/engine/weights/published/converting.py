"""A published file's tensors as those of one of our models."""

from functools import cache
from typing import NamedTuple

import torch
from mmengine.config import Config
from torch import Tensor

import mpp.models  # noqa: F401  (registers the components)
from mpp.engine.config.tree import CONFIG_ROOT
from mpp.engine.weights.compatibility import tensor_faults
from mpp.engine.weights.published.layouts import LAYOUTS
from mpp.engine.weights.published.renaming import rename
from mpp.registry import MODELS
from mpp.zoo import read_index


class Conversion(NamedTuple):
    name: str  # in the zoo
    state_dict: dict[str, Tensor]
    faults: list[str]  # none, if the tensors are exactly that model's


def rename_all(tensors: dict[str, Tensor], name: str) -> Conversion:
    """Needs no model, and so finds only the tensors that the zoo's `name` has no rule for."""
    renamed, faults = {}, []
    for key, tensor in tensors.items():
        try:
            if target := rename(key, LAYOUTS[name].rules):
                renamed[target] = tensor
        except KeyError:
            faults.append(f"{key} is unknown")
    return Conversion(name, renamed, faults)


def fit_to_model(renamed: Conversion) -> Conversion:
    """Gives the tensors the model's shapes, and finds all the other faults."""
    own, weights = _empty_tensors(renamed.name), {}
    for key, tensor in renamed.state_dict.items():
        if key.rpartition(".")[0] == LAYOUTS[renamed.name].oversized and key in own:
            tensor = tensor[: len(own[key])] if tensor.shape[:1] == (40,) else tensor
        if key in own and _long_axes(tensor) == _long_axes(own[key]):  # as in a 1x1 convolution
            tensor = tensor.reshape(own[key].shape)
        weights[key] = tensor
    return Conversion(renamed.name, weights, renamed.faults + tensor_faults(own, weights))


def describe(name: str) -> dict:
    """A checkpoint's `meta`. Like weights that --init started, these bring their own up axis."""
    model, dataset_meta = _model_config(name), LAYOUTS[name].dataset_meta
    model["data_preprocessor"]["up"] = dataset_meta["up"]
    return {"cfg": {"model": model, "inherited_backbone": True}, "dataset_meta": dataset_meta}


def _model_config(name: str) -> dict:
    return Config.fromfile(CONFIG_ROOT / f"{read_index()[name]['config']}.py").model.to_dict()


@cache
def _empty_tensors(name: str) -> dict[str, Tensor]:
    """Building on the meta device would take longer, as that imports torch's compiler."""
    with torch.random.fork_rng(devices=[]):  # a seeded run may be under way
        return MODELS.build(_model_config(name)).to("meta").state_dict()


def _long_axes(tensor: Tensor) -> list[int]:
    return [length for length in tensor.shape if length != 1]
