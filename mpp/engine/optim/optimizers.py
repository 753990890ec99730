"""Building the optimiser."""

from collections.abc import Callable
from inspect import signature

from mmengine.optim import OptimWrapper
from torch import nn

from mpp.errors import UserError, unknown
from mpp.registry import OPTIM_WRAPPER_CONSTRUCTORS, OPTIM_WRAPPERS, OPTIMIZERS, call_checked


@OPTIM_WRAPPER_CONSTRUCTORS.register_module()
class OptimConstructor:
    """Any registered or timm optimiser. Vectors (biases, norms) decay only with `decay_all`."""

    def __init__(self, optim_wrapper_cfg: dict, paramwise_cfg: dict | None = None) -> None:
        if paramwise_cfg:
            raise UserError(
                "paramwise_cfg needs optim_wrapper.constructor='DefaultOptimWrapperConstructor'."
            )
        self.cfg = dict(optim_wrapper_cfg)
        self.decay_all = self.cfg.pop("decay_all", False)

    def __call__(self, model: nn.Module) -> OptimWrapper:
        options = dict(self.cfg["optimizer"])
        kind = find_optimizer(options.pop("type"))
        if "fused" in signature(kind).parameters and not options.get("foreach"):
            options.setdefault("fused", True)  # torch takes only one of the two
        groups = _decay_groups(model, options.get("weight_decay", 0.0))
        options["params"] = list(model.parameters()) if self.decay_all else groups
        return OPTIM_WRAPPERS.build(
            {"type": "OptimWrapper", **self.cfg, "optimizer": call_checked(kind, options)}
        )


def find_optimizer(name: object) -> Callable:
    if callable(name):
        return name
    known = OPTIMIZERS.get(str(name))
    return known if callable(known) else _from_timm(str(name))


def _from_timm(name: str) -> Callable:
    # timm takes seconds to import, which torch's own optimisers need not pay.
    from timm.optim import get_optimizer_class, list_optimizers

    if name.lower() not in list_optimizers():
        raise unknown(
            "optimiser", name, [*map(str, list_optimizers()), *OPTIMIZERS.root.module_dict]
        )
    return get_optimizer_class(name.lower())


def _decay_groups(model: nn.Module, weight_decay: float | None) -> list[dict]:
    """The parameters that do not decay, and then the rest. Checkpoints count on that order."""
    exempt: list[nn.Parameter] = []
    decaying: list[nn.Parameter] = []
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            decays = weight_decay and parameter.ndim > 1 and not name.endswith(".bias")
            (decaying if decays else exempt).append(parameter)
    groups = (exempt, 0.0), (decaying, weight_decay)
    return [{"params": members, "weight_decay": decay} for members, decay in groups if members]
