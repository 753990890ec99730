"""Our reader of torch's old format, against the files that torch itself writes."""

import argparse
import io
import os
import pickle
from contextlib import suppress

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from mpp.engine.weights.checkpoints import read_checkpoint
from mpp.errors import UserError
from mpp.io.pickles import Skipped
from mpp.zoo.old_format import OLD_START, read_old_format


def saved(content):
    torch.save(content, buffer := io.BytesIO(), _use_new_zipfile_serialization=False)
    return buffer.getvalue()


def checkpoint():
    meta = {"cfg": {"model": {}}, "dataset_meta": {}}
    return {"format_version": 1, "state_dict": torch.nn.BatchNorm1d(300).state_dict(), "meta": meta}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "old.pth"


def test_tensors_of_each_type_and_views_of_one_storage(file):
    grid = torch.randn(4, 6)
    tensors = {"grid": grid, "turned": grid.T, "part": grid[1:, ::2], "none": torch.empty(0)}
    tensors |= {"half": grid.half(), "double": grid.double(), "bool": grid > 0}
    tensors |= {"count": torch.tensor(7), "bytes": torch.get_rng_state(), "int": grid.int()}
    tensors |= {"parameter": torch.nn.Parameter(grid)}
    beside = {"args": argparse.Namespace(lr=0.1), "score": np.float64(0.5)}
    file.write_bytes(saved({"model": tensors, **beside}))
    found = read_old_format(file)
    torch.testing.assert_close(found["model"], tensors, rtol=0, atol=0)
    assert isinstance(found["args"], Skipped) and found["score"] == 0.5


def test_code_is_not_run(file, tmp_path):
    class Code:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    file.write_bytes(saved(checkpoint() | {"meta": Code()}))
    with pytest.raises(UserError, match="more than tensors"):
        read_checkpoint(file)
    assert not (tmp_path / "ran").exists()


def test_a_file_cut_anywhere_is_refused(file):
    whole = saved(checkpoint())
    file.write_bytes(whole)
    torch.testing.assert_close(read_checkpoint(file), checkpoint())
    for length in range(len(whole) - 1, 0, -37):
        file.write_bytes(whole[:length])
        with pytest.raises(UserError, match="cut short"):
            read_checkpoint(file)


def test_a_count_past_the_files_size_is_refused_before_memory_is_taken(file, monkeypatch):
    whole, count = saved(checkpoint()), b"M" + (300).to_bytes(2, "little")
    file.write_bytes(whole.replace(count, b"J" + (2**31 - 1).to_bytes(4, "little"), 1))
    monkeypatch.setattr(torch, "empty", lambda *_, **__: pytest.fail("It takes the memory."))
    with pytest.raises(UserError, match="cut short"):
        read_checkpoint(file)


class Grown:
    """A tensor whose pickled state makes it longer than its storage."""

    def __reduce__(self):
        tensor = torch.ones(2)
        return *tensor.__reduce_ex__(2), (tensor, 0, (10**6,), (1,))


@pytest.mark.parametrize("tensor", [torch.ones(1).expand(10**6), Grown()])
def test_a_tensor_is_no_larger_than_its_storage(file, tensor):
    file.write_bytes(saved({"a": tensor}))
    with pytest.raises(
        (pickle.UnpicklingError, RuntimeError), match=r"larger than its storage|not resizable"
    ):
        read_old_format(file)


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.integers(len(OLD_START), 1000), st.integers(0, 3), st.binary(max_size=3))
def test_damage_raises_nothing_but_our_error(tmp_path_factory, place, removed, inserted):
    damaged, file = bytearray(saved(checkpoint())), tmp_path_factory.getbasetemp() / "old.pth"
    damaged[place : place + removed] = inserted
    file.write_bytes(damaged)
    with suppress(UserError):
        weights = read_checkpoint(file)["state_dict"]
        assert all(tensor.nbytes < len(damaged) for tensor in weights.values())
