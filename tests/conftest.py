import os
import sys

import numpy as np
import pytest
import torch

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # before anything imports Triton


@pytest.fixture(scope="session", autouse=True)
def session_cache(tmp_path_factory):
    os.environ["MPP_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache of the test's own."""
    monkeypatch.setenv("MPP_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    """Custom imports add their folder to it, where a later test would find their files."""
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    np.random.seed(0)


@pytest.fixture(scope="session")
def config(tmp_path_factory):
    """The path of a config that trains in a second."""
    from tests.support import write_config

    return write_config(tmp_path_factory.mktemp("config") / "micro.py")


@pytest.fixture(scope="session")
def classifier_config(tmp_path_factory):
    """The path of a config that fine-tunes the backbone of `config`."""
    from tests.support import write_classifier_config

    return write_classifier_config(tmp_path_factory.mktemp("config") / "micro_classifier.py")


@pytest.fixture(scope="session")
def pretrained(config, tmp_path_factory):
    """A checkpoint of `config`."""
    from tests.support import train

    work_dir = tmp_path_factory.mktemp("pretrained")
    train(config, work_dir, "--no-validate")
    return work_dir / "epoch_3.pth"
