"""Every format, whole and damaged: the outcome is the right cloud or a `UserError`."""

import io
import re
import struct
import subprocess
import sys
from random import Random
from zipfile import ZIP_DEFLATED, ZipFile

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from mpp.errors import UserError
from mpp.io.formats import checks
from mpp.io.lists import read_file_list
from mpp.io.raw_arrays import read_npy, read_table
from mpp.io.reading import read_points
from mpp.io.sens import read_sens
from tests.io.samples import COUNTED, POINTS, SAMPLES, damaged, sens_bytes, write_sample
from tests.support import ROOT

REMEDY = r"\. [A-Z]\w+ .*\.$"
DEPTHS = np.arange(24).reshape(2, 3, 4)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    return {name: write_sample(folder / name).read_bytes() for name in SAMPLES}


def outcome(path, content, read=read_points):
    """What is read, or None after a refusal that names the file."""
    path.write_bytes(content)
    try:
        return read(path)
    except UserError as error:
        assert path.name in str(error) and not isinstance(error.__cause__, MemoryError)


@settings(max_examples=5, deadline=None, derandomize=True, database=None)
@given(arrays("i4", st.sampled_from([(3, 3), (24, 3)]), elements=st.integers(-(10**5), 10**5)))
def test_what_others_write_reads_back(tmp_path_factory, quarters):
    points = quarters.astype(np.float32) / 4
    for name in SAMPLES:
        path = write_sample(tmp_path_factory.getbasetemp() / name, points)
        np.testing.assert_allclose(read_points(path).stored, points, 0, 1e-9, err_msg=name)


@pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_gives_a_sound_cloud_or_a_refusal(tmp_path, whole, name):
    random = Random(name)
    kin = [content for other, content in whole.items() if other[-3:] == name[-3:]]
    for _ in range(40):
        if cloud := outcome(tmp_path / name, damaged(whole[name], random.choice(kin), random)):
            length, width = cloud.stored.shape
            assert width == 3 and len(cloud.xyz)
            assert all(len(values) == length for values in cloud.fields.values())
            assert cloud.faces is None or 0 <= cloud.faces.min() <= cloud.faces.max() < length
            assert not any(size <= 0 or size == np.inf for size in cloud.unit or ())
            assert length >= len(POINTS) or name not in COUNTED or name == "text.stl"


@pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
def test_a_data_set_s_damaged_files_raise_nothing_else(tmp_path, whole):
    random = Random(0)
    for name, content, read in [
        ("a.npy", whole["plain.npy"], lambda path: read_npy(path).tolist()),
        ("a.xyz", whole["a.xyz"], read_table),
        ("list.txt", b"d/a.xyz\nd\\a.npy\n", lambda path: read_file_list(path, tmp_path)),
        ("a.sens", sens_bytes(DEPTHS), lambda path: [frame for _, frame in read_sens(path, 1)]),
    ]:
        found = [
            outcome(tmp_path / name, damaged(content, content, random), read) for _ in range(99)
        ]
        assert 0 < sum(each is None for each in found) < len(found)
    assert all(frames and np.isfinite(frames[0]).all() for frames in found if frames is not None)


@pytest.mark.parametrize("name", COUNTED)
def test_a_file_cut_anywhere_is_refused(tmp_path, whole, name):
    # Text that is cut within its last number looks whole.
    content = re.sub(rb"(?<= )[\d.]+\s*\Z|(?<=endsolid).*\s*\Z", b"", whole[name])
    for length in np.linspace(0, len(content) - 1, 16).astype(int):
        assert outcome(tmp_path / name, content[:length]) is None, length


@pytest.mark.parametrize("name", SAMPLES)
def test_no_points_and_no_finite_points_are_refused_with_a_remedy(tmp_path, name):
    cases = [(POINTS[:0], "(no points|no rows|empty|none of its arrays)")]
    if not name.endswith((".las", ".laz")):  # which hold integers
        cases.append((POINTS * np.nan, "none of its 24 points is finite"))
    for points, cause in cases:
        with pytest.raises(UserError, match=f"{name}.*{cause}.*{REMEDY}"):
            read_points(write_sample(tmp_path / name, points))


