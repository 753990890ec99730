import pytest

from mpp.errors import UserError
from mpp.io.finding import find_files
from mpp.io.results import is_recorded, record_result

CLOUDS = ["a.PLY", "b[1].xyz", "deep/c.las", "deep/er/d.txt", "train_car.txt"]
OTHERS = ["._a.ply", ".git/e.ply", "README.txt", "LICENSE-MIT.txt", "deep/up_axis.txt", "f.png"]


@pytest.fixture
def found(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [*CLOUDS, *OTHERS]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "empty").mkdir()
    return lambda *arguments: [path.as_posix() for path in find_files(arguments)]


def test_folders_and_globs_give_their_clouds_in_order(found):
    assert found(".") == found("*") == CLOUDS
    assert sorted(found("**")) == CLOUDS
    assert found("**/*.txt") == ["deep/er/d.txt", "train_car.txt"]


def test_named_files_are_kept_as_given_and_once(found, tmp_path):
    named = ["missing.ply", "README.txt", "b[1].xyz", "deep/c.las"]
    assert found(*named, tmp_path / "deep/c.las", "deep") == [*named, "deep/er/d.txt"]


@pytest.mark.parametrize("argument", ["empty", "*.pcd"])
def test_finding_nothing_is_an_error(found, argument):
    with pytest.raises(UserError, match="Found no point clouds in"):
        found("a.PLY", argument)


def test_a_cloud_with_the_name_of_a_list_is_found(found, tmp_path):
    (tmp_path / "empty/test.txt").write_text("x y z\n" + "0.5 -1 2e3\n" * 3)
    (tmp_path / "empty/train.txt").write_text("0001.ply 2\n" * 3)
    assert found("empty") == ["empty/test.txt"]


def test_prose_is_passed_over_and_a_bad_table_is_not(found, tmp_path):
    tables = {"blank.txt": "\n", "flat.csv": "x,y\n1,2\n", "odd.tsv": "a b c\n1 2 3 oops"}
    others = {"notes.txt": "Scanned on 2026-01-04, in 3 passes.", "ids.txt": "1\n2\n3\n"}
    for name, text in (tables | others).items():
        (tmp_path / "empty" / name).write_text(text)
    (tmp_path / "empty/wide.txt").write_text("1 2 3", "utf-16")
    assert found("empty") == [f"empty/{name}" for name in [*tables, "wide.txt"]]


def test_a_result_of_any_name_is_known_after_a_cut_ledger(tmp_path):
    for name in "a.ply", "b\nc\r.ply":
        (path := tmp_path / name).write_text("result")
        record_result(path)
        assert is_recorded(path)
        with (tmp_path / ".mpp-results").open("a") as ledger:
            ledger.write("\n3f9a")
    assert is_recorded(tmp_path / "a.ply")
