"""Building the optimiser."""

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
        # timm takes seconds to import, which only training needs to pay.
        from timm.optim import get_optimizer_class, list_optimizers, param_groups_weight_decay

        options = dict(self.cfg["optimizer"])
        name = options.pop("type")
        kind = OPTIMIZERS.get(name)
        if kind is None:
            if name.lower() not in list_optimizers():
                raise unknown("optimiser", name, map(str, list_optimizers()))
            kind = get_optimizer_class(name.lower())
        if "fused" in signature(kind).parameters:
            options.setdefault("fused", True)
        groups = param_groups_weight_decay(model, options.get("weight_decay", 0.0))
        options["params"] = list(model.parameters()) if self.decay_all else groups
        return OPTIM_WRAPPERS.build({**self.cfg, "optimizer": call_checked(kind, options)})
