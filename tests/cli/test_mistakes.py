"""A user's mistake ends before the first step, with one short message that says what to mend."""

import os
import pickle
import shlex
from pathlib import Path

import numpy as np
import pytest
import torch

import mpp
from mpp.apis.configs import apply_options
from mpp.apis.sweep.execute import Executor
from mpp.cli import main
from mpp.cli.options import parse_options
from mpp.engine.config.check import check_config
from mpp.engine.data.loaders import LoaderConfig
from mpp.engine.loops.training import TrainLoop
from mpp.errors import UserError
from tests.support import save_random

# Each row is a mistake, " -> ", and the parts that its message must have, divided by " + ".
# These are `--cfg-options` for training the micro Point-MPP.
OPTIONS = """
modle.masker.ratio=0.6 -> 'modle' + Did you mean 'model'
workdir=here -> Did you mean 'work_dir'
lr=0.1 -> Did you mean optim_wrapper.optimizer.lr
data_preprocessor.up=y -> Did you mean model.data_preprocessor
model.backbon.depth=1 -> model.backbon + Did you mean 'backbone'
model.masker.ration=0.6 -> model.masker.ration + Did you mean 'ratio'
model.backbone.embedder.hiden=[8,8,8] -> embedder.hiden + Did you mean 'hidden'
model.data_preprocessor.transforms.0.numpoints=9 -> transforms.0.numpoints + 'num_points'
model.data_preprocessor.transforms.1.radius=2 -> transforms.1.radius + Unknown UnitSphere
model.data_preprocessor.transforms.num_points=9 -> is a list + transforms.0 to
model.data_preprocessor.transforms.2.num_points=9 -> is a list + transforms.1.
model.backbone.depth.value=2 -> model.backbone.depth=VALUE
train_dataloader.batchsize=4 -> train_dataloader.batchsize + Did you mean 'batch_size'
train_dataloader.dataset.sise=4 -> train_dataloader.dataset.sise + Did you mean 'size'
val_dataloader.num_worker=1 -> val_dataloader.num_worker + 'num_workers'
test_dataloader.batchsize=4 -> test_dataloader.batchsize + 'batch_size'
test_dataloader.dataset.splt=val -> test_dataloader.dataset.splt + 'split'
train_cfg.max_epoch=4 -> train_cfg.max_epoch + 'max_epochs'
val_cfg.fp61=True -> val_cfg.fp61 + 'fp16'
test_cfg.precison=bf16 -> test_cfg.precison + 'precision'
val_evaluator.0.prefx=a -> val_evaluator.0.prefx + 'prefix'
test_evaluator.1.prefx=a -> test_evaluator.1.prefx + 'prefix'
optim_wrapper.acumulative_counts=2 -> optim_wrapper.acumulative_counts + 'accumulative_counts'
optim_wrapper.optimiser.lr=0.1 -> optim_wrapper.optimiser + 'optimizer'
optim_wrapper.optimizer.weightdecay=0 -> optimizer.weightdecay + 'weight_decay'
optim_wrapper.clip_grad.maxnorm=1 -> clip_grad.maxnorm + 'max_norm'
optim_wrapper.paramwise_cfg.bias_decay_mul=0 -> bias_decay_mul: + 'bias_decay_mult'
param_scheduler.warmup=0 -> param_scheduler.warmup + 'warmup_epochs'
auto_scale_lr.enabel=True -> auto_scale_lr.enabel + 'enable'
default_hooks.checkpoint.intervall=4 -> checkpoint.intervall + 'interval'
default_hooks.loger.interval=1 -> default_hooks.loger + 'logger'
default_hooks.visualisation=None -> default_hooks.visualisation + 'visualization'
env_cfg.cudnn_benchmrk=True -> env_cfg.cudnn_benchmrk + 'cudnn_benchmark'
env_cfg.dist_cfg.timout=9 -> env_cfg.dist_cfg.timout + 'timeout'
env_cfg.mp_cfg.start_method=spawn -> mp_cfg.start_method + 'mp_start_method'
randomness.sed=1 -> randomness.sed + 'seed'
log_processor.windowsize=3 -> log_processor.windowsize + 'window_size'
visualizer.vis_backend=None -> visualizer.vis_backend + 'vis_backends'
visualizer.vis_backends.0.savedir=a -> vis_backends.0.savedir + 'save_dir'
model_wrapper_cfg.static_grap=True -> model_wrapper_cfg.static_grap + 'static_graph'
compile.mod=default -> compile.mod + 'mode'
custom_imports.import=[a] -> custom_imports + 'imports'

model.masker.type=BlokMasker -> model.masker.type + 'BlockMasker'
model.type=pointmpp -> model.type + 'PointMPP'
model.masker.type=random -> model.masker.type + 'RandomMasker'
model.data_preprocessor.augmentations.0.type=RandomScal -> augmentations.0.type + 'RandomScale'
test_dataloader.dataset.type=ModelNet4 -> test_dataloader.dataset.type + 'ModelNet40'
train_dataloader.dataset.split=trian -> 'trian' + 'train'
test_evaluator.0.type=PretexLoss -> test_evaluator.0.type + 'PretextLoss'
optim_wrapper.optimizer.type=AdamWW -> optim_wrapper.optimizer.type + Did you mean
optim_wrapper.clip_grad.type=percentil -> clip_grad.type + 'percentile'
optim_wrapper.precision=bf61 -> precision + 'bf16'
param_scheduler.type=WarmupCosine -> param_scheduler.type + 'WarmupCosineLR'
default_hooks.probe.type=ProbHook -> default_hooks.probe.type + 'ProbeHook'
visualizer.vis_backends.0.type=TensorboardBackend -> vis_backends.0.type + 'TensorboardVisBackend'
log_level=info -> log_level + 'INFO'
default_scope=mppp -> default_scope + 'mpp'
activation_checkpointing=backbon -> activation_checkpointing + Did you mean 'backbone'
activation_checkpointing=True -> activation_checkpointing + True
efficient_conv_bn_eval=[backbone,nek] -> efficient_conv_bn_eval + Did you mean 'neck'
custom_imports.imports=[nowhere] -> nowhere + beside the config

model.masker.ratio -> 'model.masker.ratio' + KEY=VALUE
model.backbone.embedder.hidden=[8,8 -> hidden=[8,8 + brackets closed
model.masker.ratio=50% -> model.masker.ratio + a number
model.backbone.embedder.hidden=[8,8] -> model.backbone.embedder.hidden + 3
model.data_preprocessor.augmentations.0.per_axis=no -> 0.per_axis + True or False
train_dataloader=8 -> train_dataloader + a dict
train_dataloader.batch_size=0 -> train_dataloader.batch_size + above 0
train_dataloader.batch_size=1.5 -> train_dataloader.batch_size + a whole number
train_dataloader.num_workers=-1 -> train_dataloader.num_workers + 0 or more
train_cfg.max_epochs=0 -> train_cfg.max_epochs + above 0
train_cfg.val_begin=last -> train_cfg.val_begin + a whole number
optim_wrapper.optimizer.lr=-1 -> optim_wrapper.optimizer.lr + 0 or more
optim_wrapper.optimizer.lr=nan -> optim_wrapper.optimizer.lr + a number
optim_wrapper.optimizer.lr=0,001 -> optim_wrapper.optimizer.lr + a number
optim_wrapper.clip_grad=1.0 -> optim_wrapper.clip_grad + a dict
optim_wrapper.clip_grad.max_norm=0 -> clip_grad.max_norm + above 0
optim_wrapper.accumulative_counts=0 -> optim_wrapper.accumulative_counts + above 0
optim_wrapper.accumulative_counts=99 -> 35 samples + Lower optim_wrapper.accumulative_counts
optim_wrapper.paramwise_cfg.custom_keys.head.lr_mul=0.1 -> custom_keys.head.lr_mul + 'lr_mult'
param_scheduler.warmup_epochs=-1 -> param_scheduler.warmup_epochs + 0 or more
param_scheduler.convert_to_iter_based=no -> convert_to_iter_based + True or False
param_scheduler.type=CosineAnnealingLR -> param_scheduler.warmup_epochs + CosineAnnealingLR
auto_scale_lr.base_batch_size=0 -> auto_scale_lr.base_batch_size + above 0
default_hooks.checkpoint.interval=None -> checkpoint.interval + a whole number
default_hooks.checkpoint=False -> default_hooks.checkpoint + None
default_hooks.logger.interval=0 -> logger.interval + above 0
randomness.deterministic=yes -> randomness.deterministic + True or False

model.masker.ratio=0 -> model.masker.ratio + between 0 and 1
model.masker.ratio=1 -> model.masker.ratio + between 0 and 1
model.grouper.num_patches=65 -> model.grouper.num_patches + only 64
model.grouper.patch_size=65 -> model.grouper.patch_size + only 64
model.backbone.heads=5 -> model.backbone.heads + 5 attention heads
model.neck.width=32 -> model.backbone.width
train_dataloader.dataset.num_points=9 -> 64 + 9
val_dataloader.dataset.num_points=9 -> val_dataloader + 64 + 9
val_evaluator.0.type=Accuracy -> Accuracy cannot score + val_evaluator
"""

