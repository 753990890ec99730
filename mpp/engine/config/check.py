"""Checking a config's names and types without building it, so also in parts built late or never."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from logging import getLevelNamesMapping
from operator import attrgetter
from typing import Any

import torch
from mmengine.config import Config
from mmengine.config.utils import MODULE2PACKAGE
from mmengine.hooks import Hook
from mmengine.model import MMDistributedDataParallel
from mmengine.registry import Registry
from mmengine.runner import LogProcessor
from torch.nn.utils import clip_grad_norm_, clip_grad_value_

from mpp import registry
from mpp.engine.config.keys import STAGES, flatten
from mpp.engine.config.signatures import read_options
from mpp.engine.data.loaders import LoaderConfig
from mpp.engine.distributed import start_process_group
from mpp.engine.optim.clipping import PercentileClipper
from mpp.engine.optim.optimizers import find_optimizer
from mpp.errors import UserError, naming, nearest, unknown
from mpp.rules import rule_for

type Options = Mapping[str, Any]  # the type of each, by name

_MULTIPLIERS = (
    "bias_lr",
    "dcn_offset_lr",
    "bias_decay",
    "norm_decay",
    "dwconv_decay",
    "flat_decay",
)
# The sections that no one signature describes.
_PLAIN: dict[str, Options] = {
    "randomness": dict(seed=int | None, deterministic=bool, diff_rank_seed=bool),
    "auto_scale_lr": dict(enable=bool, base_batch_size=int),
    "budget": dict(steps=int, min_epochs=int),
    "env_cfg": dict(cudnn_benchmark=bool, mp_cfg=dict, dist_cfg=dict, resource_limit=int),
    "env_cfg.mp_cfg": dict(mp_start_method=str, opencv_num_threads=int),
    "optim_wrapper.paramwise_cfg": dict(custom_keys=dict, bypass_duplicate=bool)
    | {f"{name}_mult": float for name in _MULTIPLIERS},
}
_TAKERS: dict[str, Callable] = {
    **{f"{stage}_dataloader": LoaderConfig for stage in STAGES},
    "env_cfg.dist_cfg": start_process_group,
    "model_wrapper_cfg": MMDistributedDataParallel,
    "compile": torch.compile,
}
_CLIPPERS: dict[str, Callable] = {
    "norm": clip_grad_norm_,
    "value": clip_grad_value_,
    "percentile": PercentileClipper,
}
_LOOPS = {"train": "TrainLoop", "val": "ValLoop", "test": "VotingLoop"}  # which --tta chooses
_CUSTOM_KEYS = "optim_wrapper.paramwise_cfg.custom_keys"
_PER_GROUP: Options = dict(lr_mult=float, decay_mult=float) | dict.fromkeys(
    ["lr", "weight_decay", "momentum", "betas", "eps"], Any
)
_NAMING_MODULES = ("activation_checkpointing", "efficient_conv_bn_eval")
TOP_LEVEL: Options = {
    **dict.fromkeys(["model", "randomness", "env_cfg"], dict),
    **dict.fromkeys(
        [
            *(f"{stage}_{part}" for stage in STAGES for part in ("dataloader", "cfg")),
            *("optim_wrapper", "auto_scale_lr", "default_hooks", "log_processor", "visualizer"),
            *("model_wrapper_cfg", "custom_imports", "budget"),
        ],
        dict | None,
    ),
    **dict.fromkeys(
        ["val_evaluator", "test_evaluator", "param_scheduler"], dict | list[dict] | None
    ),
    **dict.fromkeys(["work_dir", "launcher", "default_scope"], str),
    **dict.fromkeys(["load_from", "init_from", "downstream", "experiment_name"], str | None),
    "custom_hooks": list[dict | Hook] | None,
    "compile": bool | dict | None,
    "resume": bool | str | None,
    "log_level": str | int,
    "folds": int | None,
    "find_unused_parameters": bool,
    "kept_settings": list[str],
    **dict.fromkeys(["device", "inherited_backbone"], Any),
    **dict.fromkeys(_NAMING_MODULES, Any),
}
# Limits that nothing else holds a value to, by the end of its key.
_ABOVE_ZERO = ("batch_size", "folds", "window_size", "max_norm", "clip_value", "logger.interval")
_FROM_ZERO = ("num_workers", "num_digits", ".lr", "min_lr", "weight_decay", "warmup_epochs")
STOCK_HOOKS = ("runtime_info", "timer", "sampler_seed", "logger", "param_scheduler", "checkpoint")
_IN_TRANSFORMS = ("transforms", "augmentations", "tiler")  # a model's other parts are in MODELS


def check_config(cfg: Config) -> None:
    """Refuse an option that its component does not take, or that is of the wrong type."""
    _Checker(cfg).check_all()


def check_model_config(cfg: Config) -> None:
    _Checker(cfg).model("model", cfg.model, registry.MODELS)


def check_module_names(cfg: Config, model: torch.nn.Module) -> None:
    """Of the options that name parts of the built model, which mmengine looks up unchecked."""
    for key in _NAMING_MODULES:
        if (names := cfg.get(key)) is not None:
            for name in names if isinstance(names, list | tuple | set) else [names]:
                try:
                    attrgetter(f"{name}.forward")(model)
                except AttributeError:
                    known = filter(None, dict(model.named_modules()))
                    raise unknown(f"module in {key}", name, known) from None
    for name in flatten(cfg).get(_CUSTOM_KEYS) or ():
        if not any(name in parameter for parameter, _ in model.named_parameters()):
            raise unknown(
                f"name in {_CUSTOM_KEYS}", name, filter(None, dict(model.named_modules()))
            )


class _Checker:
    """Each method takes a section's dotted key, and the section."""

    def __init__(self, cfg: Config) -> None:
        self.cfg, self.values = cfg, flatten(cfg)

    def check_all(self) -> None:
        for key, hint in TOP_LEVEL.items():
            if key in self.cfg:
                self.value(key, self.cfg[key], hint)
        scopes = ["mmengine", *registry.MODELS.root.children, *MODULE2PACKAGE]
        if (scope := self.cfg.get("default_scope", "mpp")) not in scopes:
            raise unknown("default_scope", scope, scopes)
        for key, options in _PLAIN.items():
            for _, section in self.find(key):
                self.options(key, section, options)
        self.model("model", self.cfg.model, registry.MODELS)
        for key, taker in _TAKERS.items():
            for _, section in self.find(key):
                self.call(key, section, taker)
        for stage in STAGES:
            self.stage(stage)
        self.optimisation()
        self.hooks()
        self.logging()

    def find(self, key: str) -> Iterator[tuple[str, Mapping]]:
        """The dict at a dotted key, or each of a list there."""
        return _dicts(key, self.values.get(key))

    def model(self, key: str, section: Mapping, kinds: Registry) -> None:
        kind = _kind(key, section, kinds)
        options = read_options(kind)
        if kinds is registry.MODELS and options:  # which check their own values
            options = dict.fromkeys(options, Any)
        self.options(key, section, None if options is None else {**options, "type": Any}, kind)
        if registry.is_ours(kind):
            for name, value in section.items():
                inner = registry.TRANSFORMS if name in _IN_TRANSFORMS else registry.MODELS
                for place, part in _dicts(f"{key}.{name}", value):
                    if "type" in part:
                        self.model(place, part, inner)

    def stage(self, stage: str) -> None:
        self.components(f"{stage}_dataloader.dataset", registry.DATASETS)
        self.components(f"{stage}_cfg", registry.LOOPS, default=_LOOPS[stage])
        self.components(f"{stage}_cfg.disturbances", registry.TRANSFORMS)
        self.components(f"{stage}_evaluator", registry.METRICS)

    def optimisation(self) -> None:
        self.components("param_scheduler", registry.PARAM_SCHEDULERS, convert_to_iter_based=bool)
        wrapper = self.cfg.get("optim_wrapper") or {}
        constructor = wrapper.get("constructor", "DefaultOptimWrapperConstructor")
        with naming("optim_wrapper.constructor"):
            constructor = registry.look_up(registry.OPTIM_WRAPPER_CONSTRUCTORS, constructor)
        if registry.package(constructor) not in ("mpp", "mmengine"):
            return  # it reads the section its own way
        extra: dict = dict(constructor=Any, optimizer=dict, paramwise_cfg=dict | None)
        extra |= dict(decay_all=bool) if (ours := registry.is_ours(constructor)) else {}
        self.components("optim_wrapper", registry.OPTIM_WRAPPERS, "OptimWrapper", **extra)
        for name, section in (self.values.get(_CUSTOM_KEYS) or {}).items():
            self.value(key := f"{_CUSTOM_KEYS}.{name}", section, dict)
            self.options(key, section, _PER_GROUP)
        for key, optimizer in self.find("optim_wrapper.optimizer"):
            with naming(f"{key}.type"):
                name = optimizer.get("type")
                kind = find_optimizer(name) if ours else registry.look_up(registry.OPTIMIZERS, name)
            self.call(key, optimizer, kind, type=Any)
        for key, clipping in self.find("optim_wrapper.clip_grad"):
            if (name := str(clipping.get("type", "norm"))) not in _CLIPPERS:
                raise unknown(f"{key}.type", name, _CLIPPERS)
            self.call(key, clipping, _CLIPPERS[name], type=Any)

    def hooks(self) -> None:
        hooks = self.cfg.get("default_hooks") or {}
        names = {*STOCK_HOOKS, *(name for name, hook in hooks.items() if _typed(hook))}
        for name, hook in hooks.items():
            # Switching off a hook that is not there, or changing one, is likely a slip.
            if name not in names and (hook or nearest(name, names, likeness=0.75)):
                with naming(f"default_hooks.{name} has no `type`"):
                    raise unknown("hook", name, names)
            self.components(f"default_hooks.{name}", registry.HOOKS, priority=str | int)
            self.value(f"default_hooks.{name}", hook, dict | Hook | None)
        self.components("custom_hooks", registry.HOOKS, priority=str | int)

    def logging(self) -> None:
        level, levels = self.cfg.get("log_level"), getLevelNamesMapping()
        if isinstance(level, str) and level not in levels:
            raise unknown("log_level", level, levels)
        self.components("log_processor", registry.LOG_PROCESSORS, default=LogProcessor)
        self.components("visualizer", registry.VISUALIZERS)
        self.components("visualizer.vis_backends", registry.VISBACKENDS, name=str)

    def components(self, at: str, kinds: Registry, default: Any = None, **extra: Any) -> None:
        """`extra` has the types of the keys that its builder takes, and not the component."""
        for key, section in self.find(at):
            self.call(key, section, _kind(key, section, kinds, default), type=Any, **extra)

    def call(self, key: str, section: Mapping, taker: Callable, **extra: Any) -> None:
        if (options := read_options(taker)) is not None:
            self.options(key, section, options | extra, taker)

    def options(
        self, key: str, section: Mapping, options: Options | None, taker: Callable | None = None
    ) -> None:
        if options is None:
            return
        for name, value in section.items():
            if name in options:
                self.value(f"{key}.{name}", value, options[name])
            elif name != "_scope_":
                with naming(f"{key}.{name}"):
                    raise unknown(
                        f"{registry.title(taker) if taker else key} option", name, options
                    )

    def value(self, key: str, value: Any, hint: Any) -> None:
        rule = rule_for(hint)
        left_to_folder = value is None and self.cfg.get("budget")
        lone = ".dataset." in key and rule.holds([value])  # as in `sequences=8`
        if not (rule.holds(value) or left_to_folder or lone):
            raise UserError(f"{key} must be {rule.words}, got {value!r}.")
        if hint is not Any and isinstance(value, int | float):
            if value <= 0 and key.endswith(_ABOVE_ZERO):
                raise UserError(f"{key} must be above 0, got {value}.")
            if value < 0 and key.endswith(_FROM_ZERO):
                raise UserError(f"{key} must be 0 or more, got {value}.")


def _dicts(key: str, value: Any) -> Iterator[tuple[str, Mapping]]:
    if isinstance(value, Mapping):
        yield key, value
    elif isinstance(value, Sequence):
        yield from ((f"{key}.{i}", x) for i, x in enumerate(value) if isinstance(x, Mapping))


def _typed(section: Any) -> bool:
    return isinstance(section, Mapping) and "type" in section


def _kind(key: str, section: Mapping, kinds: Registry, default: Any = None) -> Callable:
    if (name := section.get("type", default)) is None:
        raise UserError(f"{key} has no `type`. Set {key}.type.")
    with naming(f"{key}.type"):
        return registry.look_up(kinds, name)
