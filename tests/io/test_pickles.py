import os
import pickle
import tracemalloc
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from mpp.errors import UserError
from mpp.io.pickles import read_pickle

NUMBERS = arrays.integer_dtypes() | arrays.floating_dtypes() | arrays.boolean_dtypes()


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(arrays.arrays(NUMBERS, arrays.array_shapes(max_dims=2)), st.booleans(), st.integers(2, 5))
def test_arrays_come_back_as_they_were(tmp_path_factory, array, transposed, protocol):
    array = array.T if transposed else array
    path = tmp_path_factory.getbasetemp() / "arrays.pkl"
    path.write_bytes(pickle.dumps({"train": [(array, 3, np.int32(7))]}, protocol))
    ((read, label, scalar),) = read_pickle(path)["train"]
    np.testing.assert_array_equal(np.asarray(read), array)
    assert (read.dtype.kind, label, scalar) == (array.dtype.kind, 3, 7)


def test_numpy_1_names_are_read(tmp_path):
    content = pickle.dumps(np.arange(3), 2).replace(b"numpy._core", b"numpy.core")
    (tmp_path / "old.dat").write_bytes(content)
    assert read_pickle(tmp_path / "old.dat").tolist() == [0, 1, 2]


class Calls:
    def __init__(self, *call):
        self.call = call

    def __reduce__(self):
        return self.call


def test_code_is_refused_and_not_run(tmp_path):
    (tmp_path / "a.pkl").write_bytes(pickle.dumps([Calls(os.mkdir, (str(tmp_path / "ran"),))]))
    with pytest.raises(UserError, match=r"a\.pkl: it asks for \w+\.mkdir"):
        read_pickle(tmp_path / "a.pkl")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "content",
    [
        pickle.dumps(np.array([{}, 1], object)),
        pickle.dumps(Calls(np.ndarray, ((1,), "O", b"\x00" * 8))),
        pickle.dumps(np.zeros(100))[:-50],
        b"<html>Quota exceeded</html>",
        b"",
    ],
)
def test_objects_and_damage_are_refused(tmp_path, content):
    (tmp_path / "a.pkl").write_bytes(content)
    with pytest.raises(UserError, match=r"Cannot read .*a\.pkl"):
        read_pickle(tmp_path / "a.pkl")


def peak_memory(path):
    """Of reading it, whether or not it is refused."""
    tracemalloc.start()
    try:
        with suppress(UserError):
            read_pickle(path)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "opcode",
    [pickle.LONG_BINPUT, pickle.BYTEARRAY8, pickle.BINBYTES8, pickle.BINUNICODE8, pickle.FRAME],
)
def test_a_huge_index_or_length_takes_no_memory(tmp_path, opcode):
    (path := tmp_path / "a.pkl").write_bytes(b"\x80\x05N" + opcode + (2**27).to_bytes(8, "little"))
    assert peak_memory(path) < 2**20
    with pytest.raises(UserError, match="whole pickle"):
        read_pickle(path)


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.integers(2, 5), st.integers(0, 250), st.integers(0, 4), st.binary(max_size=5))
def test_damage_raises_nothing_but_our_error_and_takes_no_memory(
    tmp_path_factory, protocol, place, removed, inserted
):
    damaged = bytearray(pickle.dumps({"train": [(np.ones((2, 3), "f4"), np.int32(7))]}, protocol))
    damaged[place : place + removed] = inserted
    (path := tmp_path_factory.getbasetemp() / "damaged.pkl").write_bytes(damaged)
    assert peak_memory(path) < 2**20
