import os
import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from mpp.errors import UserError
from mpp.io.pickles import read_pickle

NUMBERS = arrays.integer_dtypes() | arrays.floating_dtypes() | arrays.boolean_dtypes()


@settings(max_examples=60, deadline=None, derandomize=True)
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


def test_a_huge_index_takes_no_memory_and_a_false_length_is_refused(tmp_path):
    huge = (2**27).to_bytes(4, "little")
    (index := tmp_path / "a.pkl").write_bytes(b"\x80\x02Nr" + huge + b".")
    (length := tmp_path / "b.pkl").write_bytes(b"\x80\x05\x96" + huge + bytes(4) + b".")
    tracemalloc.start()
    try:
        assert read_pickle(index) is None
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()
    with pytest.raises(UserError, match="whole pickle"):
        read_pickle(length)
