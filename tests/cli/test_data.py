"""`mpp data`, on small releases in the official layouts."""

import dataclasses
import io
import json
import os
import pickle
import re
import resource
import shutil
import signal
import stat
import subprocess
import sys
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest

from mpp import datasets
from mpp.apis.data import placing, preparing, releases
from mpp.cli import main
from tests import support
from tests.support import REAL_MODELNET, needs_real_modelnet, random_clouds, write_hdf5
from tests.support_forks import forked, outcome

LIST = "ShapeNet-55/train.txt"


@pytest.fixture(autouse=True)
def offline(tmp_path, monkeypatch, cache):
    """An empty working folder, and no release with a public address."""
    monkeypatch.chdir(tmp_path)
    set_address(monkeypatch, None)


def set_address(monkeypatch, url):
    changed = [dataclasses.replace(release, url=url) for release in releases.RELEASES]
    monkeypatch.setattr(releases, "RELEASES", changed)


@pytest.fixture
def data(capsys):
    """Runs `mpp data`. Gives the exit status, and each finding as (found, official, ok, note)."""

    def run(*arguments):
        status = 0
        try:
            main(["data", *map(str, arguments), "--json"])
        except SystemExit as stop:
            status = stop.code
        out = capsys.readouterr().out
        rows = json.loads(out)["findings"] if out else []
        return status, {row.pop("subject"): tuple(row.values()) for row in rows}

    return run


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def stamps(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in files}


def pack(path, files, top="some/wrapper/"):
    """An archive as a Mac makes it."""
    files = {top + name: content for name, content in files.items()}
    files |= {f"__MACOSX/{name}": b"litter" for name in files}
    if path.endswith(".zip"):
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in files.items():
                archive.writestr(name, content)
    else:
        with tarfile.open(path, "w" if path.endswith(".tar") else "w:gz") as archive:
            for name, content in files.items():
                member = tarfile.TarInfo(name)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
    return Path(path)


@pytest.fixture
def shapenet():
    support.write_shapenet(Path("release"), points=1024)
    return contents("release")


def write_parts(root):
    (root / "train_test_split").mkdir(parents=True)
    (root / "02773838").mkdir()
    for split in "train", "val", "test":
        listing = root / f"train_test_split/shuffled_{split}_file_list.json"
        listing.write_text(f'["shape_data/02773838/{split}"]')
        (root / f"02773838/{split}.txt").write_text("0 0 0 0 0 1 4.0\n1 0 0 0 0 1 5.0\n")


def write_room(root, room="Area_5/office_1", chair="2 3 4 0 0 0\n"):
    (root / room / "Annotations").mkdir(parents=True)
    (root / room / "Annotations/chair_1.txt").write_text(chair)
    (root / room / "Annotations/stairs_1.txt").write_text("1 1 1 10 20\x0030\n")


def kitti_files(sequence, ids):
    scans = {f"sequences/{sequence}/velodyne/000000.bin": np.ones((len(ids), 4), "<f4").tobytes()}
    return scans, {f"sequences/{sequence}/labels/000000.label": np.array(ids, "<u4").tobytes()}


