"""Log the settings and metrics of a run in one row of a Google spreadsheet, with concurrent writers and retries."""

import hashlib
import json
import math
import random
import re
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from http import HTTPStatus
from typing import Any, cast

import gspread
from google.auth.exceptions import RefreshError, TransportError
from requests import RequestException

from ..common.errors import InputError, UserFacingError
from ..common.paths import PathLike
from ..common.validation import validate_arguments
from ..datasets.learning_curves import Curves, to_json_value, to_named_curves, to_settings_dict

_Request = dict[str, Any]
_RequestBuilder = Callable[[Any, Any], list[_Request]]  # takes the tab's properties and its rows

_KEY_COLUMN = "run_id"
_CONNECTION_FIELDS = ("sheet", "credentials")
_MAX_EXACT_INTEGER = 2**53  # a cell stores a float64
_TAB_TITLE = "runs"
_REVISION_PREFIX = "neural_algonometry_revision"  # of a named range whose id changes with every write
_SCOPES = ["https://www.googleapis.com/auth/spreadsheets"]
_ADDRESS = re.compile(r"(?:(?:https?://)?docs\.google\.com/spreadsheets/(?:u/\d+/)?d/)?([\w-]+)", re.ASCII)
_TIMEOUT_SECONDS = 20
_RETRY_DELAYS = (1, 2, 4, 8, 16, 32)  # seconds; Google's quota refills each minute
_MAX_CONNECTION_RETRIES = 2
_MAX_CONFLICTS = 100  # each conflict means that another writer has succeeded


class SheetUnavailable(UserFacingError):
    """The Sheets API is unreachable, or still fails after the retries."""


