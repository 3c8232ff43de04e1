"""One run from start to finish: validate the input, lock the run directory, fit the model, and test it once."""

import logging
import time
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from neural_algonometry.common.cli import IN_COMMAND, format_argument
from neural_algonometry.common.errors import InputError
from neural_algonometry.common.garbage_collection import pause_garbage_collection
from neural_algonometry.common.paths import PathLike
from neural_algonometry.common.validation import validate_arguments
from neural_algonometry.datasets.encoding import Encoder
from neural_algonometry.datasets.lowering import OutsideGrammar, lower_to_grammar
from neural_algonometry.expressions.functions import FunctionSet, current_functions

from ..engines.progress import TrainingInterrupt
from ..models.interface import Weights
from ..models.modules.module_input import LengthLimitedEncoder
from ..models.modules.module_model import ModuleModel
from ..models.params_file import save_weights
from ..models.plugins import wrap_model_errors
from ..models.registry import get_model_class, is_trainable
from ..runs.input_paths import serialize_settings
from ..runs.integrity import validate_run
from ..runs.run_directory import Record, RunFolder, write_json
from ..runs.shell import format_command
from .configs import NetworkConfig, OptimizerConfig, SynthesisConfig
from .dataset_loading import Dataset, load_dataset, require_encodable
from .dry_run import validate_network
from .run_config import (
    build_config,
    build_engine_record,
    record_engine_change,
    require_same_code,
    require_same_functions,
    require_same_settings,
    resolve_engine_name,
    restore_device,
    restore_settings,
)
from .run_inputs import (
    build_network_examples,
    describe_excluded_rows,
    load_initial_weights,
    sample_training_split,
    select_supported_examples,
)
from .run_results import evaluate_saved_weights, save_curves, summarize_epochs
from .settings import Settings, reject_unused_settings
from .trainer import Trainer

log = logging.getLogger("nn_tree")


@validate_arguments
def train_model(
    settings: Settings,
    out: PathLike | None = None,
    *,
    resume: bool = False,
    show_progress: bool = False,
    dataset: Dataset | None = None,
) -> RunFolder:
    """Train and test the model of `settings`, and return its run directory: `out`, or a new one under `runs/`.

    With `resume`, a run in `out` continues, and must have the same settings and data. It keeps its engine, unless
    `settings.engine` names another or that engine does not load.
    `dataset` is the result of `load_dataset` for `settings.data_config`, if the caller has it already.
    """
    start_time, functions = time.perf_counter(), current_functions()
    if not isinstance(settings, Settings):
        raise InputError(f"settings must come from Settings.of(preset, ...), and not be a {type(settings).__name__}")
    if out is not None and not resume:
        _require_no_run(RunFolder(out))
    resumed_run = RunFolder(out) if out is not None and RunFolder(out).is_started else None
    if resumed_run:
        require_same_code(resumed_run)
        require_same_functions(resumed_run, functions)
        settings = restore_settings(settings, resumed_run)
    reject_unused_settings(settings, resumed_run.config() if resumed_run else {})
    if resumed_run and resumed_run.is_finished:  # nothing is written, so the directory may be read-only
        data_hashes = load_dataset(settings.data_config, functions).sha256
        require_same_settings(resumed_run, build_config(settings, data_hashes, functions, resumed_run))
        validate_run(resumed_run)
        return resumed_run
    settings = restore_device(settings, resumed_run) if resumed_run else settings
    validate_network(settings.model, settings.engine)
    engine_name = resolve_engine_name(settings, resumed_run) if is_trainable(settings.model) else None
    with pause_garbage_collection():
        dataset = dataset or load_dataset(settings.data_config, functions)
        sampled_data = sample_training_split(dataset, settings.train_fraction, settings.seed)
        data = select_supported_examples(sampled_data, settings.model, settings.data_config)
        trainer = None
        if is_trainable(settings.model):
            configs = settings.network_config, settings.optimizer_config, settings.synthesis_config
            trainer = _create_trainer(*configs, data, functions, engine_name)
    run = RunFolder.create_unique(settings.model) if out is None else RunFolder(out)
    with run.acquire_lock():
        config = build_config(settings, data.sha256, functions, run)
        if resume and run.is_started:
            require_same_settings(run, config)
        else:
            _require_no_run(run)
            write_json(run.config_file, config | build_engine_record(trainer.engine.name if trainer else None))
        if run.is_finished:
            return run
        if trainer:
            record_engine_change(run, trainer.engine.name, trainer.epoch_count, settings)
        _log_split_sizes(settings.model, sampled_data, data)  # after all validation, so an error is the only output
        try:
            with wrap_model_errors(settings.model):
                write_json(run.vocabulary_file, data.vocab)
                if trainer:
                    checkpoint = trainer.fit(run, show_progress=show_progress)
                    summary = summarize_epochs(checkpoint.history, checkpoint.best_epoch, trainer.equation_count)
                    save_curves(run, serialize_settings(asdict(settings), run))
                else:
                    weights = _fit_model(settings.model, settings.seed, settings.fit_arguments, data, functions)
                    save_weights(run.weights_file, weights, data.vocab, functions=functions)
                    summary = summarize_epochs([], 0, len(data.train))
                run.write_results({**_test_model(run, data), **summary, "seconds": time.perf_counter() - start_time})
        except KeyboardInterrupt:
            raise TrainingInterrupt(f"Stopped. {_format_resume_hint(run)}") from None
        except OSError as error:
            message = f"{error.strerror}. The last good checkpoint is kept. {_format_resume_hint(run)}"
            raise OSError(error.errno, message, error.filename) from error
    return run


