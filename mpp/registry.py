"""The registries of the `mpp` scope, children of mmengine's."""

from collections.abc import Callable, Mapping
from inspect import Parameter, signature
from typing import Any

from mmengine import registry as root
from mmengine.registry import Registry

from mpp.errors import UserError, unknown


def call_checked(component: Callable[..., Any], options: Mapping[str, Any]) -> Any:
    """Call with options from a config, naming any that is misspelt or missing."""
    accepted, title = signature(component), getattr(component, "func", component).__name__
    if all(p.kind is not Parameter.VAR_KEYWORD for p in accepted.parameters.values()):
        for name in options:
            if name not in accepted.parameters:
                raise unknown(f"{title} option", name, accepted.parameters)
    try:
        accepted.bind(**options)
    except TypeError as error:
        raise UserError(f"The config of {title} is {error}.") from None
    return component(**options)


def _build(cfg: Mapping, registry: Registry, default_args: Mapping | None = None) -> Any:
    """Unlike mmengine's builder, looks names up in our scope whichever project is running."""
    options = {**(default_args or {}), **cfg}
    options.pop("_scope_", None)
    name = options.pop("type", None)
    component = name if callable(name) else registry.get(str(name))
    if component is None:
        raise unknown(f"{registry.name} type", name, registry.module_dict)
    return call_checked(component, options)


def _child(parent: Registry, location: str) -> Registry:
    return Registry(parent.name, _build, parent, scope="mpp", locations=[location])


MODELS = _child(root.MODELS, "mpp.models")
DATASETS = _child(root.DATASETS, "mpp.datasets")
TRANSFORMS = _child(root.TRANSFORMS, "mpp.datasets")
METRICS = _child(root.METRICS, "mpp.evaluation")
RUNNERS = _child(root.RUNNERS, "mpp.engine")
LOOPS = _child(root.LOOPS, "mpp.engine")
HOOKS = _child(root.HOOKS, "mpp.engine")
OPTIMIZERS = _child(root.OPTIMIZERS, "mpp.engine")
OPTIM_WRAPPERS = _child(root.OPTIM_WRAPPERS, "mpp.engine")
OPTIM_WRAPPER_CONSTRUCTORS = _child(root.OPTIM_WRAPPER_CONSTRUCTORS, "mpp.engine")
PARAM_SCHEDULERS = _child(root.PARAM_SCHEDULERS, "mpp.engine")
LOG_PROCESSORS = _child(root.LOG_PROCESSORS, "mpp.engine")

# Empty, but mmengine looks for a child of each registry that it uses, and warns without one.
EVALUATOR = _child(root.EVALUATOR, "mpp.evaluation")
VISUALIZERS = _child(root.VISUALIZERS, "mpp.visualization")
VISBACKENDS = _child(root.VISBACKENDS, "mpp.visualization")
