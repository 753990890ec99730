"""A bad weights file is refused by its cause, wherever it is given."""

import io
import json
import os
import pickle
import sys
import zipfile
from contextlib import suppress
from functools import reduce
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import mpp
from mpp.apis.models import stored_model
from mpp.apis.runs import train
from mpp.cli import main
from mpp.engine.weights.checkpoints import read_checkpoint
from mpp.errors import UserError
from tests.support import ROOT, assert_identical

RELEASE = ROOT / "tests/fixtures/0.1.0"
CONFIG = RELEASE / "config.py"
TORCH, SAFE = ((RELEASE / name).read_bytes() for name in ("iter_3.pth", "weights.safetensors"))
FUZZ = settings(
    max_examples=60,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
GONE = object()


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("cloud.npy", np.random.rand(60, 3))


def saved(content, **options):
    torch.save(content, buffer := io.BytesIO(), **options)
    return buffer.getvalue()


def put(content, path, value):
    *parents, name = path.split("/")
    parent = reduce(lambda part, key: part[key], parents, content)
    parent.pop(name) if value is GONE else parent.update({name: value})
    return content


def changed(path, value, **options):
    """The release's checkpoint, with another value at a path such as meta/cfg."""
    return saved(put(torch.load(io.BytesIO(TORCH)), path, value), **options)


def with_header(path, value):
    """The same for its weights file."""
    header = json.loads(SAFE[8 : 8 + int.from_bytes(SAFE[:8], "little")])["__metadata__"]["mpp"]
    header = json.dumps(put(json.loads(header), path, value))
    return safetensors.torch.save(safetensors.torch.load(SAFE), {"mpp": header})


def rezipped(content, **more):
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(buffer, "w", 8) as new:
        for name, entry in ({name: old.read(name) for name in old.namelist()} | more).items():
            new.writestr(name, entry)
    return buffer.getvalue()


def prefixed(prefix):
    weights = torch.load(io.BytesIO(TORCH))["state_dict"]
    return {prefix + name: tensor for name, tensor in weights.items()}


def written(content, name="bad.pth"):
    Path(name).write_bytes(content)
    return name


def refusal(command):
    with pytest.raises(SystemExit) as stop:
        main([str(CONFIG) if word == "CONFIG" else word for word in command.split()])
    return str(stop.value)


class Code:
    def __reduce__(self):
        return os.mkdir, ("ran",)


BIAS = "state_dict/backbone.norm.bias"
OLD = {"_use_new_zipfile_serialization": False}
LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"
COMMON = [
    (TORCH[:-900], "cut short"),
    (SAFE[:-1], "cut short"),
    (b"\xef\xbb\xbf\n<!DOCTYPE html><title>Sign in</title>", "a web page"),
    (LFS, "git lfs pull"),
    (changed("meta/hook", Code()), "mkdir, which could run code"),
    (with_header("meta", GONE), "lacks meta."),
    (changed("meta/cfg", "model = 1"), "meta.cfg is 'model = 1'"),
    (changed(BIAS, torch.full([8], torch.nan)), "backbone.norm.bias is not finite"),
]
WITH_CONFIG = [
    "train CONFIG --init bad.pth",
    "train CONFIG --cfg-options load_from=bad.pth",
    "train CONFIG --resume bad.pth",
    "test CONFIG bad.pth",
]
ALONE = [
    "probe bad.pth --config CONFIG",
    "predict bad.pth cloud.npy",
    "embed bad.pth cloud.npy --out out.npz",
    "show cloud.npy --model bad.pth --out out.png",
    "export bad.pth out.onnx",
]


@pytest.mark.parametrize(
    "command",
    [*WITH_CONFIG, *ALONE, "sweep CONFIG --init bad.pth", "zoo pack bad.pth out.safetensors"],
)
def test_each_command_names_the_file_and_the_cause(command):
    for content, cause in COMMON:
        written(content)
        message = refusal(command)
        assert "bad.pth" in message and cause in message and len(message) < 250
    assert not [*Path().glob("out.*"), *Path().glob("ran"), *Path().glob("*/**/*.pth")]


def test_import_and_the_python_api_do_too():
    for content, cause in COMMON[:5]:
        assert cause in refusal(f"zoo import {written(content)} out.safetensors")
    for content, cause in COMMON:
        with pytest.raises(UserError, match=cause):
            mpp.get_model(CONFIG, pretrained=written(content))
        with pytest.raises(UserError, match=cause):
            mpp.inference_model("bad.pth", "cloud.npy")


@pytest.mark.parametrize("command", WITH_CONFIG + ALONE)
def test_tensors_of_another_model_are_refused(command):
    for content, cause in [
        (changed(BIAS, torch.ones(9)), "backbone.norm.bias is (9,), not (8,)"),
        (changed(BIAS, GONE), "it lacks backbone.norm.bias"),
        (changed("state_dict", prefixed("module.")), "it lacks backbone."),
    ]:
        written(content)
        assert f"bad.pth holds another model: {cause}" in refusal(command)


def nested(width, depth):
    return reduce(lambda inner, _: [inner] * width, range(depth), [])


RARE = {
    "empty": (b"", "is empty"),
    "text": (b"0 0 0\n1 1 1\n", "no safetensors or torch file"),
    "pickle": (pickle.dumps(Code()), "a plain pickle"),
    "old code": (changed("meta/hook", Code(), **OLD), "mkdir, which could run code"),
    "zeroed": (TORCH[:40_000] + bytes(999) + TORCH[40_999:], "damaged"),
    "archive": (rezipped(b"PK\5\6" + bytes(18), **{"a.pth": TORCH}), "Unpack it"),
    "tensor": (saved(torch.ones(3)), "not a checkpoint that mpp wrote"),
    "bare": (saved(prefixed("MAE_encoder.")), "not a checkpoint that mpp wrote"),
    "mmengine's": (saved({"state_dict": prefixed("")}), "not a checkpoint that mpp wrote"),
    "foreign": (safetensors.torch.save(prefixed("")), "not a checkpoint that mpp wrote"),
    "later": (with_header("format_version", 2), "version 2. Upgrade mpp"),
    "no model": (with_header("meta/cfg/model", GONE), "lacks meta.cfg.model"),
    "no step": (changed("meta/iter", GONE), "lacks meta.iter"),
    "no optimiser": (changed("optimizer", 3), "optimizer is 3"),
    "number": (changed(BIAS, 3), "no ordinary tensor"),
    "meta tensor": (changed(BIAS, torch.ones(8, device="meta")), "no ordinary tensor"),
    "infinite": (changed(BIAS, torch.full([8], -torch.inf).half()), "not finite"),
    "few classes": (with_header("meta/dataset_meta/classes", ["a"]), "1 classes for a model of 10"),
    "classes as text": (with_header("meta/dataset_meta/classes", "abcdefghij"), "not a list"),
    "axis": (with_header("meta/dataset_meta/up", "w"), "up is 'w', not one of"),
    "width": (with_header("meta/cfg/model/backbone/width", "8"), "width"),
    "part": (with_header("meta/cfg/model", {"type": "RandomMasker", "ratio": 0.5}), "only a part"),
    "deep": (changed("meta/cfg/model/grouper", nested(1, 99)), "nested more than 32"),
}


@pytest.mark.parametrize(("content", "cause"), RARE.values(), ids=RARE)
def test_each_cause_has_its_own_message(content, cause):
    with pytest.raises(UserError, match=rf"bad\.pth.*{cause}"):
        stored_model(written(content))
    assert not Path("ran").exists()


def test_the_content_tells_the_format_and_compressed_values_are_not_mapped():
    for content, name in (SAFE, "a.pth"), (TORCH, "a.safetensors"), (SAFE, os.fsdecode(b"\xff")):
        assert len(read_checkpoint(written(content, name))["state_dict"]) == 46
    weights = {"counts": torch.arange(99)}
    found = read_checkpoint(written(rezipped(changed("state_dict", weights))))
    assert_identical(found["state_dict"], weights)


# A stored config is plain data


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("type", "unasked.Thing"),
        ("type", "mpp.unasked.Thing"),
        ("backbone/type", "unasked.Thing"),
        ("backbone/type", ["unasked"]),
        ("backbone/embedder/type", "unasked"),
        ("backbone/embedder/_scope_", "unasked"),
        ("backbone/init_cfg", {"type": "Pretrained", "checkpoint": "unasked.pth"}),
        ("backbone/custom_imports", {"imports": ["unasked"]}),
        ("backbone/_base_", "unasked.py"),
        ("data_preprocessor/transforms", [[{"type": "unasked.Thing"}]]),
        ("data_preprocessor/augmentations", [{"type": "RandomScale", "_scope_": "unasked"}]),
    ],
)
def test_no_stored_setting_imports_a_module(monkeypatch, path, value):
    Path("unasked.py").write_text("open('ran', 'w')")
    monkeypatch.syspath_prepend(Path.cwd())
    checkpoint = put(torch.load(io.BytesIO(TORCH)), f"meta/cfg/model/{path}", value)
    checkpoint["meta"]["cfg"] |= {"custom_imports": {"imports": ["unasked"]}}
    checkpoint["meta"]["cfg"] |= {"default_scope": "unasked", "inherited_backbone": True}
    written(saved(checkpoint))
    with suppress(UserError):
        stored_model("bad.pth")
    for flag in {"init_from": "bad.pth"}, {"resume": "bad.pth"}:
        with suppress(UserError):
            train(mpp.load_config(CONFIG, flag), stop_after=0)
    assert "unasked" not in sys.modules and not Path("ran").exists()


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        ("head/num_classes", 10**9, "the limit is"),
        ("tiler", {"type": "ColumnTiler", "size": {"type": "unasked.Thing"}}, "not registered"),
    ],
)
def test_what_a_folders_config_takes_from_weights_is_checked_too(path, value, cause):
    with pytest.raises(UserError, match=cause):
        mpp.get_model("mpp/semseg_folder", written(with_header(f"meta/cfg/model/{path}", value)))


