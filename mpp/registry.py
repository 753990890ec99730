"""The registries of the `mpp` scope, children of mmengine's."""

from collections.abc import Callable, Iterable, Mapping
from inspect import Parameter, signature
from typing import Any

from mmengine import registry as root
from mmengine.registry import Registry

from mpp.errors import UserError, blaming_config, unknown


def check_options(component: Callable[..., Any], names: Iterable[str]) -> None:
    accepted = signature(component).parameters
    if all(parameter.kind is not Parameter.VAR_KEYWORD for parameter in accepted.values()):
        for name in names:
            if name not in accepted:
                raise unknown(f"{title(component)} option", name, accepted)


def call_checked(component: Callable[..., Any], options: Mapping[str, Any]) -> Any:
    """Call with options from a config, naming any that is misspelt or missing."""
    check_options(component, options)
    with blaming_config(title(component)):
        return component(**options)


def look_up(registry: Registry, name: Any) -> Callable[..., Any]:
    """A config's `type`, in our scope or else in mmengine's."""
    component = name if callable(name) else registry.get(str(name))
    if not callable(component):  # mmengine also finds any module by its name
        names = [*registry.module_dict, *registry.root.module_dict]
        raise unknown(f"{registry.name} type", name, set(names))
    return component


def title(component: Any) -> str:
    return getattr(component, "func", component).__name__  # some of timm's are partial functions


def package(component: Any) -> str:
    module = getattr(getattr(component, "func", component), "__module__", "")
    return str(module).partition(".")[0]


def is_ours(component: Any) -> bool:
    return package(component) == "mpp"


def _build(cfg: Mapping, registry: Registry, default_args: Mapping | None = None) -> Any:
    """Unlike mmengine's builder, starts from our scope whichever project is running."""
    if not isinstance(cfg, Mapping):
        raise UserError(f"A {registry.name} is configured as dict(type=...), not as {cfg!r}.")
    options = {**(default_args or {}), **cfg}
    options.pop("_scope_", None)
    if "type" not in options:
        raise UserError(f"The {registry.name} {dict(cfg)} has no `type`. Is its key misspelt?")
    return call_checked(look_up(registry, options.pop("type")), options)


def _child(parent: Registry, *modules: str, build: Callable | None = _build) -> Registry:
    locations = [f"mpp.{module}" for module in modules]
    return Registry(parent.name, build, parent, scope="mpp", locations=locations)


MODELS = _child(root.MODELS, "models")
DATASETS = _child(root.DATASETS, "datasets")
TRANSFORMS = _child(root.TRANSFORMS, "datasets")
METRICS = _child(root.METRICS, "evaluation")
RUNNERS = _child(root.RUNNERS, "engine.runner", build=None)
LOOPS = _child(root.LOOPS, "engine.loops.training", "engine.loops.testing")
HOOKS = _child(root.HOOKS, "engine.hooks")
OPTIMIZERS = _child(root.OPTIMIZERS, "engine")
OPTIM_WRAPPERS = _child(root.OPTIM_WRAPPERS, "engine.optim.precision")
OPTIM_WRAPPER_CONSTRUCTORS = _child(root.OPTIM_WRAPPER_CONSTRUCTORS, "engine.optim.optimizers")
PARAM_SCHEDULERS = _child(root.PARAM_SCHEDULERS, "engine.optim.schedulers", build=None)
LOG_PROCESSORS = _child(root.LOG_PROCESSORS, "engine")

# Empty, but mmengine looks for a child of each registry that it uses, and warns without one.
EVALUATOR = _child(root.EVALUATOR, "evaluation")
VISUALIZERS = _child(root.VISUALIZERS, "visualization")
VISBACKENDS = _child(root.VISBACKENDS, "visualization")
