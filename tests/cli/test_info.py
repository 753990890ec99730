import json
import subprocess
import sys

import numpy as np
import pytest

from mpp.cli import main
from mpp.io.cloud import Cloud
from mpp.io.writing import WRITABLE, write_points

POINTS = np.array([[1, 5_000_000.01, 3], [np.nan, 0, 0], [-1, 5_000_000.02, 4]])


def test_a_bad_file_is_reported_and_the_rest_are_done(tmp_path, capsys):
    (tmp_path / "a.ply").write_text("no cloud")
    write_points(tmp_path / "b.npz", Cloud(POINTS, {"label": np.arange(3)}))
    with pytest.raises(SystemExit) as exit:
        main(["info", "missing.las", str(tmp_path), "--json"])
    out, err = capsys.readouterr()
    assert exit.value.code == 1 and "missing.las" in err and "a.ply" in err
    assert json.loads(out) == dict(
        file=str(tmp_path / "b.npz"),
        points=2,
        dropped=1,
        min=[-1, 5_000_000.01, 3],
        max=[1, 5_000_000.02, 4],
        faces=0,
        fields=["label"],
        unit=None,
    )


def test_no_slow_library_is_imported(tmp_path):
    for suffix in WRITABLE:
        write_points(tmp_path / f"a{suffix}", Cloud(POINTS[::2]))
    (tmp_path / "a.obj").write_text("v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nf 1 2 3 4\n")
    program = (
        "import sys; from mpp.cli import main; main(['info', sys.argv[1]])\n"
        "assert not {'torch', 'scipy'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", program, tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("y  5000000.01 to 5000000.02") == len(WRITABLE)
    assert "a.obj: 4 points, 2 faces" in done.stdout


def test_a_name_cannot_steer_the_terminal(tmp_path, capsys):
    write_points(path := tmp_path / "a\nb.npz", Cloud(POINTS, {"\x1b[2J": np.arange(3)}))
    main(["info", str(path)])
    lines = capsys.readouterr().out.splitlines()
    assert r"a\nb.npz: 2 points" in lines[0] and lines[-1] == r"  fields: \x1b[2J"