@pytest.mark.parametrize(
    ("name", "write", "build", "subject", "counts"),
    [
        (
            "ShapeNet-55",
            lambda root: support.write_shapenet(root, points=1024),
            datasets.ShapeNet55,
            "train: shapes",
            (6, 41952),
        ),
        (
            "ModelNet40",
            lambda root: support.write_modelnet(root, points=1024),
            datasets.ModelNet40,
            "train: shapes",
            (12, 9843),
        ),
        (
            "modelnet40",
            lambda root: support.write_resampled(root, points=1024),
            datasets.ModelNet40,
            "train: shapes",
            (6, 9843),
        ),
        (
            "ModelNet40-FewShot",
            lambda root: support.write_folds(root, 5, 10),
            lambda: datasets.ModelNetFewShot(5, 10),
            "5-way 10-shot fold 0: train shapes",
            (10, 50),
        ),
        (
            "ScanObjectNN",
            support.write_scanobjectnn,
            lambda: datasets.ScanObjectNN("PB-T50-RS"),
            "PB-T50-RS train: shapes",
            (4, 11416),
        ),
        (
            "pointda_10",
            lambda root: support.write_pointda(root, points=1024),
            lambda: datasets.PointDA10("scannet"),
            "scannet train: shapes",
            (10, 6110),
        ),
        ("shapenet_part", write_parts, datasets.ShapeNetPart, "train: shapes", (2, 13998)),
    ],
)
def test_an_archive_lands_where_training_looks(data, name, write, build, subject, counts):
    write(Path("release"))
    status, findings = data("prepare", name, "--source", pack("a.zip", contents("release")))
    assert status == 0
    assert findings[subject][:3] == (*counts, False)
    (root,) = Path("data").iterdir()
    assert contents(root) == contents("release")
    assert len(build()) == counts[0]
    assert data("check", name) == (1, findings)


@pytest.mark.parametrize("archive", ["a.tar", "a.tar.gz"])
@pytest.mark.parametrize("top", ["", "./a/b/"])
def test_tar_archives(data, shapenet, archive, top):
    pack(archive, shapenet | {"README": b"not needed"}, top)
    assert data("prepare", "shapenet55", "--source", archive, "--data-root", "root")[0] == 0
    assert contents("root") == shapenet


def test_a_folder_is_linked_and_left_as_it_is(data, shapenet):
    for folder in "release", "unrelated":
        Path(folder).mkdir(exist_ok=True)
        Path(folder, "up_axis.txt").write_text("z" if folder == "release" else "x")
    before = stamps("release")
    for _ in range(2):  # the second time, the source holds the root
        assert data("prepare", "shapenet55", "--source", ".", "--data-root", "root")[0] == 0
    assert stamps("release") == before
    assert Path("root", LIST).samefile(Path("release", LIST))
    shutil.rmtree("release")
    assert contents("root") == shapenet | {"up_axis.txt": b"z"}


def test_a_folder_on_another_disk_gets_symbolic_links(shapenet, monkeypatch, capsys):
    def refuse(*_):
        raise OSError("Invalid cross-device link")

    monkeypatch.setattr(Path, "hardlink_to", refuse)
    main(["data", "prepare", "shapenet55", "--source", "release", "--data-root", "root"])
    assert Path("root", LIST).resolve() == Path("release", LIST).resolve()
    assert "links into the source" in capsys.readouterr().err


def test_what_is_at_the_root_needs_no_source(data, shapenet):
    before = stamps("release")
    assert data("prepare", "shapenet55", "--data-root", "release")[1]["test: shapes"][0] == 3
    assert stamps("release") == before
    Path("root").mkdir()
    pack("root/a.zip", shapenet)
    assert data("prepare", "shapenet55", "--data-root", "root")[1]["test: shapes"][0] == 3


def test_an_interrupted_run_goes_on(data, shapenet, monkeypatch):
    arguments = [
        "prepare",
        "shapenet55",
        "--source",
        pack("a.zip", shapenet),
        "--data-root",
        "root",
    ]
    allowed = iter([True] * 3)

    def interrupt_the_fourth(_):  # and those that are being written beside it
        if not next(allowed, False):
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", interrupt_the_fourth)
        assert data(*arguments)[0] == 130
    done = stamps("root")
    assert len(done) == 3
    assert contents("root").items() <= shapenet.items()
    monkeypatch.setattr(placing, "same_bytes", None)  # finished files are not even read
    assert data(*arguments)[0] == 0
    assert contents("root") == shapenet
    assert done.items() <= stamps("root").items()


def test_a_different_file_is_never_overwritten(data, shapenet):
    Path("release", LIST).write_bytes(shapenet[LIST].swapcase())  # of the same size
    before, archive = contents("release"), pack("a.zip", shapenet)
    status, _ = data("prepare", "shapenet55", "--source", archive, "--data-root", "release")
    assert "train.txt exists and differs from" in status
    assert contents("release") == before
    status, _ = data("prepare", "shapenet55", "--source", archive, "release")
    assert "both stand for ShapeNet-55/train.txt" in status


