"""mmengine's Runner, on any device, with checkpoints that are safe and resume exactly."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any
from uuid import uuid4

import torch
from addict import Dict
from mmengine.config import Config
from mmengine.dist import all_gather_object, is_distributed, master_only
from mmengine.evaluator import Evaluator
from mmengine.hooks import CheckpointHook, Hook
from mmengine.logging import MMLogger
from mmengine.model import is_model_wrapper
from mmengine.optim import OptimWrapper
from mmengine.runner import BaseLoop
from mmengine.runner import Runner as BaseRunner
from mmengine.utils import apply_to
from torch import nn

from mpp.engine.config.check import STOCK_HOOKS, check_module_names
from mpp.engine.config.folder_defaults import suit_to_folder
from mpp.engine.config.inheritance import inherit_for_run
from mpp.engine.data.loaders import LoaderConfig
from mpp.engine.data.workers import blaming_workers, set_start_method, stop_workers
from mpp.engine.devices import pick_device, prepare_device
from mpp.engine.distributed import (
    average_gradients,
    blaming_peers,
    read_launch,
    replicate,
    start_process_group,
)
from mpp.engine.logs import direct_log, library_versions
from mpp.engine.loops.training import TrainLoop
from mpp.engine.optim.schedulers import WarmupCosineLR
from mpp.engine.scalars import LazyHub
from mpp.engine.weights.checkpoints import (
    AFTER_A_FAILED_WRITE,
    as_plain,
    digest_checkpoint,
    load_weights,
    read_checkpoint,
    write_checkpoint,
)
from mpp.engine.weights.classes import check_same_classes, check_splits, check_unseen, class_names
from mpp.engine.weights.compatibility import LOADING, RESUMING, Rules, check_compatible
from mpp.engine.weights.transfer import check_same_start, load_backbone
from mpp.engine.work_dir import claim, find_resumed, record_config
from mpp.errors import UserError, blaming_config
from mpp.evaluation import Metric
from mpp.io.outputs import blaming_disk
from mpp.registry import (
    HOOKS,
    LOOPS,
    METRICS,
    MODELS,
    RUNNERS,
    call_checked,
    look_up,
)


@RUNNERS.register_module()
class Runner(BaseRunner):
    """Takes mmengine's config keys, `device`, and `init_from`: a file whose backbone to train.

    `resume` may also be a file, or "auto": the latest checkpoint, or else a start from `load_from`.
    """

    _resume: bool | str | Path
    _load_from: str | Path | None
    _init_digest: str | None = None
    _fingerprints: Sequence[str] = ()

    def __init__(self, model: Any, work_dir: str, **options: Any) -> None:
        # mmengine shares loggers and visualisers among runs of one name started in one second.
        name = options.pop("experiment_name", None) or f"{Path(work_dir).name}_{uuid4().hex[:4]}"
        super().__init__(model, work_dir, experiment_name=name, **options)

    @classmethod
    def from_cfg(cls, cfg: Config | dict) -> Any:
        """The config takes the settings that belong to its weights, and that suit its folder."""
        cfg = deepcopy(cfg if isinstance(cfg, Config) else Config(cfg))
        account, suited = inherit_for_run(cfg), suit_to_folder(cfg)
        _tidy_text(cfg, False)
        runner = super().from_cfg(cfg)
        runner._fingerprints = suited.fingerprints
        for note in filter(None, [account, *suited.notes]):
            runner.logger.info(note)
        for warning in suited.warnings:
            runner.logger.warning(warning)
        return runner

    @property
    def bare_model(self) -> Any:
        return self.model.module if is_model_wrapper(self.model) else self.model

    @property
    def resuming(self) -> bool:
        """For hooks: whether the checkpoint that is loaded is this run's own."""
        return bool(self._resume)

    def train(self, stop_after: int | None = None) -> nn.Module:
        """Train to the config's end, or to the optimiser step `stop_after`."""
        check_module_names(self.cfg, self.bare_model)
        source = find_resumed(self.cfg)
        if self._resume is True:  # then `load_from` is mmengine's way to name that file
            self.cfg.load_from = None
        if self.cfg.get("init_from") and self.cfg.get("load_from"):
            raise UserError("Give either --init, for a backbone, or load_from, for a whole model.")
        self.cfg.resume = False  # the saved config describes the run from its start
        with claim(Path(self.work_dir), source):
            if self._resume and not source:
                self.logger.info(f"{self.work_dir} has nothing to resume. Starting afresh.")
            self._resume, self._load_from = bool(source), source or self._load_from
            if stop_after is not None:
                self.train_loop.stop_after(stop_after)
            with self._working():
                return super().train()

    def val(self) -> dict:
        with self._working():
            return super().val()

    def test(self) -> dict:
        with self._working():
            return super().test()

    @contextmanager
    def _working(self) -> Iterator[None]:
        """Ends the loaders' workers. Left to the garbage collector, they would lose their queues
        before they are told to stop, and it would wait 5 s for each.
        """
        # Logs and pictures are written by libraries, whose errors name no file.
        disk = blaming_disk(f"write to {self.work_dir}", AFTER_A_FAILED_WRITE, only_full=True)
        try:
            with blaming_peers(), blaming_workers(), disk:
                yield
        finally:
            for loop in self._built_loops():
                stop_workers(loop.dataloader)

    def _built_loops(self) -> list[BaseLoop]:
        loops = self._train_loop, self._val_loop, self._test_loop
        return [loop for loop in loops if isinstance(loop, BaseLoop)]

    # Setting up

    def setup_env(self, env_cfg: dict) -> None:
        local_rank = read_launch(self.launcher)[1] if self.distributed else None
        self.device = pick_device(self.cfg.get("device"), local_rank)
        prepare_device(self.device)
        if self.distributed and not is_distributed():
            options = {"launcher": self.launcher, "device": self.device}
            call_checked(start_process_group, {**options, **env_cfg.get("dist_cfg", {})})
        super().setup_env(set_start_method(env_cfg))

    def set_randomness(
        self, seed: int | None, diff_rank_seed: bool = False, deterministic: bool = False
    ) -> None:
        """All ranks keep one seed. The loop and the loader derive each rank's own from it."""
        if seed is not None and not (isinstance(seed, int) and 0 <= seed < 2**32):
            raise UserError(f"The seed must be a whole number from 0 to 2**32 - 1, got {seed!r}.")
        super().set_randomness(seed, deterministic=deterministic)

    def build_model(self, model: nn.Module | dict) -> nn.Module:
        return MODELS.build(model) if isinstance(model, dict) else model

    def wrap_model(self, model_wrapper_cfg: dict | None, model: nn.Module) -> nn.Module:
        model = model.to(self.device)
        if not self.distributed or self._train_loop is None:
            return model
        options = {"find_unused_parameters": self.cfg.get("find_unused_parameters", False)}
        return replicate(model, self.device, {**options, **(model_wrapper_cfg or {})})

    @staticmethod
    def build_dataloader(dataloader: dict, seed: Any = None, diff_rank_seed: Any = None) -> Any:
        return call_checked(LoaderConfig, dataloader).build_for_evaluation()

    def build_train_loop(self, loop: BaseLoop | dict) -> BaseLoop:
        if isinstance(loop, BaseLoop):
            return loop
        kind: Any = look_up(LOOPS, loop.get("type", "TrainLoop"))
        if not issubclass(kind, TrainLoop):
            raise UserError(
                f"A run of {kind.__name__} could not be saved. Leave train_cfg.type out, for "
                "TrainLoop, which also trains by epochs."
            )
        accumulation = self.cfg.optim_wrapper.get("accumulative_counts", 1)
        config = call_checked(LoaderConfig, self._train_dataloader)
        tiler = getattr(self.bare_model, "tiler", None)
        loader = config.build_for_training(accumulation, self.seed, tiler, self.device)
        if self.distributed:
            self.model.register_comm_hook(loader.sampler.share, average_gradients)
        defaults = {"type": "TrainLoop", "runner": self, "dataloader": loader}
        return LOOPS.build(loop, default_args=defaults)

    def build_test_loop(self, loop: BaseLoop | dict) -> BaseLoop:
        if isinstance(loop, BaseLoop):
            return loop
        parts = {"dataloader": self._test_dataloader, "evaluator": self._test_evaluator}
        return LOOPS.build(loop, default_args={"type": "TestLoop", "runner": self, **parts})

    def build_optim_wrapper(self, optim_wrapper: Any) -> Any:
        with blaming_config("optim_wrapper"):
            return super().build_optim_wrapper(optim_wrapper)

    def build_param_scheduler(self, scheduler: Any) -> Any:
        with blaming_config("param_scheduler"):
            return super().build_param_scheduler(scheduler)

    def build_evaluator(self, evaluator: Any) -> Evaluator:
        if isinstance(evaluator, Evaluator):
            return evaluator
        metrics = evaluator if isinstance(evaluator, list) else [evaluator]
        built = [METRICS.build(metric) for metric in metrics]
        for metric in built:
            if isinstance(metric, Metric):
                metric.check_model(self.bare_model)
        return Evaluator(built)

    def scale_lr(self, optim_wrapper: OptimWrapper, auto_scale_lr: dict | None = None) -> None:
        ratio = call_checked(self._rate_scale, auto_scale_lr or {})
        for group in optim_wrapper.param_groups:
            group["lr"] *= ratio

    def _rate_scale(self, enable: bool = False, base_batch_size: int = 128) -> float:
        sampler = self.train_dataloader.sampler
        ratio = sampler.total_batch * sampler.accumulation / base_batch_size if enable else 1
        if ratio != 1:
            self.logger.info(f"Scaling the learning rate by {ratio:g}, with the batch.")
        return ratio

    def register_default_hooks(self, hooks: dict | None = None) -> None:
        """None switches any hook off. mmengine allows that for its own six only."""
        hooks = hooks or {}
        super().register_default_hooks({k: v for k, v in hooks.items() if v or k in STOCK_HOOKS})

    def register_hook(self, hook: Hook | dict, priority: Any = None) -> None:
        if isinstance(hook, dict):
            priority = hook.pop("priority", None) if priority is None else priority
            hook = HOOKS.build(hook)
        if isinstance(hook, CheckpointHook):
            raise UserError(
                "mmengine's CheckpointHook cannot save this run. Use mpp.CheckpointHook."
            )
        super().register_hook(hook, priority)

    def _maybe_compile(self, target: str) -> None:
        """Left to the training loop."""

    # Logging

    def build_message_hub(self, message_hub: dict | None = None) -> LazyHub:
        return LazyHub.get_instance(**{"name": self.experiment_name, **(message_hub or {})})

    def build_logger(self, *args: Any, **kwargs: Any) -> MMLogger:
        return direct_log(super().build_logger(*args, **kwargs))

    def _log_env(self, env_cfg: dict) -> None:
        """One line. mmengine's report calls the C compiler, and imports distutils."""
        versions = ", ".join(f"{name} {version}" for name, version in library_versions().items())
        self.logger.info(f"{versions}. Device {self.device}, seed {self.seed}.")

    def get_hooks_info(self) -> str:
        return ", ".join(type(hook).__name__ for hook in self.hooks)

    def dump_config(self) -> None:
        """Waits for `load_or_resume`, so that only a run that trains replaces the folder's copy."""

    # Checkpoints

    def describe(self) -> dict:
        """A checkpoint's `meta`, as plain data."""
        loader = self.train_dataloader
        meta = {
            "cfg": self.cfg.to_dict(),
            "dataset_meta": loader.dataset.metainfo,
            "init_digest": self._init_digest,
            "fingerprints": self._fingerprints,
            "seed": int(self.seed),
            "world_size": self.world_size,
            "total_batch": loader.sampler.total_batch,
            "samples": len(loader.dataset),
            "iters_per_epoch": len(loader),
            "precision": getattr(self.optim_wrapper, "precision", None),
            "versions": library_versions(),
        }
        return as_plain(meta)

    @master_only
    def save_checkpoint(
        self, out_dir: str, filename: str, meta: dict, save_optimizer: bool = True
    ) -> None:
        """`meta` gives at least `iter`, the number of iterations done."""
        self.train_loop.check_losses()
        epoch = meta["iter"] // len(self.train_dataloader)
        checkpoint: dict[str, Any] = {
            "meta": {**self.describe(), "epoch": epoch, **meta},
            "state_dict": dict(self.bare_model.state_dict()),
        }
        if save_optimizer:
            checkpoint["optimizer"] = self.optim_wrapper.state_dict()
            checkpoint["param_schedulers"] = [  # without OneCycle's method, which is code
                {key: value for key, value in scheduler.state_dict().items() if not callable(value)}
                for scheduler in self.param_schedulers or []
            ]
        self.call_hook("before_save_checkpoint", checkpoint=checkpoint)
        checkpoint = apply_to(checkpoint, torch.is_tensor, torch.Tensor.cpu)
        write_checkpoint(checkpoint, Path(out_dir, filename))

    def load_checkpoint(self, filename: str) -> dict:
        loader = self.test_dataloader if self._train_loop is None else self.train_dataloader
        meta = {"cfg": self.cfg.to_dict(), "dataset_meta": loader.dataset.metainfo}
        return self._load(filename, as_plain(meta), LOADING, relabel=self._train_loop is not None)

    def resume(self, filename: str) -> None:
        schedulers, rules = self.param_schedulers or [], RESUMING
        if not all(isinstance(scheduler, WarmupCosineLR) for scheduler in schedulers):
            # mmengine's schedulers would restore the old run's last epoch.
            rules = rules._replace(refused=(*rules.refused, "cfg.train_cfg.max_epochs"))
        checkpoint = self._load(filename, self.describe(), rules)
        if "optimizer" not in checkpoint:
            raise UserError(f"{filename} holds only weights. Resume from epoch_N or iter_N.pth.")
        if checkpoint["meta"]["iter"] > self.max_iters:
            raise UserError(
                f"{filename} is past epoch {self.max_epochs}. Raise train_cfg.max_epochs."
            )
        if changed := {*self._fingerprints} - {*checkpoint["meta"].get("fingerprints", ())}:
            self.logger.warning(
                f"{len(changed)} training files are new or changed since {filename}."
            )
        self._init_digest = checkpoint["meta"].get("init_digest")
        check_same_start(self.cfg.get("init_from"), self._init_digest, filename)
        self.cfg.init_from = self.cfg.get("init_from") or checkpoint["meta"]["cfg"].get("init_from")
        seed = checkpoint["meta"]["seed"]
        self._seed = self.train_dataloader.sampler.seed = seed
        self.cfg.merge_from_dict({"randomness.seed": seed})
        # A copy, or the optimiser would live in a mapped file that the run is going to delete.
        self.optim_wrapper.load_state_dict(deepcopy(checkpoint["optimizer"]))
        for scheduler, state in zip(schedulers, checkpoint["param_schedulers"], strict=True):
            scheduler.load_state_dict(state)
        self.train_loop.seek(checkpoint["meta"]["iter"])
        self.logger.info(f"Resuming after iteration {self.iter}, with that run's seed {seed}.")

    def _load(self, filename: str, meta: dict, rules: Rules, relabel: bool = False) -> dict:
        """With `relabel`, the head is about to be trained anew, so its classes may change."""
        checkpoint = read_checkpoint(filename)
        self.call_hook("after_load_checkpoint", checkpoint=checkpoint)
        load_weights(self.bare_model, checkpoint["state_dict"], filename)
        if hasattr(self.bare_model, "num_classes") and not relabel:
            metas = Dict(checkpoint).meta.dataset_meta, meta["dataset_meta"]
            trained, scored = (class_names(self.bare_model, each) for each in metas)
            check_same_classes(trained, scored, filename)
            check_unseen(*metas, f"the training of {filename}")
        check_compatible(checkpoint, meta, rules, filename)
        self.logger.info(f"Loaded all {len(checkpoint['state_dict'])} tensors of {filename}.")
        self._has_loaded = True
        return checkpoint

    def load_or_resume(self) -> None:
        """Runs after mmengine has initialised the weights, and before the first step."""
        metas = [loop.dataloader.dataset.metainfo for loop in self._built_loops()]
        check_splits(self.bare_model, metas)
        super().load_or_resume()
        if not isinstance(self._train_loop, BaseLoop):
            return
        if not self._has_loaded:
            self._start_backbone()
        if len(set(places := all_gather_object(self.iter))) > 1:
            raise UserError(
                f"The processes would resume at different iterations, {places}. "
                "Give all nodes one shared --work-dir."
            )
        self._record_config()

    @master_only
    def _record_config(self) -> None:
        source = Path(self.cfg.filename or self.timestamp)
        path = Path(self.work_dir, f"{source.stem}.py")
        _tidy_text(self.cfg, True)
        if path.resolve() != source.resolve() and not record_config(path, self.cfg.pretty_text):
            self.logger.info(f"Leaving {path} as it is. This run's config is under {self.log_dir}.")

    def _start_backbone(self) -> None:
        if source := self.cfg.get("init_from"):
            self.logger.info(load_backbone(self.bare_model, as_plain(self.cfg.to_dict()), source))
            self._has_loaded, self._init_digest = True, digest_checkpoint(source)
        else:
            self.logger.info("Training from scratch, as no --init was given.")


def _tidy_text(cfg: Config, tidy: bool) -> None:
    """A run turns its config into text three times, and yapf is slow. People read only one."""
    vars(cfg)["_format_python_code"] = tidy
