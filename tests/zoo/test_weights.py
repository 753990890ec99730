"""Weights files."""

import shutil

import numpy as np
import pytest
import safetensors.torch
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import mpp
from mpp.apis.publishing.packing import pack_checkpoint
from mpp.cli import main
from mpp.engine.weights.checkpoints import read_checkpoint, write_checkpoint, write_weights
from mpp.errors import UserError
from mpp.zoo import find_weights, read_index
from tests.support import ROOT, assert_identical, latest, train


@pytest.mark.parametrize("name", [path.stem for path in ROOT.glob("mpp/**/*.safetensors")])
def test_get_model_loads_the_zoos_weights(name):
    shipped = safetensors.torch.load_file(read_index()[name]["weights"])
    model = mpp.get_model(f"zoo/{name}", pretrained=True)
    assert all((tensor == shipped[key]).all() for key, tensor in model.state_dict().items())
    assert len(model.dataset_meta["classes"]) == 40


def test_a_config_without_weights_says_so():
    with pytest.raises(UserError, match=r"no weights for .*mpp/pretrain_demo"):
        mpp.get_model("mpp/pretrain_demo", pretrained=True)


def test_a_packed_checkpoint_keeps_its_model_and_none_of_the_trainers_paths(pretrained, tmp_path):
    checkpoint = read_checkpoint(pretrained)
    large = next(key for key in checkpoint["state_dict"] if key.endswith("running_var"))
    checkpoint["state_dict"][large] += 1e6  # past float16
    torch.save(checkpoint, tmp_path / "epoch_1.pth")
    main(["zoo", "pack", str(tmp_path), str(packed := tmp_path / "a.safetensors")])
    weights = read_checkpoint(packed)["state_dict"]
    torch.testing.assert_close(
        weights, checkpoint["state_dict"], rtol=1e-3, atol=1e-6, check_dtype=False
    )
    assert str(pretrained.parent).encode() not in packed.read_bytes()


def test_init_takes_a_zoo_name(classifier_config, tmp_path):
    options = ["optim_wrapper.optimizer.lr=0", "param_scheduler=None"]
    arguments = ["--init", "tiny_mpp_modelnet40", "--stop-after", 1]
    train(classifier_config, tmp_path, *arguments, options=options)
    key, shipped = "backbone.blocks.3.attn.qkv.weight", read_checkpoint("tiny_mpp_modelnet40")
    assert (latest(tmp_path)["state_dict"][key] == shipped["state_dict"][key]).all()


def test_packing_never_replaces_its_input(tmp_path):
    shutil.copy(find_weights("tiny_cls_modelnet40"), weights := tmp_path / "a.safetensors")
    for action in "pack", "import":
        for out in weights, tmp_path / "new/../a.safetensors":
            with pytest.raises(SystemExit, match="would replace the input"):
                main(["zoo", action, str(weights), str(out)])


TEXT = st.text(max_size=5)
TENSORS = st.one_of(
    arrays.arrays(
        dtype,
        arrays.array_shapes(min_dims=0, min_side=0, max_side=3),
        elements={"allow_nan": False, "allow_infinity": False},
    )
    for dtype in ("f2", "f4", "f8", "i8", "u1", "?")
)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    st.dictionaries(TEXT, TENSORS, min_size=1, max_size=3),
    st.lists(TEXT, max_size=3),
    st.dictionaries(
        TEXT, st.none() | st.floats(allow_nan=False) | st.integers() | TEXT, max_size=3
    ),
)
def test_what_is_written_is_read(tmp_path_factory, values, classes, model):
    tensors = {name: torch.tensor(array) for name, array in values.items()}
    tensors["a view of the first"] = torch.atleast_2d(next(iter(tensors.values()))).transpose(0, 1)
    meta = {"cfg": {"model": model}, "dataset_meta": {"classes": classes}, "epoch": 3}
    folder = tmp_path_factory.getbasetemp()
    write_checkpoint({"state_dict": tensors, "meta": meta}, checkpoint := folder / "a.pth")
    write_weights(read_checkpoint(checkpoint), exact := folder / "a.safetensors", halve=False)
    pack_checkpoint(exact, halved := folder / "b.safetensors")
    for found in map(read_checkpoint, (checkpoint, exact)):
        assert_identical(found["state_dict"], tensors)
    packed = read_checkpoint(halved)
    assert packed["meta"]["cfg"]["model"] == model and packed["meta"]["epoch"] == 3
    assert packed["meta"]["dataset_meta"] == {"classes": classes}
    for name, array in values.items():
        np.testing.assert_allclose(packed["state_dict"][name] * 1, array * 1, rtol=5e-4, atol=3e-8)
