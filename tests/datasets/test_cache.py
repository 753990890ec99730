import os
import pickle
import resource
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from mpp.datasets import S3DIS, ColumnTiler, ObjectFolder, ShapeNet55, SyntheticBoxes
from mpp.datasets.blocks import SceneBlocks
from mpp.datasets.cache import load_packed
from mpp.errors import UserError
from tests.support import write_s3dis, write_shapenet
from tests.support_forks import FORK, forked, outcome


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


def test_a_pack_with_any_byte_damaged_is_rebuilt(source, cache, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    source.load()
    (pack,) = cache.rglob("*.npy")
    whole = pack.read_bytes()
    for place in range(len(whole)):
        pack.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        assert source.load() == [1, 2, 3] and pack.read_bytes() == whole


def test_a_pack_without_a_checksum_is_still_used(source, cache):
    source.load()
    (pack,) = cache.rglob("*.npy")
    np.save(pack, np.load(pack))
    assert source.load() == [1, 2, 3] and source.reads == 1


def test_two_processes_pack_once_and_one_takes_over_from_a_killed_one(source, cache):
    packing, reads = FORK.Semaphore(0), FORK.Value("i", 0)

    def load(hang=False):
        def read():
            reads.value += 1
            yield {"points": np.zeros((2, 2**12))}  # more than a write buffer holds
            if hang:
                packing.release()
                signal.pause()
            yield {"points": np.ones((1, 2**12))}

        return load_packed("numbers", {}, [source.path], 3, read)["points"][:, 0].tolist()

    for _ in range(3):
        source.path.write_text(source.path.read_text() + " 4")  # so each begins another pack
        with forked(load, True) as killed:
            assert packing.acquire(timeout=60)
            killed.kill()
        assert not list(cache.rglob("*.npy")) and len(list(cache.rglob("*.partial"))) == 1
    with forked(load, True) as killed:
        assert packing.acquire(timeout=60)
        with forked(load) as first, forked(load) as second:
            killed.kill()
            assert outcome(first) == outcome(second) == [0, 0, 1]
    assert reads.value == 5
    assert sorted(path.suffix for path in cache.rglob("*") if path.is_file()) == ["", ".npy"]


def test_a_full_disk_is_named_and_leaves_nothing(source, cache):
    def load_with_room_for(size):
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
        return source.load()

    for size in 0, 150, 202:  # of 204 bytes: in the header, the records and the checksum
        with forked(load_with_room_for, size) as process:
            assert "Set MPP_CACHE to a writable folder with room" in outcome(process)
        assert not list(cache.rglob("*.npy*"))
    assert source.load() == [1, 2, 3]


def test_an_unreadable_source_is_not_blamed_on_the_cache(tmp_path, cache):
    with pytest.raises(UserError, match=r"Cannot read the data: .*Is a directory"):
        load_packed("numbers", {}, [tmp_path], 3, tmp_path.read_text)


def test_a_changed_point_count_or_file_gives_its_own_points(tmp_path, cache):
    write_shapenet(tmp_path)
    assert [len(ShapeNet55(tmp_path, num_points=n)[0]["points"]) for n in (8, 16, 8)] == [8, 16, 8]
    file = next(tmp_path.glob("shapenet_pc/*-train0.npy"))
    np.save(file, np.zeros_like(np.load(file)))  # of the same size
    assert not ShapeNet55(tmp_path, num_points=8)[0]["points"].any()


@pytest.mark.parametrize("kind", ["release", "folder", "boxes"])
def test_a_spawned_worker_gets_no_copy_unless_the_pack_is_gone(tmp_path, cache, kind):
    write_shapenet(root := tmp_path / "data", train=60)
    dataset = {
        "release": lambda: ShapeNet55(root, num_points=96),
        "folder": lambda: ObjectFolder(root / "shapenet_pc", labelled=False, num_points=96),
        "boxes": lambda: SyntheticBoxes(size=2, num_points=2000),
    }[kind]()
    points, sent = dataset.get_batch([1])["points"], pickle.dumps(dataset)
    assert len(sent) < 1500 and pickle.loads(sent).get_batch([1])["points"].equal(points)
    shutil.rmtree(cache)
    assert pickle.loads(pickle.dumps(dataset)).get_batch([1])["points"].equal(points)


def test_training_on_scenes_outlives_an_emptied_cache(tmp_path, cache):
    write_s3dis(tmp_path, ["Area_1_WC_1"])
    blocks, batches = SceneBlocks(S3DIS(str(tmp_path)), ColumnTiler(30)), []
    for _ in range(2):
        np.random.seed(0)
        batches.append(blocks.get_batch([0])["points"])
        shutil.rmtree(cache)
    assert batches[0].equal(batches[1])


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
