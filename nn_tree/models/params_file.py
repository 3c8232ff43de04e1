"""Reading and writing of `.params` files: arrays in MXNet's format, followed by a trailer that MXNet ignores.

The trailer has up to three JSON sections (model config, functions, vocabulary), and then a SHA-256 checksum.
"""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neural_algonometry.common.atomic_writes import write_bytes
from neural_algonometry.common.errors import InputError
from neural_algonometry.common.paths import PathLike
from neural_algonometry.common.validation import validate_arguments
from neural_algonometry.datasets.vocabulary import Vocabulary, paper_vocabulary
from neural_algonometry.expressions.functions import PAPER_FUNCTIONS, FunctionSet, current_functions

from .interface import FittedModel, Weights
from .modules.module_model import ModuleModel
from .mxnet_format import DTYPE_CODES, MAGIC, pack_arrays, unpack_arrays
from .registry import find_model_name, get_model_class

RUN_WEIGHTS_FILE_NAME, RUN_VOCABULARY_FILE_NAME = "best.params", "vocabulary.json"

_CONFIG_MARKER = b"\nnn_tree config:"
_FUNCTIONS_MARKER = b"\nnn_tree functions:"  # omitted for PAPER_FUNCTIONS
_VOCABULARY_MARKER = b"\nnn_tree vocabulary:"
_CHECKSUM_MARKER = b"\nsha256:"
_CHECKSUM_LENGTH = len(_CHECKSUM_MARKER) + hashlib.sha256().digest_size
_MAX_FILE_BYTES = 2**30


class LoadedWeights(dict[str, NDArray[Any]]):
    """Arrays by name with the metadata of their file, which `save_weights` writes again."""

    vocab: Vocabulary | None = None
    config: Mapping[str, Any] | None = None
    functions: FunctionSet = PAPER_FUNCTIONS

    def __repr__(self) -> str:
        return f"<Weights: {len(self):,} arrays, {sum(array.size for array in self.values()):,} parameters>"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """Override IPython's formatter for `dict`, which prints every array."""
        printer.text(repr(self))


class ParamsFile(NamedTuple):
    """The content of a `.params` file."""

    path: Path
    weights: LoadedWeights
    vocab: Vocabulary | None  # None if the file has no vocabulary section, as in the authors' checkpoint

    def resolve_vocabulary(self) -> Vocabulary:
        """Return the vocabulary of the file, else that of its run directory, else the authors'.

        Raise InputError if the last is needed and its length differs from the width of the terminal embedding.
        """
        if self.vocab:
            return self.vocab
        vocabulary_path = self.path.with_name(RUN_VOCABULARY_FILE_NAME)
        if self.path.name == RUN_WEIGHTS_FILE_NAME and vocabulary_path.exists():
            return read_vocabulary(vocabulary_path)
        vocab = paper_vocabulary()
        for name, array in self.weights.items():
            if name.endswith("_Const_i2h_weight") and array.ndim == 2 and array.shape[1] != len(vocab):
                raise InputError(
                    f"{self.path}: the file holds no vocabulary, and its {array.shape[1]} terminals are not the "
                    f"authors' {len(vocab)}: save it again by save_weights(path, load_weights(path), vocab)"
                )
        return vocab


def get_stored_functions(weights: Weights, functions: FunctionSet | None = None) -> FunctionSet:
    """Return the functions stored with `weights`; if they were not loaded from a file, `functions` or the default."""
    return weights.functions if isinstance(weights, LoadedWeights) else functions or current_functions()


@validate_arguments
def save_weights(
    path: PathLike,
    weights: Weights,
    vocab: Vocabulary | None = None,
    *,
    config: Mapping[str, Any] | None = None,
    functions: FunctionSet | None = None,
) -> None:
    """Write `weights` to `path` atomically, with `vocab`, the model's JSON `config` and the names of `functions`.

    For weights that were loaded from a file, these three default to the values in that file.
    Arrays are stored as float32, except that those of a registered `FittedModel` or module keep their dtypes.
    """
    if isinstance(weights, LoadedWeights):
        vocab, config = vocab or weights.vocab, weights.config if config is None else config
    functions = functions or get_stored_functions(weights)
    sections = {
        _CONFIG_MARKER: config,
        _FUNCTIONS_MARKER: None if functions == PAPER_FUNCTIONS else functions.to_arities(),
        _VOCABULARY_MARKER: vocab or None,
    }
    content = pack_arrays({f"arg:{name}": array for name, array in _convert_to_stored_dtypes(weights).items()})
    content += b"".join(
        marker + json.dumps(dict(section)).encode() for marker, section in sections.items() if section is not None
    )
    write_bytes(path, content + _compute_checksum(content))