def test_layouts_get_their_own_folders(data):
    support.write_meshes(Path("meshes"))
    support.write_modelnet(Path("hdf5"))
    assert data("prepare", "modelnet40", "--source", "meshes")[0] == 0
    assert "would mix layouts" in data("prepare", "modelnet40", "--source", "hdf5")[0]
    assert contents("data/ModelNet40") == contents("meshes")


def write_link(path):
    if path.endswith(".zip"):
        link = zipfile.ZipInfo("shapenet_pc")
        link.external_attr = (stat.S_IFLNK | 0o777) << 16
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr(link, "..")
    else:
        link = tarfile.TarInfo("shapenet_pc")
        link.type, link.linkname = tarfile.SYMTYPE, ".."
        with tarfile.open(path, "w") as archive:
            archive.addfile(link)


def write_giant(path):
    """Only the header: the archive must be refused before its content is sought."""
    member = tarfile.TarInfo(LIST)
    member.size = 10**16
    Path(path).write_bytes(member.tobuf())


def write_cut(path, size):
    whole = pack(path, {LIST: b"a", "ShapeNet-55/test.txt": b"b"})
    whole.write_bytes(whole.read_bytes()[:size])


@pytest.mark.parametrize(
    ("path", "write", "message"),
    [
        ("a.zip", lambda path: pack(path, {LIST: b"a", "../x": b""}, ""), "leads out"),
        ("a.zip", lambda path: pack(path, {"..\\x": b""}, ""), "leads out"),
        ("a.tar", lambda path: pack(path, {LIST: b"a"}, f"{Path.cwd()}/"), "leads out"),
        ("a.zip", write_link, "is a link"),
        ("a.tar", write_link, "is a link"),
        ("a.tar", write_giant, "needs at least 10,000,000.00 GB"),
        ("a.zip", lambda path: write_cut(path, -30), "not a whole zip"),
        ("a.tar.gz", lambda path: write_cut(path, -4), "Cannot read"),
        ("a.tar", lambda path: write_cut(path, 1024), "breaks off"),
        ("a.zip", lambda path: Path(path).write_text("<!DOCTYPE html>"), "it is a web page"),
        ("a.zip", lambda path: pack(path, {"cat.jpg": b""}), "holds no files of shapenet55"),
        ("a.zip", lambda path: None, "Cannot find the source"),
    ],
)
def test_bad_archives_are_refused_before_anything_is_written(data, path, write, message):
    write(path)
    status, _ = data("prepare", "shapenet55", "--source", path)
    assert message in status
    assert path in status
    assert not Path("data").exists()


def test_a_damaged_entry_leaves_no_file(data):
    archive = pack("a.zip", {LIST: b"precious"})
    archive.write_bytes(archive.read_bytes().replace(b"precious", b"previous"))
    assert "Bad CRC" in data("prepare", "shapenet55", "--source", archive)[0]
    assert contents("data") == {}


def prepare_rooms(root, cache=None):
    if cache:
        os.environ["MPP_CACHE"] = cache
    return preparing.prepare("s3dis", ["a.zip"], root)


@pytest.fixture
def rooms():
    """What an undisturbed run makes of an archive with raw rooms and a prepared one."""
    for room in range(1, 6):
        write_room(Path("release"), f"Area_5/office_{room}", f"2 3 {room} 0 0 0\n")
    np.save("release/Area_1_WC_1.npy", np.zeros((3, 7)))
    pack("a.zip", contents("release"))
    return contents(prepare_rooms("alone"))


def test_two_processes_prepare_one_folder_at_once(rooms):
    with forked(prepare_rooms, "root") as first, forked(prepare_rooms, "root") as second:
        assert contents(outcome(first)) == contents(outcome(second)) == rooms


