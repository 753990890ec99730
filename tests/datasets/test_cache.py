import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from mpp.datasets import ShapeNet55
from mpp.datasets.cache import load_packed
from mpp.errors import UserError
from tests.support import write_shapenet


class Source:
    """A file of numbers that counts how often it is read."""

    def __init__(self, folder):
        self.path, self.reads = folder / "numbers.txt", 0
        self.path.write_text("1 2 3")

    def read(self):
        self.reads += 1
        for word in self.path.read_text().split():
            yield {"points": np.full((1, 2, 3), float(word), np.float32)}

    def load(self, **settings):
        records = load_packed("numbers", settings, [self.path], 3, self.read)
        return records["points"][:, 0, 0].tolist()


@pytest.fixture
def source(tmp_path, cache):
    return Source(tmp_path)


def test_a_set_is_packed_once_for_each_setting(source):
    assert source.load() == source.load() == [1, 2, 3]
    assert source.reads == 1
    source.load(num_points=5)
    source.load()
    assert source.reads == 2


def test_a_stale_pack_is_replaced(source, cache):
    source.load()
    source.path.write_text("1 2 30")
    assert source.load() == [1, 2, 30]
    assert len(list(cache.rglob("*.npy"))) == 1


@pytest.mark.parametrize("keep", [0, 20, 130, -1])
def test_a_cut_pack_is_rebuilt(source, cache, keep):
    source.load()
    (pack,) = cache.rglob("*.npy")
    pack.write_bytes(pack.read_bytes()[:keep])
    assert source.load() == [1, 2, 3]
    assert source.reads == 2


def test_interrupted_packing_leaves_nothing_to_reuse(source, cache):
    def interrupted():
        yield next(source.read())
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        load_packed("numbers", {}, [source.path], 3, interrupted)
    assert not list(cache.rglob("*.npy*"))
    assert source.load() == [1, 2, 3]


def test_those_who_come_together_pack_once(source):
    together = threading.Barrier(4)

    def load(_):
        together.wait()
        return source.load()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(load, range(4))) == [[1, 2, 3]] * 4
    assert source.reads == 1


def test_an_unwritable_cache_names_the_remedy(source, cache):
    cache.write_text("a file in the way")
    with pytest.raises(UserError, match="MPP_CACHE"):
        source.load()


def test_the_data_folder_is_never_written_to(tmp_path, cache):
    root = tmp_path / "data"
    write_shapenet(root)

    def state():
        return {path: path.stat().st_mtime_ns for path in [root, *root.rglob("*")]}

    before = state()
    assert len(ShapeNet55(root, num_points=16)) == 6
    assert state() == before


def test_a_reordered_list_is_packed_anew(tmp_path, cache):
    write_shapenet(tmp_path)
    first = ShapeNet55(tmp_path, "test", 16)[0]["points"]
    listing = tmp_path / "ShapeNet-55/test.txt"
    listing.write_text("\n".join(reversed(listing.read_text().split())))
    assert ShapeNet55(tmp_path, "test", 16)[2]["points"].equal(first)
