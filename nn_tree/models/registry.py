"""The registry of models by name. A class is imported when it is first requested."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import Any

from neural_algonometry.common.errors import InputError
from neural_algonometry.datasets.splits import AUTHORS, AUTHORS_SYMBOLIC

from .modules.module_model import is_module_class, wrap_module_class
from .torch_extra import reraise_missing_torch
from .trainable import TrainableModel


@dataclass(frozen=True)
class ModelEntry:
    """A registry entry. Every field except `source` configures the tables and plots of `reproduce`."""

    source: type | str  # a TrainableModel or FittedModel subclass, "module:Class", or "module" if Class is its name
    label: str = ""  # defaults to the registry name
    parts: tuple[str, ...] | None = None  # None: every applicable part, if the model is requested by name
    colour: str | None = None  # None: any colour that the plot does not use yet
    published: str | None = None  # the name of its row in the paper's tables
    cost: float = 1.0  # approximate run time, relative to lstmTree with the same settings
    seeded: bool = True  # results depend on the seed, so the run is repeated
    preset: str = "paper"
    abstains: bool = False  # leaves equations undecided, which the paper counts as misses: see analysis/rescoring.py
    is_majority: bool = False  # the paper's row uses the majority label of the test set, not of the training set
    note: str = ""  # printed under a table


def _create_sympy_entry(label: str, published: str | None, cost: float) -> ModelEntry:
    note = "What SymPy leaves undecided is a miss whatever its label, unless the row counts it as false."
    note += " Its score depends on its version: current ones decide more equations than SymPy 1.0 did."
    entry = ModelEntry(
        "nn_tree.models.baselines.sympy_verdicts", label, ("table2",), None, published, cost, seeded=False
    )
    return replace(entry, abstains=True, note=note)


def _create_chain_entry(label: str, colour: str, published: str | None = None) -> ModelEntry:
    note = "RNN and LSTM read the whole equation as one sequence, unless the row has them read the sides apart."
    return ModelEntry("nn_tree.models.chains", label, _PAPER_PARTS, colour, published, cost=3, note=note)


_TREES, _GATED_SUM, _COUNTS = (
    "nn_tree.models.trees",
    "nn_tree.models.gated_sum",
    "nn_tree.models.baselines.count_classifiers",
)
_SEQUEL = "nn_tree.models.sequel"
_PAPER_PARTS = ("table2", "table3", "completion", "transfer")
_EXTENSION_PARTS = ("table2", "completion", "transfer", "depth")
_DECODER_PARTS = ("table2", "completion", "function")

# In the order of the tables' rows. A bare source is shorthand for `ModelEntry(source)`.
MODELS: dict[str, ModelEntry | type | str] = {
    "majority": ModelEntry(
        "nn_tree.models.baselines.majority",
        "Majority class",
        ("table2", "table3", "transfer"),
        published="Majority class",
        cost=0,
        seeded=False,
        is_majority=True,
    ),
    "sympyEq": _create_sympy_entry("SymPy Eq", "SymPy", cost=1),
    "sympySimplify": _create_sympy_entry("SymPy simplify", None, cost=20),
    "logisticCounts": ModelEntry(_COUNTS, "Logistic on counts", ("table2", "transfer"), seeded=False),
    "mlpCounts": ModelEntry(_COUNTS, "MLP on counts", ("table2",), cost=5),
    "rnnSequence": _create_chain_entry("RNN", "tab:gray", published="RNN"),
    "lstmSequence": _create_chain_entry("LSTM", "tab:brown", published="LSTM"),
    "rnnChain": _create_chain_entry("RNN, sides apart", "tab:green"),
    "lstmChain": _create_chain_entry("LSTM, sides apart", "tab:pink"),
    "nnTree": ModelEntry(_TREES, "TreeNN", (*_PAPER_PARTS, "depth"), "tab:olive", "TreeNN", cost=0.4),
    "lstmTree": ModelEntry(_TREES, "TreeLSTM", (*_PAPER_PARTS, "depth"), "tab:cyan", "TreeLSTM"),
    "nnTreeInpOut": ModelEntry(_TREES, "TreeNN + data", _PAPER_PARTS, "tab:orange", "TreeNN + data", cost=0.4),
    "lstmTreeInpOut": ModelEntry(_TREES, "TreeLSTM + data", _PAPER_PARTS, "tab:blue", "TreeLSTM + data"),
    "nnTreeInpOutMSE": ModelEntry(_TREES, "TreeNN + data, MSE", _DECODER_PARTS, "goldenrod", cost=0.4),
    "lstmTreeInpOutMSE": ModelEntry(_TREES, "TreeLSTM + data, MSE", _DECODER_PARTS, "navy"),
    "smuTree": ModelEntry(_TREES, "Tree-SMU", ("depth",), "tab:purple", cost=2),
    "nnTreeSequel": ModelEntry(_SEQUEL, "Tree-NN (sequel)", (), "tab:olive", "Tree-NN", cost=0.4),
    "lstmTreeSequel": ModelEntry(_SEQUEL, "Tree-LSTM (sequel)", (), "tab:cyan", "Tree-LSTM"),
    "smuTreeSequel": ModelEntry(_SEQUEL, "Tree-SMU (sequel)", (), "tab:purple", "Tree-SMU", cost=2),
    "lstmTreeDistance": ModelEntry(_GATED_SUM, parts=()),
    "bestTree": ModelEntry(_GATED_SUM, "", _EXTENSION_PARTS, "darkgreen", preset="best"),
    "transformer": ModelEntry("nn_tree.models.modules.transformer", "Transformer", None, "tab:brown", cost=30),
    "treeTransformer": ModelEntry("nn_tree.models.modules.transformer", "Tree Transformer", None, "black", cost=30),
    "graphNetwork": ModelEntry("nn_tree.models.modules.graph_network", "Graph network", None, "magenta", cost=30),
    "valueTree": ModelEntry(
        "nn_tree.models.values.value_tree", "", (*_EXTENSION_PARTS, "evaluations"), "tab:red", cost=3, preset="best"
    ),
    "numericCheck": ModelEntry(
        "nn_tree.models.baselines.numeric_check",
        "",
        _EXTENSION_PARTS,
        "dimgray",
        cost=0.2,
        seeded=False,
        note="numericCheck evaluates both sides in NumPy, and learns nothing.",
    ),
}


def get_model_entry(name: str) -> ModelEntry:
    """Return the entry registered as `name`. Raise InputError if there is none."""
    if name not in MODELS:
        raise InputError(f"unknown model {name!r}: choose from {', '.join(MODELS)}")
    entry = value if isinstance(value := MODELS[name], ModelEntry) else ModelEntry(value)
    return entry if entry.label else replace(entry, label=name)


def get_model_class(name: str) -> Any:
    """Import and return the class registered as `name`, or for a PyTorch module its `ModuleModel`."""
    source: Any = get_model_entry(name).source
    if isinstance(source, str):
        try:
            source = resolve_name(source if ":" in source else f"{source}:{name}")
        except ImportError as error:
            reraise_missing_torch(error)
            raise
    return wrap_module_class(source) if is_module_class(source) else source


def find_model_name(array_names: Collection[str]) -> str | None:
    """Return the longest registry name that, followed by an underscore, is a prefix of all `array_names`, or None."""
    names = [name for name in MODELS if array_names and all(key.startswith(f"{name}_") for key in array_names)]
    return max(names, key=len, default=None)


def is_trainable(name: str) -> bool:
    """Return whether model `name` is a `TrainableModel`, which an engine trains by epochs, and not a `FittedModel`."""
    return issubclass(get_model_class(name), TrainableModel)


def get_authors_split(name: str) -> str:
    """Return the paper's test split for model `name`: the "+ data" rows have one, and the other rows another."""
    return (
        AUTHORS if get_model_class(name).reads_numbers and not get_model_entry(name).is_majority else AUTHORS_SYMBOLIC
    )
