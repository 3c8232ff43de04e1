"""Write the splits that `train` uses as train.jsonl, dev.jsonl and test.jsonl, for a model that runs elsewhere."""

import sys
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from neural_algonometry.common.cli import CommandParser, format_flag, make_command
from neural_algonometry.common.output_paths import add_force_flag
from neural_algonometry.truth.function_loading import add_functions_flag, use_functions

from .training.configs import DataConfig
from .training.settings import Settings, add_flags, get_given_settings

_SPLIT_SETTINGS = {"preset", "model", "train_fraction", "seed", *(setting.name for setting in fields(DataConfig))}
_TRAINING_FLAGS = {format_flag(setting.name) for setting in fields(Settings) if setting.name not in _SPLIT_SETTINGS}
_HELP_OVERRIDES = {
    "--model": "export this model's splits: a symbolic one, such as lstmTree, has no numeric equations, and another "
    "test set in iclr2018 (default: the preset's model)",
    "--seed": "seeds the sample of --train-fraction (default: 0)",
}


class _ExportParser(CommandParser):
    """A parser that omits the flags of `train` that do not affect the splits."""

    def add_argument(self, *flags: str, **options: Any) -> Any:
        if flags[0] in _HELP_OVERRIDES:
            options["help"] = _HELP_OVERRIDES[flags[0]]
        return None if flags[0] in _TRAINING_FLAGS else super().add_argument(*flags, **options)


@make_command
def main(argv: Sequence[str] | None) -> None:
    parser = _ExportParser(prog="python -m nn_tree.export", description=__doc__)
    parser.add_argument("--out", required=True, metavar="DIRECTORY", help="the directory of the three files")
    add_flags(parser)
    add_functions_flag(parser)
    add_force_flag(parser)
    arguments = parser.parse_args(argv)
    with use_functions(arguments.functions):
        settings = Settings.of(**get_given_settings(arguments))

        from .interchange.split_export import SPLIT_NAMES, export_splits

        exported = export_splits(settings, arguments.out, force=arguments.force)
    print(f"The splits of --preset {settings.preset} --model {settings.model}:")
    for name in SPLIT_NAMES:
        if split := exported.get(name):
            print(f"{split.path}: {split.row_count:,} equations, {split.numeric_count:,} of them numeric")
        else:
            print(f"The {name} split is empty, so it has no file.")


if __name__ == "__main__":
    sys.exit(main())