def _require_no_run(run: RunFolder) -> None:
    if run.list_files():
        hint = f"add {format_argument('resume', True)} to continue it, or choose another {format_argument('out')}"
        raise InputError(f"{run.path}: already holds a run: {hint}")


def _format_resume_hint(run: RunFolder) -> str:
    if not IN_COMMAND.get():
        return f"To resume: train_model(settings, {str(run.path)!r}, resume=True)"
    return f"To resume: {format_command('nn_tree.train', '--resume', '--out', str(run.path))}"


def _log_split_sizes(model_name: str, unfiltered_data: Dataset, data: Dataset) -> None:
    for note in describe_excluded_rows(data):
        log.warning("%s.", note)
    if excluded_count := sum(unfiltered_data.split_sizes) - sum(data.split_sizes):
        log.info("%s is a symbolic model, so %s numeric equations are left out.", model_name, f"{excluded_count:,}")
    log.info("Equations: %s to train on, %s for development, %s to test on.", *(f"{n:,}" for n in data.split_sizes))


def _create_trainer(
    network_config: NetworkConfig,
    optimizer_config: OptimizerConfig,
    synthesis_config: SynthesisConfig,
    data: Dataset,
    functions: FunctionSet,
    engine_name: str | None,
) -> Trainer:
    """Return a trainer on `data`. Raise InputError, with its file and line, for an equation that cannot be encoded."""
    model_class = get_model_class(network_config.model)
    encoder_class = LengthLimitedEncoder if issubclass(model_class, ModuleModel) else Encoder
    encode, training_examples = encoder_class(data.vocab, functions), [*data.train, *data.dev]
    # The engine encodes the training examples anyway, so they are checked first only if slow synthesis precedes that.
    checked_examples = [*training_examples, *data.test] if synthesis_config.is_enabled else data.test
    require_encodable(checked_examples, encode, data.files, functions)
    try:
        train, dev = build_network_examples(network_config.model, synthesis_config, data, functions)
        weights = load_initial_weights(network_config, data, functions) if network_config.init else None
        network = model_class.from_config(
            {"num_hidden": network_config.num_hidden}, dropout=network_config.dropout, functions=functions
        )
        return Trainer(
            network, optimizer_config, data.vocab, train, dev, engine_name=engine_name, initial_weights=weights
        )
    except OutsideGrammar:
        require_encodable(training_examples, encode, data.files, functions)
        raise


def _fit_model(
    model_name: str, seed: int, fit_arguments: Mapping[str, Any], data: Dataset, functions: FunctionSet
) -> Weights:
    """Fit the model `model_name`, which is not a network, to `data`, and return its weights."""
    try:
        weights: Weights = get_model_class(model_name).fit(data.train, data.dev, seed, **fit_arguments).weights
    except OutsideGrammar:
        require_encodable(data.train, lower_to_grammar, data.files, functions)
        raise
    if not weights or not all(name.startswith(f"{model_name}_") for name in weights):
        raise InputError(f"{model_name} must have weights, each with a name that begins {model_name}_")
    return weights


def _test_model(run: RunFolder, data: Dataset) -> Record:
    train, dev = ([example.equation for example in split] for split in (data.train, data.dev))
    with pause_garbage_collection():
        return evaluate_saved_weights(run, train, dev, data.test)