def test_two_processes_with_their_own_caches_convert_into_one_folder(rooms):
    Path("root").mkdir()
    shutil.copy("alone/Area_1_WC_1.npy", "root")
    with forked(prepare_rooms, "root", "a") as first, forked(prepare_rooms, "root", "b") as second:
        assert outcome(first) == outcome(second) == Path("root").absolute()
    assert contents("root") == rooms


@pytest.mark.parametrize("writes", range(5))  # a file placed, two unpacked, a record and a room
def test_preparation_goes_on_after_a_kill_and_leaves_no_litter(rooms, writes):
    def die_while_writing():
        left = iter([True] * writes)
        os.fsync = lambda _: next(left, False) or os.kill(os.getpid(), signal.SIGKILL)
        prepare_rooms("root")

    with forked(die_while_writing) as process:
        process.join(60)
        assert process.exitcode == -signal.SIGKILL
    assert list(Path("root").rglob("*.partial"))
    assert contents(prepare_rooms("root")) == rooms


def test_preparation_goes_on_after_a_full_disk(rooms, data):
    def prepare_without_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))
        sys.stderr = io.StringIO()
        with pytest.raises(SystemExit) as stop:
            main(["data", "prepare", "s3dis", "--source", "a.zip", "--data-root", "root"])
        return stop.value.code

    with forked(prepare_without_room) as process:
        assert re.search("Cannot write to .*root.*Make room", outcome(process))
    assert not contents("root")
    assert contents(prepare_rooms("root")) == rooms


def test_mistakes(data):
    assert "Did you mean 'semantickitti'?" in data("check", "SemanticKITI")[0]
    assert "Run `mpp data prepare s3dis`" in data("check", "s3dis")[0]
    assert "https://hkust-vgd.github.io/scanobjectnn/" in data("prepare", "scanobjectnn")[0]
    assert "as --source" in data("prepare", "s3dis", "--data-root", pack("a.zip", {}))[0]
    assert not Path("data").exists()


def test_the_help_names_every_data_set_without_torch():
    command = [sys.executable, "-X", "importtime", "-m", "mpp", "data", "prepare", "--help"]
    done = subprocess.run(command, cwd=support.ROOT, capture_output=True, text=True, check=True)
    assert {release.name for release in releases.RELEASES} <= set(
        done.stdout.replace(",", " ").split()
    )
    assert "torch" not in done.stderr


@pytest.fixture
def server(monkeypatch, shapenet):
    """Serves `body` on this computer. It sends only `cut` bytes, and notes each request's start."""

    class Handler(BaseHTTPRequestHandler):
        body, cut, resumes, starts = pack("a.zip", shapenet).read_bytes(), None, True, ()

        def do_GET(self):
            start = int(self.headers.get("Range", "bytes=0-")[6:-1]) * self.resumes
            Handler.starts += (start,)
            if self.body is None or start >= len(self.body):
                return self.send_error(404 if self.body is None else 416)
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", len(self.body) - start)
            self.send_header("ETag", '"1"')
            self.end_headers()
            self.wfile.write(self.body[start : self.cut])

    with HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("no_proxy", "*")
        set_address(monkeypatch, f"http://127.0.0.1:{httpd.server_port}/a.zip")
        yield Handler
        httpd.shutdown()


@pytest.mark.parametrize("resumes", [True, False])
def test_a_download_that_breaks_off_goes_on(data, server, shapenet, cache, resumes):
    server.cut, server.resumes = 5000, resumes
    assert "broke off at 5,000" in data("prepare", "shapenet55")[0]
    assert not Path("data").exists()
    server.cut = None
    for _ in range(2):  # the second time needs no download
        assert data("prepare", "shapenet55")[0] == 0
    assert server.starts == (0, 5000 * resumes)
    assert contents("data/ShapeNet55-34") == shapenet
    assert not any(cache.rglob("download*"))