@validate_arguments
def load_weights(path: PathLike, *, needs_checksum: bool = False) -> Weights:
    """Return the arrays of the `.params` file at `path` by name. See `read_params`."""
    return read_params(path, needs_checksum=needs_checksum).weights


def read_params(path: PathLike, *, needs_checksum: bool = False) -> ParamsFile:
    """Read the `.params` file at `path`, and raise InputError if it is malformed.

    A file written by MXNet has no checksum, which is an error if `needs_checksum`, and is converted to float32.
    """
    content = _read_content(path)
    # The marker is searched for in a wider range than it occupies, so that a file truncated within the digest fails.
    has_checksum = needs_checksum or _VOCABULARY_MARKER in content
    has_checksum = has_checksum or _CHECKSUM_MARKER in content[-2 * _CHECKSUM_LENGTH :]
    if has_checksum and content[-_CHECKSUM_LENGTH:] != _compute_checksum(content[:-_CHECKSUM_LENGTH]):
        raise InputError(f"{path}: the file is truncated or damaged: its checksum does not match")
    try:
        arrays = unpack_arrays(content)
        config, codes = _parse_section(content, _CONFIG_MARKER), _parse_section(content, _VOCABULARY_MARKER)
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error
    weights = LoadedWeights()
    for name, array in arrays.items():
        with np.errstate(all="ignore"):  # an overflow is reported below
            array = array.copy() if has_checksum else array.astype(np.float32)
        if array.dtype == np.float32 and not np.isfinite(array).all():
            raise InputError(f"{path}: some weights are NaN or infinite, in the array {name!r:.80}")
        weights[name.removeprefix("arg:")] = array
    if not isinstance(config, dict | None):
        raise InputError(f"{path}: the model config must be a JSON object, not {config!r:.60}")
    weights.config, weights.functions = config, _parse_functions(content, path)
    weights.vocab = None if codes is None else _validate_vocabulary(codes, path)
    return ParamsFile(Path(path), weights, weights.vocab)


def read_vocabulary(path: Path) -> dict[str, int]:
    """Return the terminal codes in the JSON file at `path`."""
    try:
        codes = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read: {getattr(error, 'strerror', error)}") from error
    return _validate_vocabulary(codes, path)


def _validate_vocabulary(codes: object, path: PathLike) -> dict[str, int]:
    if not isinstance(codes, dict) or not codes or list(codes.values()) != list(range(len(codes))):
        raise InputError(f"{path}: expected terminals, numbered in order from 0")
    return codes


def _convert_to_stored_dtypes(weights: Weights) -> dict[str, NDArray[Any]]:
    arrays = {name: np.asarray(array) for name, array in weights.items()}
    if all(array.dtype == np.float32 for array in arrays.values()):
        return arrays
    model_name = find_model_name(arrays)
    if model_name is None:
        keeps_dtypes = isinstance(weights, LoadedWeights)  # of a user-defined model that is not registered
    else:
        keeps_dtypes = issubclass(get_model_class(model_name), FittedModel | ModuleModel)
    if not keeps_dtypes:
        return {name: array.astype(np.float32) for name, array in arrays.items()}
    return {name: array if array.dtype in DTYPE_CODES else array.astype(np.float64) for name, array in arrays.items()}


def _compute_checksum(content: bytes) -> bytes:
    return _CHECKSUM_MARKER + hashlib.sha256(content).digest()


def _read_content(path: PathLike) -> bytes:
    """Return the bytes of `path`, after checking its magic number and its size."""
    try:
        with Path(path).open("rb") as file:
            if file.read(len(MAGIC)) != MAGIC:
                raise InputError(f"{path}: {'not an MXNet .params file' if file.tell() else 'the file is empty'}")
        if (byte_count := Path(path).stat().st_size) > _MAX_FILE_BYTES:
            raise InputError(f"{path}: the file has {byte_count:,} bytes, which is over the limit of 1 GiB")
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def _parse_section(content: bytes, marker: bytes) -> Any:
    """Return the JSON value between `marker` and the next newline, or None if `content` has no such section."""
    start = content.rfind(marker)
    return None if start < 0 else json.loads(content[start + len(marker) :].partition(b"\n")[0])


def _parse_functions(content: bytes, path: PathLike) -> FunctionSet:
    try:
        arities = _parse_section(content, _FUNCTIONS_MARKER)
        return PAPER_FUNCTIONS if arities is None else FunctionSet.from_arities(dict(arities))
    except (ValueError, TypeError, InputError) as error:
        raise InputError(f"{path}: its list of functions is damaged: {error}") from error