CUT = "train_dataloader.dataset.split=fit val_dataloader.dataset.split=val"
BEST = "default_hooks.checkpoint.save_best"
# These are whole commands, in the folder of `files`.
COMMANDS = f"""
trian pre.py -> 'trian' + train
train pre.py --workdir here -> --workdir
train mpp/pretrain_shapnet -> 'mpp/pretrain_shapnet' + Did you mean 'mpp/pretrain_shapenet'
train finetune_demo -> Did you mean mpp/finetune_demo
train per.py -> 'per.py' + Did you mean 'pre.py'
train misspelt_top.py -> misspelt_top.py + 'param_schedular' + Did you mean 'param_scheduler'
train misspelt_deep.py -> test_dataloader.dataset.sise + 'size'
train misspelt_base.py -> misspelt_base.py + Did you mean 'mpp/pretrain_demo'
test cls.pth cls.py -> cls.pth is no config + .py
train unclosed.py -> unclosed.py + SyntaxError
train helped.py --cfg-options rate=0.1 -> rate + helped.py + Set the keys
train pre.py --no-validate --cfg-options val_dataloader.batchsize=1 -> val_dataloader.batchsize
train cls.py --cfg-options {CUT} {BEST}=accuracy/top -> save_best + 'accuracy/top1'
train cls.py --cfg-options model.head.num_classes=3 -> model.head.num_classes=10
train mpp/finetune_folder --data-root . --cfg-options budget.step=9 -> budget.step + 'steps'
test cls.py cls.pth --cfg-options test_dataloader.batchsize=1 -> 'batch_size'
test cls.py cls.pth --cfg-options optim_wrapper.optimizer.rl=1 -> optimizer.rl
test cls.py cls.pth --tta --cfg-options test_cfg.vote=3 -> test_cfg.vote + 'votes'
test cls.py cls.pth --out cls.pth -> cls.pth + .json
test cls.py cls.pth --out good.npy/a.json -> Cannot write good.npy/a.json + another place
test cls.py cls.pth --out '' -> --out + empty
test cls.py cls.pth --show-dir '' -> --show-dir + empty
probe pre.pth --config cls.py --work-dir good.npy -> Cannot write good.npy/metrics.json
test pre.py pre.pth --tta -> --tta + for classifiers
probe pre.pth --config cls.py --cfg-options val_dataloader.batchsize=1 -> 'batch_size'
probe pre.pth --config cls.py --cfg-options model.grouper.num_patches=4 -> model.grouper + Leave
sweep cls.py --grid optim_wrapper.optimiser.lr=0.1,0.2 -> optim_wrapper.optimiser + 'optimizer'
sweep cls.py --grid optim_wrapper.optimizer.lr=0.1,fast -> optimizer.lr + 'fast'
sweep pre.py --finetune cls.py --cfg-options finetune.train_cfg.max_epoch=1 -> 'max_epochs'

train pre.py --seed -1 -> seed + whole number
train pre.py --stop-after 0 -> --stop-after + above 0
train pre.py --launcher slurm -> SLURM_PROCID + leave --launcher out
train pre.py --resume nowhere.pth -> nowhere.pth
train pre.py --device cuda:99 -> no device + --device
train pre.py --device gpu -> 'gpu' + --device
test cls.py cls.pth --device cuda:99 -> no device + --device
probe pre.pth --config cls.py --device cuda:99 -> no device + --device
predict cls.pth good.npy --device cuda:99 -> no device + --device
train mpp/finetune_modelnet40_tiny --data-root nowhere -> nowhere + --data-root
train mpp/finetune_folder --data-root nowhere -> nowhere + --data-root
probe pre.pth --data-root nowhere -> nowhere + --data-root

predict tiny_cls_modelnet4 good.npy -> Did you mean 'tiny_cls_modelnet40'
train cls.py --init tiny_mpp_modelnet -> Did you mean 'tiny_mpp_modelnet40'
test cls.py pre.pth -> pre.pth + --init
test cls.py cut.pth -> cut.pth + again
train cls.py --init cut.pth -> cut.pth + again
predict cut.safetensors good.npy -> cut.safetensors + again
predict page.pth good.npy -> page.pth + web page
predict code.pkl good.npy -> code.pkl + could run code
train cls.py --init code.pth -> code.pth + mkdir

predict cls.pth empty.xyz -> empty.xyz + empty
predict cls.pth none.npy -> none.npy + no points
predict cls.pth cut.ply -> cut.ply + cut short
predict cls.pth nan.npy -> nan.npy + finite
predict cls.pth flat.npy -> flat.npy + (64, 2)
embed pre.pth nan.npy --out features.npz -> nan.npy + finite
show cut.ply --out picture.png -> cut.ply + cut short
info nowhere.ply -> nowhere.ply
"""
MISTAKES = [
    *(f"train pre.py --cfg-options {row}" for row in OPTIONS.splitlines() if row),
    *filter(None, COMMANDS.splitlines()),
]


