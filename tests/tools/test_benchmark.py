import json
import sys

import pytest

from tests.support import finish, start

BASELINE = """
import json, sys
assert sys.argv[1:] == "pretrain --batch 1 --steps 1 --device cpu".split()
ballast = b"x" * 300 * 2**20
print(json.dumps({"step_s": 1000}))
"""


def test_the_ratio_is_the_baselines_time_over_ours(tmp_path):
    (tmp_path / "baseline.py").write_text(BASELINE)
    sizes = ["--batch", 1, "--steps", 1, "--rounds", 1]
    command = [sys.executable, "tools/benchmark.py", tmp_path / "baseline.py", *sizes, "--json"]
    result = json.loads(finish(start(*command)))
    assert result["ratio"] == pytest.approx(1000 / result["mpp"]["step_s"])
    assert 300 < result["baseline"]["peak_mb"] < 400