def test_a_download_starts_again_if_the_file_has_shrunk(data, server):
    server.cut = 5000
    data("prepare", "shapenet55")
    server.body = pack("b.zip", {LIST: b"a"}).read_bytes()
    assert data("prepare", "shapenet55")[0] == 0
    assert server.starts == (0, 5000, 0)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda body: b"<html>Sign in</html>", "it is a web page"),
        (lambda body: body.replace(b"NUMPY", b"LUMPY"), "Bad CRC"),
        (lambda body: None, "404"),
    ],
)
def test_a_failed_download_says_where_to_ask(data, server, spoil, message):
    good, server.body = server.body, spoil(server.body)
    status, _ = data("prepare", "shapenet55")
    assert message in status
    assert "https://shapenet.org" in status
    server.body = good
    assert data("prepare", "shapenet55")[0] == 0
    assert server.starts == (0, 0)


@pytest.mark.parametrize("source", ["raw", "a.tar.gz", None])
def test_s3dis_rooms_are_converted(data, source):
    write_room(Path("raw"))
    pack("a.tar.gz", raw := contents("raw"))
    if not source:
        shutil.copytree("raw", "data/Stanford3dDataset_v1.2_Aligned_Version")
    status, findings = data("prepare", "s3dis", *(["--source", source] if source else []))
    assert status == 0
    (room,) = Path("data/stanford_indoor3d").glob("*.npy")
    assert room.name == "Area_5_office_1.npy"
    assert np.load(room).tolist() == [[1, 2, 3, 0, 0, 0, 8], [0, 0, 0, 10, 20, 30, 12]]
    assert findings["Area 5: rooms"][:3] == findings["test: rooms"][:3] == (1, 68, False)
    assert findings["test: classes"][:3] == (2, 13, False)
    assert contents("raw") == raw


def test_an_archive_from_windows_gives_the_same_rooms(data):
    write_room(Path("raw"))
    files = {name.replace("/", "\\"): content for name, content in contents("raw").items()}
    for source, root in (pack("a.zip", files, "top\\"), "windows"), ("raw", "plain"):
        assert data("prepare", "s3dis", "--source", source, "--data-root", root)[0] == 0
    assert contents("windows") == contents("plain") and "Area_5_office_1.npy" in contents("plain")


def test_a_bad_room_is_named_and_the_others_are_kept(data):
    write_room(Path("raw"), "Area_1/WC_1", chair="1 2 3\n")
    write_room(Path("raw"))
    status, _ = data("prepare", "s3dis", "--source", pack("a.zip", contents("raw")))
    assert "1 of 2 scenes failed: Area_1/WC_1" in status
    assert "a.zip/some/wrapper/Area_1/WC_1/Annotations/chair_1.txt has 3 columns" in status
    done = stamps("data")
    assert [path.name for path in done if path.suffix == ".npy"] == ["Area_5_office_1.npy"]
    Path("raw/Area_1/WC_1/Annotations/chair_1.txt").unlink()
    assert data("prepare", "s3dis", "--source", "raw")[1]["train: rooms"][0] == 1
    assert done.items() < stamps("data").items()


def test_semantickitti_comes_from_two_archives(data):
    scans, labels = kitti_files("08", [(7 << 16) | 10, 40, 0])
    hidden, _ = kitti_files("11", [0])
    sources = pack("scans.zip", scans | hidden, "dataset/"), pack("labels.zip", labels, "dataset/")
    assert (
        "lack their pair" in data("prepare", "semantickitti", "--source", sources[0])[1]["test"][3]
    )
    _, findings = data("prepare", "semantickitti", "--source", *sources)
    assert findings["test: scans"][:3] == (1, 4071, False)
    assert findings["test: classes"][:3] == (2, 19, False)
    assert findings["hidden: scans"][:3] == (1, 20351, False)
    assert datasets.SemanticKITTI(split="test", partial=True).load(0).labels.tolist() == [0, 8, -1]
    Path("data/semantickitti", *labels).write_bytes(np.array([10, 10, 77], "<u4").tobytes())
    assert "has the label 77" in data("check", "semantickitti")[1]["test: damaged scans"][3]


