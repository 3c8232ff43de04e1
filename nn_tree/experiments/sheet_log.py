"""The upload of finished runs to a spreadsheet."""

import logging
from pathlib import Path

from neural_algonometry.common.paths import PathLike
from neural_algonometry.frontend.worksheet import Sheet, compute_fingerprint, dumpParams, updateWorksheet

from ..runs.input_paths import PATH_SETTINGS
from ..runs.run_directory import RunFolder
from ..runs.shell import format_command

log = logging.getLogger("nn_tree")
_RUN_METRICS = ("best_epoch", "train_equations_per_second", "seconds")


class RunLog:
    """The spreadsheet at `address`. The constructor raises unless the account in `credentials` can edit it."""

    def __init__(self, address: str, credentials: PathLike) -> None:
        self.sheet, self._credentials = Sheet(address, credentials), credentials
        self.sheet.check_access()

    def upload(self, run: RunFolder) -> None:
        """Write the row of `run`. Its key is a digest of the run's content, so a moved or copied run keeps its row."""
        config, results = run.config(), run.results()
        args = {"run_id": compute_fingerprint([config, results]), "run": str(run.path), **config["settings"]}
        args["engine"] = run.engine()  # the setting is only the requested engine
        args |= {name: _redact_path(args[name]) for name in ("run", *PATH_SETTINGS) if args.get(name)}
        metrics = {f"test_{name}": value for name, value in results["test"].items() if not isinstance(value, dict)}
        metrics.update({name: results.get(name) for name in _RUN_METRICS})
        curves = run.curves("train"), run.curves("dev")
        dumpParams(args, sheet=self.sheet)
        updateWorksheet(args, *curves, figures=metrics, sheet=self.sheet)

    def try_upload(self, run: RunFolder) -> None:
        """Upload `run`. On any failure, log a warning with the command that retries."""
        try:
            self.upload(run)
        except Exception as error:  # a failed upload must not abort the remaining runs
            flags = [f"--sheet={self.sheet.key}", f"--credentials={self._credentials}", str(run.path.absolute())]
            message = " ".join(str(error).splitlines())
            log.warning(
                "The run is saved, but not logged: %s. To log it: %s", message, format_command("nn_tree.upload", *flags)
            )


def _redact_path(path: str) -> str:
    """Return an absolute `path` relative to the working directory, or else its last component: the sheet is shared."""
    parsed_path, working_directory = Path(path), Path.cwd()
    if not parsed_path.is_absolute():
        return path
    return (
        str(parsed_path.relative_to(working_directory))
        if working_directory in parsed_path.parents and working_directory != working_directory.parent
        else parsed_path.name
    )
