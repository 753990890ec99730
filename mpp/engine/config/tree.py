"""Where our configs lie: inside the package when installed, and beside it in a checkout."""

from pathlib import Path

_INSTALLED = Path(__file__).resolve().parents[2] / "configs"
CONFIG_ROOT = _INSTALLED if _INSTALLED.is_dir() else _INSTALLED.parents[1] / "configs"