def test_labels_join_scans_that_were_unpacked_by_hand(data):
    scans, labels = kitti_files("08", [10])
    shutil.unpack_archive(pack("scans.zip", scans, "dataset/"), "root")
    data("prepare", "semantickitti", "--source", pack("a.zip", labels), "--data-root", "root")
    assert contents("root/dataset") == scans | labels


def test_the_official_counts_pass_and_each_fault_fails(data, capsys):
    root = Path("data/ScanObjectNN")
    for name, sizes in {
        "main_split/{}_objectdataset.h5": (2309, 581),
        "main_split_nobg/{}_objectdataset.h5": (2309, 581),
        "main_split/{}_objectdataset_augmentedrot_scale75.h5": (11416, 2882),
    }.items():
        for split, size in zip(("training", "test"), sizes, strict=True):
            write_hdf5(root / name.format(split), random_clouds(size, 2), np.arange(size) % 15)
    main(["data", "check", "scanobjectnn"])
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "PB-T50-RS train: shapes 11,416 11,416 ok" in lines
    assert lines[-1] == "This copy matches the official counts and labels."
    for labels, subject, note in [
        (np.arange(580) % 15, "OBJ-ONLY test: shapes", ""),
        (np.arange(581) % 14, "OBJ-ONLY test: classes", "missing: toilet"),
        (np.arange(581) % 16, "OBJ-ONLY test", "has the label 15"),
    ]:
        path = root / "main_split_nobg/test_objectdataset.h5"
        write_hdf5(path, random_clouds(len(labels), 2), labels)
        status, findings = data("check", "scanobjectnn")
        assert status == 1
        assert [name for name, row in findings.items() if not row[2]] == [subject]
        assert note in findings[subject][3]


def test_a_whole_s3dis_passes_unless_a_room_has_another_name(data):
    Path("root").mkdir()
    room = np.column_stack([np.zeros((13, 6)), np.arange(13)])
    for names in datasets.s3dis.ROOMS.values():
        for name in names:
            np.save(f"root/{name}.npy", room)
    assert data("check", "s3dis", "--data-root", "root")[0] == 0
    Path("root/Area_5_WC_2.npy").rename("root/Area_5_WC_3.npy")
    status, findings = data("check", "s3dis", "--data-root", "root")
    assert status == 1
    assert findings["Area 5: rooms"][3] == "missing: Area_5_WC_2; not official: Area_5_WC_3"
    assert findings["test: rooms"][:3] == (68, 68, False)


def test_folds_must_be_published_balanced_and_consistent(data):
    Path("root/5way_10shot").mkdir(parents=True)
    cloud, even = random_clouds(1, 2)[0], np.arange(100) % 5
    for fold, (labels, shift) in enumerate([(even, 0), (even, 1), (np.r_[1, even[1:]], 0)]):
        content = {
            "train": [(cloud, i, i) for i in even[:50].tolist()],
            "test": [(cloud, i, i + shift) for i in labels.tolist()],
        }
        Path(f"root/5way_10shot/{fold}.pkl").write_bytes(pickle.dumps(content))
    _, findings = data("check", "modelnet40_fewshot", "--data-root", "root")
    assert findings["5-way 10-shot: official folds"][:3] == (1, 10, False)
    assert "bathtub" in findings["5-way 10-shot fold 1: test classes beside the training ones"][3]
    assert findings["5-way 10-shot fold 2: test shapes of the rarest class"][:2] == (19, 20)
    assert findings["10-way 20-shot: official folds"][:3] == (0, 10, False)


@needs_real_modelnet
def test_the_real_modelnet40_passes_unless_two_names_are_swapped(data):
    shutil.copytree(REAL_MODELNET, "root", copy_function=shutil.copyfile)
    assert data("check", "modelnet40", "--data-root", "root")[0] == 0
    names = Path("root/shape_names.txt")
    names.write_text(names.read_text().replace("bed\nbench", "bench\nbed"))
    status, findings = data("check", "modelnet40", "--data-root", "root")
    assert status == 1
    assert findings["test: class names"][3] == "label 2 is bench, officially bed"