# Small files that claim much


@pytest.fixture
def capped():
    """At most 1 GiB more memory."""
    resource = pytest.importorskip("resource")
    if not (pages := Path("/proc/self/statm")).exists():
        pytest.skip("The memory in use is read from /proc")
    taken = int(pages.read_text().split()[0]) * resource.getpagesize()
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (taken + 2**30, before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_AS, before)


def test_a_small_file_that_claims_much_is_refused_within_a_cap(capped):
    predict, init = "predict {} cloud.npy --device cpu", "train CONFIG --init {}"
    pack, model = "zoo pack {} out.safetensors", "meta/cfg/model"
    repeated = torch.ones(1).expand(10**6, 10**6)
    steps = [{"type": "SamplePoints", "num_points": 10**9}]
    tensor = {"a": {"dtype": "F32", "shape": [10**10], "data_offsets": [0, 4 * 10**10]}}
    header = json.dumps(tensor).encode()
    cases = [
        (with_header(f"{model}/backbone/depth", 10**9), [predict, init], "far larger model"),
        (with_header(f"{model}/backbone/width", 10**6), [predict, init], "far larger model"),
        (with_header(f"{model}/head/hidden", [10**5] * 2), [predict], "far larger model"),
        (with_header(f"{model}/grouper/patch_size", 10**9), [predict, init], "the limit is"),
        (with_header(f"{model}/data_preprocessor/transforms", steps), [predict], "the limit is"),
        (changed(BIAS, repeated), [pack], "claims more than"),
        (changed("optimizer/state", repeated), ["train CONFIG --resume {}"], "claims more than"),
        (changed(f"{model}/grouper", nested(9, 20)), [pack], "claims more than"),
        (rezipped(TORCH, **{"a/data/99": bytes(10**7)}), [pack], "claims more than"),
        (len(header).to_bytes(8, "little") + header, [pack], "cut short"),
        ((2**39).to_bytes(8, "little") + header, [pack], "cut short"),
    ]
    for content, commands, cause in cases:
        for command in commands:
            assert cause in refusal(command.format(written(content)))