class Sheet:
    """A client for the "runs" tab of the spreadsheet at `address`, a URL or key.

    `credentials` is the path of a service account's key file.
    """

    def __init__(self, address: str, credentials: PathLike) -> None:
        match = _ADDRESS.match(address.strip())
        if not match or (match.start(1) == 0 and match[1] != address.strip()):
            raise InputError(f"{address!r} is not the URL or the key of a Google spreadsheet")
        self.key, self._credentials = match[1], credentials
        try:
            self._client = gspread.service_account(str(credentials), scopes=_SCOPES).http_client
        except OSError as error:
            raise InputError(f"{credentials}: {error.strerror}") from error
        except (ValueError, TypeError, AttributeError) as error:
            raise InputError(f"{credentials}: not the JSON key file of a Google service account") from error
        self._client.set_timeout(_TIMEOUT_SECONDS)
        self._has_exhausted_retries = False

    @property
    def url(self) -> str:
        return f"https://docs.google.com/spreadsheets/d/{self.key}"

    def check_access(self) -> None:
        """Raise an error unless the account can edit the spreadsheet. The API reveals that only on a write."""
        self._write_with_retries(lambda tab, rows: [])

    def write_row(self, key: str, values: Mapping[str, Any]) -> None:
        """Write `values`, by column name, in the row whose run_id is `key`."""
        self._write_with_retries(lambda tab, rows: _build_row_requests(tab, rows, key, values))

    def _write_with_retries(self, build_requests: _RequestBuilder) -> None:
        # After the retries have run out once, do not retry: a sweep must not wait a minute for each of its runs.
        delays = () if self._has_exhausted_retries else _RETRY_DELAYS
        for attempt, delay in enumerate((*delays, None)):
            try:
                self._write_atomically(build_requests)
                self._has_exhausted_retries = False
                return
            except RefreshError as error:
                if not error.retryable:
                    raise InputError(f"{self._credentials}: Google rejected this key: {error.args[0]}") from error
                message = f"Google could not check the key: {error.args[0]}"
            except gspread.exceptions.APIError as error:
                message = self._describe_transient_error(error)
            except (RequestException, TransportError) as error:
                message = f"Google cannot be reached ({type(error).__name__})"
                delay = delay if attempt < _MAX_CONNECTION_RETRIES else None
            if delay is None:
                break
            time.sleep(delay + random.Random().random())  # jitter, so that parallel runs do not retry together
        self._has_exhausted_retries = True
        raise SheetUnavailable(f"{self.url}: {message}")

    def _describe_transient_error(self, error: gspread.exceptions.APIError) -> str:
        """Return the message for `error` if it is transient. Otherwise raise an InputError."""
        status = error.response.status_code
        message = f"Google returned {status}: {str(error.error.get('message'))[:300]}"
        if status in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.REQUEST_TIMEOUT) or status >= 500:
            return message
        if status == HTTPStatus.NOT_FOUND:
            raise InputError(f"{self.url}: there is no such spreadsheet") from error
        if status == HTTPStatus.FORBIDDEN:
            account = cast(Any, self._client.auth).service_account_email
            raise InputError(f"{self.url}: share it with {account} as an editor ({message})") from error
        raise InputError(f"{self.url}: {message}") from error

    def _write_atomically(self, build_requests: _RequestBuilder) -> None:
        """Read the tab and apply the result of `build_requests`, with optimistic concurrency control.

        The API has no locks, but it applies a batch atomically. Each batch deletes the revision that was read
        before it, and so is rejected if another writer has already deleted that.
        """
        tab, revision = self._read_state()
        for _ in range(_MAX_CONFLICTS):
            try:
                self._client.batch_update(self.key, {"requests": self._build_batch(tab, revision, build_requests)})
                return
            except gspread.exceptions.APIError as error:
                if error.response.status_code != HTTPStatus.BAD_REQUEST:
                    raise
                previous_state, (tab, revision) = (tab, revision), self._read_state()
                if (tab, revision) == previous_state:
                    raise
        raise SheetUnavailable(f"{self.url}: the write conflicted with other writers {_MAX_CONFLICTS} times")

    def _read_state(self) -> tuple[dict[str, Any] | None, dict[str, Any] | None]:
        """Return the tab's properties and its revision. Either may be None before the first write."""
        metadata: Any = self._client.fetch_sheet_metadata(self.key)
        tabs = (
            sheet["properties"] for sheet in metadata["sheets"] if sheet["properties"]["title"].lower() == _TAB_TITLE
        )
        if (tab := next(tabs, None)) is None:
            return None, None
        revisions = (
            named_range
            for named_range in metadata.get("namedRanges", ())
            # The API omits a sheetId of 0.
            if named_range["name"].startswith(_REVISION_PREFIX)
            and named_range.get("range", {}).get("sheetId", 0) == tab["sheetId"]
        )
        return tab, next(revisions, None)

    def _build_batch(
        self, tab: dict[str, Any] | None, revision: dict[str, Any] | None, build_requests: _RequestBuilder
    ) -> list[_Request]:
        """Return the requests that replace `revision`, create `tab` if it is None, and write the cells."""
        batch: list[_Request] = [{"deleteNamedRange": {"namedRangeId": revision["namedRangeId"]}}] if revision else []
        if tab is None:
            grid = {"rowCount": 100, "columnCount": 26, "frozenRowCount": 1}
            tab, rows = (
                {"sheetId": random.Random().randrange(1, 2**31), "title": _TAB_TITLE, "gridProperties": grid},
                [],
            )
            batch.append({"addSheet": {"properties": tab}})
        else:
            # Read formulas, so that a user's cell with an empty result still counts as occupied.
            tab_range = gspread.utils.absolute_range_name(tab["title"])
            rows = self._client.values_get(self.key, tab_range, {"valueRenderOption": "FORMULA"}).get("values", [])
        # The named range of a deleted tab is not listed but still reserves its name, so the name has the sheetId.
        name = revision["name"] if revision else f"{_REVISION_PREFIX}_{tab['sheetId']}"
        new_revision = {"namedRangeId": uuid.uuid4().hex, "name": name, "range": {"sheetId": tab["sheetId"]}}
        return [*batch, {"addNamedRange": {"namedRange": new_revision}}, *build_requests(tab, rows)]


