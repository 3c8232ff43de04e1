"""Says which folders are packages. Everything else is in pyproject.toml."""

from setuptools import find_packages, setup

setup(
    packages=[*find_packages(include=["neural_algonometry*", "nn_tree*"]), "neural_algonometry.data"],
    package_dir={"neural_algonometry.data": "data"},
    package_data={"": ["py.typed", "*.pyi"], "neural_algonometry.data": ["*"]},
)