def with_count(content, name, count):
    """A sample whose header states another number of points."""
    if name.endswith((".las", ".laz")):
        return patched(content, *(107, "<I") if name.startswith("old") else (247, "<Q"), count)
    if name == "mesh.stl":
        return patched(content, 80, "<I", count // 3)
    if name.endswith(".npy"):
        return re.sub(rb"24(,.*}) {8}", lambda found: b"%10d%s" % (count, found[1]), content)
    return re.sub(rb"(vertex |POINTS |OFF\n|\A)24\b", rb"\g<1>%d" % count, content, count=1)


def patched(content, at, layout, *values):
    struct.pack_into(layout, content := bytearray(content), at, *values)
    return bytes(content)


STATING = [name for name in COUNTED if not name.endswith(("text.stl", ".npz", ".h5"))]


@pytest.mark.parametrize("name", [name for name in STATING if name != "old.laz"])
def test_a_count_that_is_too_low_loses_no_points(tmp_path, whole, name):
    cloud = outcome(tmp_path / name, with_count(whole[name], name, 21))
    assert cloud is None or np.array_equal(cloud.stored, POINTS)


def npz_claiming(shape, stated_size=None):
    header = dict(descr="<f4", fortran_order=False, shape=shape)
    with ZipFile(file := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
        with archive.open("points.npy", "w") as member:
            np.lib.format.write_array_header_1_0(member, header)
            member.write(bytes(1 << 16))
        archive.filelist[0].file_size = stated_size or archive.filelist[0].file_size
    return file.getvalue()


def hdf5_claiming(**shapes):
    with h5py.File(file := io.BytesIO(), "w") as archive:
        archive["points"] = POINTS
        for name, shape in shapes.items():
            archive.pop(name, None)
            archive.create_dataset(name, shape, "f4", chunks=(24, 3))[:24, :3] = POINTS
    return file.getvalue()


def false_claims(whole):
    """The suffix or name, the content, and the cause that its refusal must give."""
    for name in STATING:
        yield name, with_count(whole[name], name, 10**8), "short"
        cause = "short" if name.endswith((".stl", ".npy", ".pts")) else "limit"
        yield name, with_count(whole[name], name, 10**9), cause
    most = 2**32 - 1
    for at in 96, 100, 243:  # where the points start, and the numbers of records
        yield "a.las", patched(whole["new.las"], at, "<I", most), "short"
    (extended,) = struct.unpack_from("<Q", whole["new.las"], 235)
    yield "a.las", patched(whole["new.las"], extended + 20, "<Q", 2**40), "short"
    for name in "old.laz", "new.laz":
        (start,) = struct.unpack_from("<I", content := whole[name], 96)
        (table,) = struct.unpack_from("<Q", content, start)
        yield name, patched(content, table + 4, "<I", most), "chunks"
        one_chunk = patched(content, content.index(b"laszip encoded") + 64, "<I", most - 1)
        yield name, with_count(one_chunk, name, 10**7), "short"
    yield "a.laz", patched(content, start + 8 + 31 + 4, "<I", most), "bytes of a chunk"
    content = with_count(whole["binary_compressed.pcd"], "a.pcd", 10**8)
    yield "a.pcd", patched(content, content.index(b"compressed\n") + 15, "<I", 17 * 10**8), "short"
    yield "a.pcd", whole["binary.pcd"].replace(b"COUNT 1", b"COUNT 999999999"), "limit"
    yield "a.ply", whole["big_endian.ply"].replace(b"list uchar", b"list uint"), "short"
    yield "a.ply", b"ply\n" + b"comment\n" * 2**20, "no header"
    yield "a.npy", b"\x93NUMPY\x02\0\xff\xff\xff\xff{", "short"
    yield "a.npz", npz_claiming((10**8, 3)), "short"
    yield "a.npz", npz_claiming((10**8, 3), 2**31), "short"
    yield "a.npz", npz_claiming((10**9, 3), 2**34), "limit"
    yield "a.h5", hdf5_claiming(points=(10**8, 3)), "only in part"
    yield "a.h5", hdf5_claiming(points=(10**9, 3)), "limit"
    yield "a.h5", hdf5_claiming(wide=(24, 10**10)), "limit is 16 GB"
    yield "a.xyz", b"1 " * 2**20, "A line has over"
    yield "a.sens", sens_bytes(DEPTHS, size=(60_000, 60_000)), "pixels"
    yield "a.sens", sens_bytes(DEPTHS, size=(2, 2)), "not 2 x 2"
    yield "a.sens", patched(sens_bytes(DEPTHS), 4, "<Q", 2**64 - 1), "damaged"


_CAPPED = """
import resource, sys
from pathlib import Path
import mpp.io.formats.hdf5, mpp.io.formats.las, mpp.io.formats.pcd
from mpp.errors import UserError
from mpp.io.reading import read_points
from mpp.io.sens import read_sens

now = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (now + 2**29, now + 2**29))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for path in map(Path, sys.argv[1:]):
    try:
        list(read_sens(path, 1)) if path.suffix == ".sens" else read_points(path)
        print(path, "was read")
    except UserError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space as Linux does")
def test_false_claims_are_refused_under_a_cap_on_memory_and_time(tmp_path, whole, monkeypatch):
    causes = {}
    for number, (name, content, cause) in enumerate(false_claims(whole)):
        (path := tmp_path / f"{number}_{name}").write_bytes(content)
        causes[path] = cause
    with (scan := tmp_path / "sparse.bin").open("wb") as file:
        file.truncate(16 * (checks.MAX_POINTS + 1))
    causes[scan] = "limit"
    monkeypatch.setenv("RAYON_NUM_THREADS", "1")  # each of lazrs' threads takes address space
    command = [sys.executable, "-c", _CAPPED, *causes]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    for (path, cause), message in zip(causes.items(), done.stdout.splitlines(), strict=True):
        assert re.search(f"{path.name}.*{cause}", message)


@pytest.mark.parametrize("name", SAMPLES)
def test_every_format_keeps_to_the_limit(tmp_path, whole, monkeypatch, name):
    monkeypatch.setattr(checks, "MAX_POINTS", 20)
    (tmp_path / name).write_bytes(whole[name])
    with pytest.raises(UserError, match=f"{name}.*the limit is 20. Split it"):
        read_points(tmp_path / name)