class Code:
    def __reduce__(self):
        return os.mkdir, ("ran",)


@pytest.fixture(scope="module")
def files(config, classifier_config, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mistakes")
    for name, path in {"pre": config, "cls": classifier_config}.items():
        (folder / f"{name}.py").write_text(path.read_text())
        save_random(folder / f"{name}.pth", path, {"up": "z"})
    for name, text in {
        "misspelt_top.py": "_base_ = 'pre.py'\nparam_schedular = dict(warmup_epochs=0)",
        "misspelt_deep.py": "_base_ = 'pre.py'\ntest_dataloader = dict(dataset=dict(sise=3))",
        "misspelt_base.py": "_base_ = 'mpp::mpp/pretrain_dmeo'",
        "unclosed.py": "model = dict(",
        "helped.py": "_base_ = 'pre.py'\nrate = 1\noptim_wrapper = dict(optimizer=dict(lr=rate))",
        "page.pth": "<!DOCTYPE html><html><body>Sign in</body></html>",
        "empty.xyz": "",
        "cut.ply": "ply\nformat binary_little_endian 1.0\nelement vertex 99\nproperty float x\n"
        "property float y\nproperty float z\nend_header\n0123456789ab",
    }.items():
        (folder / name).write_text(text)
    shipped = Path(mpp.__file__).parent / "zoo/weights/tiny_cls_modelnet40.safetensors"
    (folder / "cut.safetensors").write_bytes(shipped.read_bytes()[:99_999])
    (folder / "cut.pth").write_bytes((folder / "cls.pth").read_bytes()[:9999])
    (folder / "code.pkl").write_bytes(pickle.dumps({"state_dict": Code()}))
    torch.save({"state_dict": Code()}, folder / "code.pth")
    good = np.random.default_rng(0).normal(size=(64, 3))
    for name, cloud in dict(good=good, none=good[:0], nan=good * np.nan, flat=good[:, :2]).items():
        np.save(folder / name, cloud)
    return folder


@pytest.mark.parametrize("row", MISTAKES, ids=lambda row: row.partition(" -> ")[0])
def test_a_mistake_ends_at_once_with_a_short_message(row, files, monkeypatch, capsys):
    command, _, expected = row.partition(" -> ")
    monkeypatch.chdir(files)
    for variable in "SLURM_PROCID", "MPP_TRACEBACK":
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setattr(Executor, "complete", lambda *_: pytest.fail("The sweep began."))
    step = TrainLoop.run_iter
    monkeypatch.setattr(TrainLoop, "run_iter", lambda *a: step(*a) or pytest.fail("It trained."))
    with pytest.raises(SystemExit) as ending:
        main(shlex.split(command))
    printed = f"{capsys.readouterr().err}{ending.value.code}"  # as Python would end
    message = printed[printed.index("error: ") :]
    assert ending.value.code and "Traceback" not in printed
    assert len(message.replace(str(files), "")) < 600  # the longest lists a data set's layouts
    assert [part for part in expected.split(" + ") if part not in message] == [], message
    assert not (files / "ran").exists()


def dotted_keys(section, prefix=""):
    listed = isinstance(section, list) and all(isinstance(part, dict) for part in section)
    for name, value in enumerate(section) if listed else getattr(section, "items", tuple)():
        yield from [] if listed else [(prefix, name)]
        yield from dotted_keys(value, f"{prefix}{name}.")


@pytest.mark.parametrize(
    "name", ["maskpoint/pretrain_shapenet", "mpp/semseg_folder", "maskpoint/detect_demo"]
)
def test_every_key_of_a_config_is_suggested_for_its_misspelling(name):
    cfg = mpp.load_config(name)
    keys = list(dotted_keys(cfg.to_dict()))
    assert len(keys) > 90
    for prefix, key in keys:
        with pytest.raises(UserError, match=f"Did you mean '{key}'"):
            apply_options(spoilt := cfg.copy(), {f"{prefix}{key}{key[-1]}": 1})
            check_config(spoilt)


@pytest.mark.parametrize(
    "options",
    [
        "model.token_shift=True model.backbone.mlp_ratio=2 model.loss_position.weight=2",
        "train_dataloader.pin_memory=False test_dataloader.dataset.seed=3 train_cfg.val_begin=2",
        "optim_wrapper.optimizer.betas=[0.9,0.95] optim_wrapper.optimizer.foreach=True",
        "optim_wrapper.clip_grad=None optim_wrapper.clip_grad.max_norm=inf",
        "optim_wrapper.clip_grad.type=value optim_wrapper.clip_grad.clip_value=1",
        "optim_wrapper.constructor=DefaultOptimWrapperConstructor "
        "optim_wrapper.paramwise_cfg.norm_decay_mult=0",
        "param_scheduler._delete_=True param_scheduler.type=CosineAnnealingLR "
        "param_scheduler.eta_min=1e-5 param_scheduler.by_epoch=False",
        "default_hooks.norms=None default_hooks.timer=None default_hooks.logger.priority=LOW",
        "env_cfg.dist_cfg.timeout=60 env_cfg.resource_limit=4096 randomness.diff_rank_seed=False",
        "log_processor.num_digits=2 log_level=WARNING experiment_name=mine val_cfg.fp16=False",
        "activation_checkpointing=[backbone.norm]",
        "default_hooks.average.type=EMAHook default_hooks.average.momentum=0.01",
        "test_cfg.votes=5",
    ],
)
def test_a_real_option_that_the_config_leaves_out_is_no_mistake(config, tmp_path, options):
    flags = ["--work-dir", str(tmp_path), "--stop-after", "1", "--cfg-options", *options.split()]
    main(["train", str(config), *flags])
    assert (tmp_path / "iter_1.pth").exists()


def test_a_custom_key_must_match_a_parameter(config, tmp_path):
    options = ["optim_wrapper.constructor=DefaultOptimWrapperConstructor"]
    options += ["optim_wrapper.paramwise_cfg.custom_keys.backbon_.lr_mult=0.1"]
    with pytest.raises(SystemExit, match=r"custom_keys.*'backbon_'.*Did you mean 'backbone'"):
        main(["train", str(config), "--work-dir", str(tmp_path), "--cfg-options", *options])


def test_a_config_file_may_have_variables_of_its_own(config, tmp_path):
    (tmp_path / "base.py").write_text(
        f"_base_ = {str(config)!r}\ntrain_loader = dict(batch_size=3)"
    )
    (tmp_path / "own.py").write_text(
        "_base_ = 'base.py'\ntrain_dataloader = _base_.train_loader\n"
        "devices = ['cpu']\ndevice = devices[0]\nnote = 'for a hook'\n_models = 2\n"
    )
    check_config(cfg := mpp.load_config(tmp_path / "own.py", {"note": "changed"}))
    assert (cfg.train_dataloader.batch_size, cfg.note) == (3, "changed")
    cfg.dump(tmp_path / "saved.py")  # where nothing reads them
    assert mpp.load_config(tmp_path / "saved.py").train_loader == {"batch_size": 3}


def test_an_option_keeps_the_spaces_in_its_text():
    pairs = ["work_dir=my  runs/a b", "parts=[table top, leg]", "hidden=( 1, 2 )"]
    expected = dict(work_dir="my  runs/a b", parts=["table top", "leg"], hidden=(1, 2))
    assert parse_options(pairs) == expected


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("tiny_mpp_modelnet4", {}, "Did you mean 'tiny_mpp_modelnet40'"),
        ("pointmae_cls_modelnet", {}, "Did you mean 'pointmae_cls_modelnet40'"),
        ("tiny_mpp_modelnet40", dict(maskr={}), "model.maskr.*Did you mean 'masker'"),
        ("tiny_mpp_modelnet40", dict(masker=dict(ration=0.6)), "masker.ration.*mean 'ratio'"),
        ("tiny_mpp_modelnet40", dict(masker=dict(ratio=1)), "masker.ratio.*between 0 and 1"),
        ("tiny_mpp_modelnet40", dict(masker="BlockMasker"), "model.masker.*dict"),
        ("tiny_mpp_modelnet40", dict(device="cuda:99"), "no device"),
        ("mpp/pretrain_demo", dict(pretrained=True), "no weights.*mpp zoo list"),
    ],
)
def test_a_mistake_in_get_model_is_named(name, options, message):
    with pytest.raises(UserError, match=message):
        mpp.get_model(name, **options)


class Unreadable(torch.utils.data.Dataset):
    def __len__(self):
        return 1

    def __getitem__(self, index):
        raise UserError("a.ply is cut short.")


def test_a_workers_message_comes_without_its_traceback():
    config = LoaderConfig(dict(type=Unreadable), 1, num_workers=1, persistent_workers=False)
    with pytest.raises(UserError, match=r"^a\.ply is cut short\.$"):
        list(config.build_for_evaluation())


def test_a_batch_that_does_not_fit_gets_a_remedy(config, tmp_path, monkeypatch):
    def exhaust(*_):
        raise torch.OutOfMemoryError("CUDA out of memory.")

    monkeypatch.setattr(TrainLoop, "run_iter", exhaust)
    with pytest.raises(SystemExit, match=r"Lower train_dataloader\.total_batch_size"):
        main(["train", str(config), "--work-dir", str(tmp_path)])
