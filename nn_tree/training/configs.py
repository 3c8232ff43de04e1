"""The parts of `Settings` that each training step receives. `Settings` documents and validates their fields."""

from dataclasses import dataclass

Depths = tuple[int, ...]

_DEFAULT_EXAMPLE_COUNT = 2_000_000  # over all epochs
_MIN_DEFAULT_EPOCHS, _MAX_DEFAULT_EPOCHS = 10, 400


@dataclass(frozen=True)
class DataConfig:
    """The data files, and their division into training, development and test splits."""

    data: str | None
    test_data: str | None
    dev_data: str | None
    train_depth: Depths | None
    test_depth: Depths | None
    exclude_func: str | None
    test_fraction: float
    dev_fraction: float
    split_seed: int
    split: str


@dataclass(frozen=True)
class SynthesisConfig:
    """The synthetic equations to add to the training split, and the constraints that they share with it."""

    derived: int
    refilled: float
    train_depth: Depths | None
    exclude_func: str | None
    split_seed: int

    @property
    def is_enabled(self) -> bool:
        """Whether any synthetic equations are requested."""
        return bool(self.derived or self.refilled)


@dataclass(frozen=True)
class NetworkConfig:
    """The network's name and hyperparameters, and the path of its initial weights."""

    model: str
    num_hidden: int
    dropout: float
    init: str | None


@dataclass(frozen=True)
class OptimizerConfig:
    """The optimizer, its learning rate schedule, the batches and the device."""

    epochs: int | None
    batch_size: int
    optimizer: str
    lr: float
    schedule: str
    wd: float
    shuffle: bool
    symmetries: bool
    seed: int
    device: str | None = None

    def get_epoch_count(self, equation_count: int) -> int:
        """Return `epochs`, or by default a count that keeps the number of steps constant across `equation_count`."""
        default = round(_DEFAULT_EXAMPLE_COUNT / equation_count)
        return self.epochs or min(max(default, _MIN_DEFAULT_EPOCHS), _MAX_DEFAULT_EPOCHS)