def _build_row_requests(
    tab: Mapping[str, Any], rows: Sequence[Sequence[Any]], key: str, values: Mapping[str, Any]
) -> list[_Request]:
    """Return the requests that write `values`, by column name, in the row that has `key`. No other cell changes.

    `tab` is the worksheet's properties and `rows` its content. A new row or column is added after all occupied ones.
    """
    header = list(rows[0]) if rows else []
    header += [""] * (max(map(len, rows), default=0) - len(header))
    values = {_KEY_COLUMN: key, **values}
    cells = {}
    for name in values:
        if name not in header:
            cells[0, len(header)] = name
            header.append(name)
    key_column = header.index(_KEY_COLUMN)
    matching_rows = (index for index, row in enumerate(rows) if index and key in row[key_column : key_column + 1])
    row = next(matching_rows, max(len(rows), 1))
    cells.update({(row, header.index(name)): value for name, value in values.items()})

    grid, sheet_id = tab["gridProperties"], tab["sheetId"]
    missing_counts = {"ROWS": row + 1 - grid["rowCount"], "COLUMNS": len(header) - grid["columnCount"]}
    resize_requests = [
        {"appendDimension": {"sheetId": sheet_id, "dimension": dimension, "length": length}}
        for dimension, length in missing_counts.items()
        if length > 0
    ]
    return resize_requests + [_build_cell_request(sheet_id, *position, value) for position, value in cells.items()]


def _build_cell_request(sheet_id: int, row: int, column: int, value: Any) -> _Request:
    return {
        "updateCells": {
            "start": {"sheetId": sheet_id, "rowIndex": row, "columnIndex": column},
            "rows": [{"values": [{} if value is None else {"userEnteredValue": _to_cell_value(value)}]}],
            "fields": "userEnteredValue",
        }
    }


def _to_cell_value(value: Any) -> dict[str, Any]:
    """Return `value` as an ExtendedValue. The API does not parse typed values, so text such as `=1+1` stays text."""
    value = json.loads(json.dumps(value, default=to_json_value))
    if isinstance(value, bool):
        return {"boolValue": value}
    is_exact = isinstance(value, int) and abs(value) <= _MAX_EXACT_INTEGER
    if is_exact or (isinstance(value, float) and math.isfinite(value)):
        return {"numberValue": value}
    return {"stringValue": value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}


@validate_arguments
def dumpParams(args: Any, *, sheet: Sheet | None = None) -> None:
    """Write the settings `args` in the run's row, which is added if it does not exist.

    `args` is a mapping, a dataclass or an argparse namespace. Its `sheet` and `credentials` select the spreadsheet,
    unless an open `sheet` is passed. Its `run_id` is the row's key; without one, equal settings share a row.
    """
    key, settings = _identify_run(args)
    (sheet or _open_sheet(args)).write_row(key, settings)


@validate_arguments
def updateWorksheet(
    args: Any,
    tMetrics: Curves,
    vMetrics: Curves,
    *,
    figures: Mapping[str, Any] | None = None,
    sheet: Sheet | None = None,
) -> None:
    """Write the last value of each curve in `tMetrics` and `vMetrics`, and the metrics `figures`, in the run's row."""
    final_values = {
        f"{split}_{name}": curve[-1]
        for split, metrics in (("train", tMetrics), ("validation", vMetrics))
        for name, curve in to_named_curves(metrics).items()
        if len(curve)
    }
    (sheet or _open_sheet(args)).write_row(_identify_run(args)[0], {**(figures or {}), **final_values})


def compute_fingerprint(content: Any) -> str:
    """Return a 12-digit hash of the JSON of `content`, independent of key order."""
    return hashlib.sha256(json.dumps(content, sort_keys=True, default=to_json_value).encode()).hexdigest()[:12]


def _identify_run(args: Any) -> tuple[str, dict[str, Any]]:
    """Return the row key for `args`, and the settings to write in that row."""
    settings = {name: value for name, value in to_settings_dict(args).items() if name not in _CONNECTION_FIELDS}
    run_id = settings.pop(_KEY_COLUMN, None)
    return compute_fingerprint(settings) if run_id in (None, "") else str(run_id), settings


def _open_sheet(args: Any) -> Sheet:
    address, credentials = map(to_settings_dict(args).get, _CONNECTION_FIELDS)
    if not (address and credentials):
        raise InputError(
            "args needs `sheet`, a spreadsheet's URL or key, and `credentials`, a service account's key file"
        )
    return Sheet(address, credentials)
