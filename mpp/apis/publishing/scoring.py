"""The scores of a weights file, as `mpp test` or `mpp probe` prints them."""

from pathlib import Path
from typing import Any

from mmengine.config import Config

from mpp.apis.configs import load_config, set_in_loaders
from mpp.apis.probe import probe
from mpp.apis.runs import test
from mpp.engine.weights.stored import check_registered
from mpp.errors import UserError
from mpp.registry import DATASETS, METRICS, TRANSFORMS

_TESTING = ("model", "test_dataloader", "test_evaluator", "budget")


def score_weights(
    weights: Path, run: dict, task: str, data_root: str | None, device: str | None
) -> dict[str, Any]:
    """The `metrics` of an index entry, and its facts about the data. `run` is the run's config.

    Weights pretrained on ModelNet40 are probed on it. Others are tested as their config says.
    """
    if not (run.get("test_dataloader") and run.get("test_evaluator")):
        raise UserError("The run's config has no test, so its weights cannot be scored.")
    dataset = run["test_dataloader"]["dataset"]
    check_registered(run["test_dataloader"], "The run", [DATASETS, TRANSFORMS])
    check_registered(run["test_evaluator"], "The run", [METRICS])
    kind = dataset["type"].removeprefix("mpp.")
    probing = task == "pretraining" and kind == "ModelNet40"
    if probing:
        cfg = load_config("mpp/finetune_modelnet40")
    else:
        parts = {key: run[key] for key in _TESTING if key in run}
        disturbances = (run.get("test_cfg") or {}).get("disturbances", [])
        check_registered(disturbances, "The run")
        parts["test_cfg"] = {"disturbances": disturbances}
        cfg = Config({**parts, "default_scope": "mpp", "randomness": {"seed": 0}})
    cfg.merge_from_dict({"work_dir": str(weights.parent / "scoring"), "device": device})
    root, up = data_root or dataset.get("data_root"), dataset.get("up")
    for key, value in {"dataset.data_root": root, "dataset.up": up}.items():
        if value:
            set_in_loaders(cfg, key, value)

    if not (metrics := probe(weights, cfg) if probing else test(cfg, weights)):
        raise UserError("The test split has no labels, so the weights cannot be scored.")
    flags = root and f"--data-root {kind.upper()}", up and f"--up {up}"
    scored_on, *caveats = filter(None, (metrics.data.describe(), metrics.data.caveat))
    if root:  # a folder's description has its path
        scored_on = scored_on.replace(str(Path(root).expanduser().resolve()), kind.upper())
    return {
        "metrics": {name: float(f"{score:.6g}") for name, score in metrics.items()},
        "dataset": kind,
        "scored_on": scored_on,
        "caveats": caveats,
        "data_flags": " ".join(filter(None, flags)),
    }
