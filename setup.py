"""Lists the packages. Everything else is in pyproject.toml."""

from setuptools import find_namespace_packages, find_packages, setup

# The one config tree lies at the top of the repository, and ships as mpp/configs.
configs = find_namespace_packages(include=["configs", "configs.*"], exclude=["*.__pycache__"])

setup(
    packages=find_packages(include=["mpp", "mpp.*"]) + [f"mpp.{name}" for name in configs],
    package_dir={"mpp.configs": "configs"},
)
