import numpy as np
import pytest

from mpp.errors import UserError
from mpp.io.meshes import sample_off
from mpp.io.raw_arrays import read_table
from mpp.io.reading import read_points
from tests.support import TWO_TRIANGLES


def saved(path, text):
    path.write_bytes(text.encode())
    return path


def test_a_mesh_is_sampled_by_area(tmp_path):
    x, y, z = sample_off(saved(tmp_path / "a.off", TWO_TRIANGLES), 5000).T
    assert set(z) == {0, 1} and z.mean() == pytest.approx(2 / 2.5, abs=0.02)
    assert min(x.min(), y.min()) >= 0 and (x + y <= 1 + z).all()


def test_a_sample_is_its_corners_by_their_weights(tmp_path):
    cloud = read_points(saved(tmp_path / "a.off", TWO_TRIANGLES))
    points, corners, weights = cloud.sample_faces(50)
    assert (cloud.stored[corners] * weights[..., None]).sum(1) == pytest.approx(points)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("OFF\n", "OFF"),
        ("OFF\n", "OFF "),
        ("OFF\n", "OFF\n\n"),
        ("OFF\n", "\ufeff# exported\nOFF\n# counts\n"),
        ("\n", "\r\n"),
        (" ", "\t"),
    ],
)
def test_a_mesh_is_the_same_however_it_is_spelt(tmp_path, old, new):
    clean = sample_off(saved(tmp_path / "a.off", TWO_TRIANGLES), 50)
    respelt = saved(tmp_path / "a.off", TWO_TRIANGLES.replace(old, new))
    assert np.array_equal(sample_off(respelt, 50), clean)


@pytest.mark.parametrize(
    "text",
    [
        TWO_TRIANGLES[:-8],
        TWO_TRIANGLES[:-3],
        TWO_TRIANGLES[:20],
        TWO_TRIANGLES.replace("3 4 5", "3 4 6"),
        TWO_TRIANGLES.replace("2 0 1", "nan 0 1"),
        "OFF\n3 0 0\n0 0 0\n1 0 0\n0 1 0\n",
        "<html>Not found</html>",
    ],
)
def test_a_bad_mesh_is_named(tmp_path, text):
    with pytest.raises(UserError, match=r"a\.off"):
        sample_off(saved(tmp_path / "a.off", text), 50)


@pytest.mark.parametrize("separator", [",", ", ", ";", " ", "\t"])
def test_a_table_takes_any_separator(tmp_path, separator):
    text = '\ufeff1.5|2|3|\r\n\r\n"4"|5|-6e0\r\n'.replace("|", separator)
    assert read_table(saved(tmp_path / "a.txt", text)).tolist() == [[1.5, 2, 3], [4, 5, -6]]


@pytest.mark.parametrize(
    "text", ["1,5;2,5;3,5", "1,5 2,5 3,5", "x,y,z\n1,2,3", "1,2,3\n4,5", "#REF!,2,3\n4,5,6"]
)
def test_a_table_is_never_misread(tmp_path, text):
    with pytest.raises(UserError, match=r"a\.txt"):
        read_table(saved(tmp_path / "a.txt", text))
