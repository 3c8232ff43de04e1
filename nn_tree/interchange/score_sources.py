"""The arguments of an evaluation of scores, which `evaluate` needs before it imports the training code."""

from typing import NamedTuple

from neural_algonometry.common.paths import PathLike

from ..training.presets import PRESETS

MISSING_RULES = ("wrong", "exclude")  # the first is the default


class ScoresFile(NamedTuple):
    """The path of a scores file, in a list that may also hold a run."""

    path: PathLike


def is_preset(data: PathLike | None) -> bool:
    """Return whether `data` is the name of a preset. A Path, or `./paper`, is always a file or directory."""
    return isinstance(data, str) and data in PRESETS