# Fuzzing


def paths(value, prefix=""):
    for name, inner in value.items() if isinstance(value, dict) else ():
        yield from (prefix + name, *paths(inner, f"{prefix}{name}/"))


STORED = read_checkpoint(RELEASE / "weights.safetensors")
PLAIN = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 9) | st.floats(-1, 9) | st.text("xz1", max_size=2),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("type"), inner),
    max_leaves=3,
)


@settings(FUZZ, max_examples=120)
@given(st.sampled_from([*paths({"meta": STORED["meta"]})]), st.just(GONE) | PLAIN)
def test_any_header_predicts_or_is_refused(path, value):
    with suppress(UserError):
        scores = mpp.inference_model(written(with_header(path, value)), "cloud.npy")["pred_scores"]
        assert scores.sum() == pytest.approx(1, abs=1e-5)


@FUZZ
@given(st.integers(0, len(TORCH) - 1), st.integers(1, 255))
def test_a_checkpoint_with_a_changed_byte_is_refused_or_the_same(place, bits):
    (damaged := bytearray(TORCH))[place] ^= bits
    with suppress(UserError):
        found, whole = (
            read_checkpoint(written(damaged, f"{place}-{bits}.pth")),
            torch.load(RELEASE / "iter_3.pth"),
        )
        assert found["meta"] == whole["meta"]
        assert_identical(found["state_dict"], whole["state_dict"])
        assert_identical(found["optimizer"]["state"], whole["optimizer"]["state"])
