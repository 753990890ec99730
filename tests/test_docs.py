"""The manual's examples run, and its links lead somewhere."""

import re

import pytest
import torch

from mpp.registry import MODELS
from tests.support import ROOT, record, train

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("configs/*/*.md")])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def examples():
    return re.findall(r"```python\n(.*?)```", (ROOT / "docs/architecture.md").read_text(), re.S)


def test_the_api_example():
    names = {}
    exec(examples()[0], names)
    assert names["features"].shape == (2, 64, 128)
    assert len(names["predictions"][0]["hidden"]) == 38


def test_the_new_masker_example(config, tmp_path, monkeypatch):
    (tmp_path / "top_masker.py").write_text(examples()[1])
    monkeypatch.syspath_prepend(tmp_path)
    options = ["custom_imports.imports=top_masker", "model.masker.type=TopMasker"]
    train(config, tmp_path, "--stop-after", 1, options=options)
    assert len(record(tmp_path)["steps"]) == 1
    centres = torch.randn(1, 8, 3)
    hidden = MODELS.build(dict(type="TopMasker"))(centres).hidden[0]
    assert set(hidden.tolist()) == set(centres[0, :, 2].topk(4).indices.tolist())
