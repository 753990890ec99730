"""How to train a run's model again, on another machine."""

import json
import sys
from collections.abc import Sequence
from pathlib import PurePath

from mpp.apis.configs import config_names, load_config
from mpp.apis.sweep.runs import read_recipe
from mpp.engine.config.inheritance import inherit
from mpp.engine.config.tree import CONFIG_ROOT
from mpp.engine.weights.compatibility import Rules, check_compatible
from mpp.errors import UserError
from mpp.zoo import read_index

# At any depth, these hold the trainer's paths or describe the machine.
_LOCAL = {
    "data_root",
    "work_dir",
    "init_from",
    "inherited_backbone",
    "resume",
    "device",
    "launcher",
}
_BESIDE_THE_RECIPE = (
    *("val_dataloader", "val_cfg", "val_evaluator", "train_cfg.val_interval", "custom_imports"),
    *("optim_wrapper.precision", "default_hooks.history"),
    *("train_dataloader.dataset.up", "test_dataloader.dataset.up"),
)
_SAME = Rules(refused=("*",), noted=(), remedy="")


def portable_config(cfg: dict) -> dict:
    """The run's config, without what belongs to its machine."""
    cfg = cfg | {"load_from": "WEIGHTS"} if cfg.get("load_from") else cfg
    text = json.dumps(cfg, default=str)
    return json.loads(text, object_hook=lambda part: {k: part[k] for k in part if k not in _LOCAL})


def find_recipe(cfg: dict, stems: Sequence[str]) -> str | None:
    """The one of our configs, among those with such a file name, that trains as `cfg` did."""
    faults = []
    for name in (name for name in config_names() if PurePath(name).name in stems):
        ours = load_config(CONFIG_ROOT / f"{name}.py")
        try:
            if cfg.get("inherited_backbone"):
                inherit(ours, cfg["model"], "the run")
            check_compatible({"meta": _recipe(cfg)}, _recipe(ours.to_dict()), _SAME, name)
            return name
        except UserError as error:
            faults.append(str(error))
    for fault in faults:
        print(f"{fault.strip()} The run's own config is published instead.", file=sys.stderr)
    return None


def training_flags(meta: dict) -> str:
    """`WEIGHTS` stands for a start that is not in the zoo."""
    flags = [f"--seed {int(meta['seed'])}"] * bool(meta["seed"])
    if digest := meta.get("init_digest"):
        flags.append(f"--init {_zoo_name(digest, meta['cfg'].get('init_from'))}")
    return " ".join(flags)


def _zoo_name(digest: str, given: str | None) -> str:
    """By the content where it is known, as a name may have passed to other weights since."""
    for name, entry in read_index().items():
        known = {entry.get("sha256"), entry.get("checkpoint_sha256")} - {None}
        if digest in known or (not known and given in (name, entry["weights"])):
            return name
    return "WEIGHTS"


def _recipe(cfg: dict) -> dict:
    return {"cfg": read_recipe(portable_config(cfg), *_BESIDE_THE_RECIPE)}
