import itertools
import json
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import requests

from neural_algonometry import InputError, dumpParams, updateWorksheet
from neural_algonometry.frontend.worksheet import Sheet, SheetUnavailable
from tests.fake_google import ACCOUNT, KEY, URL, patch_google


@pytest.fixture
def fake(tmp_path, monkeypatch):
    with patch_google(tmp_path, monkeypatch) as google:
        yield google


@pytest.fixture
def sheet(fake):
    return Sheet(URL, fake.credentials)


def test_settings_and_final_metrics_share_one_row(fake):
    args = Namespace(sheet=URL, credentials=fake.credentials, lr=0.01, depths=[1, 2], data=Path("a.json"), init=None)
    dumpParams(args)
    updateWorksheet(args, [[0.5, 0.6], [0.4, 0.7], [0.3, 0.8]], {"accuracy": [0.5], "mse": []})
    updateWorksheet(args, {}, {"accuracy": [0.5, 0.9]})
    (record,) = fake.records()
    assert record.pop("run_id")
    assert record == {
        "lr": 0.01,
        "depths": "[1, 2]",
        "data": "a.json",
        "train_accuracy": 0.6,
        "train_precision": 0.7,
        "train_recall": 0.8,
        "validation_accuracy": 0.9,
    }
    assert not fake.spreadsheet.find_tab("Sheet1").cells


def test_other_settings_or_another_id_make_another_row(fake, sheet):
    for args in ({"lr": 1}, {"lr": 2}, {"lr": 1}, {"lr": 1, "run_id": 7}, {"lr": 3, "run_id": 7}):
        dumpParams(args, sheet=sheet)
    assert [record["lr"] for record in fake.records()] == [1, 2, 3]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@x", "1/2", "007", "1e5", "TRUE", "'quoted", "π"])
def test_text_stays_text(fake, sheet, text):
    for _ in range(2):
        dumpParams({"run_id": text, text: text}, sheet=sheet)
    assert list(fake.tab.cells.values()).count({"stringValue": text}) == 3
    assert fake.tab.rows() == [["run_id", text], [text, text]]


def test_nan_and_numpy_values_are_written(fake, sheet):
    args = {"run_id": "r", "a": np.int64(3), "b": np.bool_(True), "c": np.arange(2), "d": 2**63 + 1}
    dumpParams(args, sheet=sheet)
    updateWorksheet(args, {"x": np.float32([1, 0.5]), "y": [np.float32("nan")]}, {"z": [-np.inf]}, sheet=sheet)
    assert fake.tab.rows()[1] == ["r", 3, True, "[0, 1]", str(2**63 + 1), 0.5, "NaN", "-Infinity"]
    assert fake.tab.cells[1, 2] == {"boolValue": True}


def test_a_full_grid_grows(fake, sheet):
    grid = {"rowCount": 1, "columnCount": 1}
    fake.spreadsheet.addSheet({"properties": {"sheetId": 5, "title": "Runs", "gridProperties": grid}})
    expected = [{"run_id": key, **{f"{key}{n}": n for n in range(20)}} for key in "ab"]
    for args in expected:
        dumpParams(args, sheet=sheet)
    assert fake.records() == expected


def test_existing_cells_and_their_order_are_preserved(fake, sheet):
    sheet.check_access()
    user_rows = [["notes", "lr", "run_id"], ["good", 1, "b", "no header"], [], ["", 2, "a"], ["a total"]]
    cells = ((r, c, value) for r, row in enumerate(user_rows) for c, value in enumerate(row) if value != "")
    fake.tab.cells = {(r, c): {"stringValue": value} for r, c, value in cells}
    sheet.write_row("a", {"lr": 5, "wd": 6})
    sheet.write_row("c", {"lr": 7})
    assert fake.tab.rows() == [
        ["notes", "lr", "run_id", "", "wd"],
        *user_rows[1:3],
        ["", 5, "a", "", 6],
        user_rows[4],
        ["", 7, "c"],
    ]


@pytest.mark.parametrize("is_first_write", [True, False])
@pytest.mark.parametrize("other_key", ["a", "b"])
def test_a_writer_rereads_after_a_conflict(fake, sheet, is_first_write, other_key):
    if not is_first_write:
        sheet.check_access()
    fake.before_write = lambda: Sheet(KEY, fake.credentials).write_row(other_key, {"theirs": 1})
    sheet.write_row("a", {"ours": 2})
    together, apart = (
        [{"run_id": "a", "theirs": 1, "ours": 2}],
        [{"run_id": "b", "theirs": 1}, {"run_id": "a", "ours": 2}],
    )
    assert fake.records() == (together if other_key == "a" else apart)


@pytest.mark.parametrize("mid_write", [False, True])
def test_a_deleted_tab_is_recreated(fake, sheet, mid_write):
    def delete_tab():
        fake.spreadsheet.deleteSheet(fake.tab.properties)

    for key in "abc":
        sheet.write_row(key, {"lr": 1})
        assert fake.records() == [{"run_id": key, "lr": 1}]
        fake.before_write = delete_tab if mid_write else delete_tab()


def test_a_revision_name_of_release_1_is_reused_until_its_tab_is_deleted(fake, sheet):
    fake.spreadsheet.addSheet({"properties": {"sheetId": 5, "title": "runs"}})
    named = {"namedRangeId": "old", "name": "neural_algonometry_revision", "range": {"sheetId": 5}}
    fake.spreadsheet.addNamedRange({"namedRange": named})
    sheet.write_row("a", {})
    assert [each["name"] for each in fake.spreadsheet.named_ranges.values()] == [named["name"]]
    fake.spreadsheet.deleteSheet({"sheetId": 5})
    sheet.write_row("b", {})
    assert fake.records() == [{"run_id": "b"}]


def test_parallel_runs_each_get_their_row_and_columns(fake):
    expected = [{"run_id": f"run {n}", f"own {n}": n, "shared": n} for n in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda args: dumpParams({**args, "sheet": KEY, "credentials": fake.credentials}), expected))
    assert sorted(fake.records(), key=lambda record: record["run_id"]) == expected


@pytest.mark.parametrize("failure", [429, 500, 503, requests.ConnectionError(), requests.Timeout()])
@pytest.mark.parametrize("success_count", [0, 1])
def test_two_failures_and_then_success_is_retried(fake, sheet, failure, success_count):
    fake.failures = iter([None] * success_count + [failure] * 2)
    sheet.write_row("a", {"lr": 1})
    assert fake.records() == [{"run_id": "a", "lr": 1}]
    assert len(fake.waits) == 2
    assert all(fake.timeouts)


def test_a_write_whose_response_is_lost_is_not_duplicated(fake, sheet):
    fake.lost_replies = 1
    sheet.write_row("a", {"lr": 1})
    assert fake.waits
    assert fake.records() == [{"run_id": "a", "lr": 1}]


def test_persistent_429_exhausts_the_retries_once_until_the_service_recovers(fake, sheet):
    fake.failures = itertools.repeat(429)
    for _ in range(5):
        with pytest.raises(SheetUnavailable, match="429"):
            sheet.write_row("a", {})
    assert 60 < sum(fake.waits) < 70
    fake.failures = iter([None, None, 429])
    sheet.write_row("a", {})
    sheet.write_row("b", {})
    assert len(fake.records()) == 2


def test_a_connection_error_is_reported_after_few_retries(fake, sheet):
    fake.failures = itertools.repeat(requests.ConnectionError())
    with pytest.raises(SheetUnavailable, match="cannot be reached"):
        sheet.check_access()
    assert sum(fake.waits) <= 5


def test_a_rejected_request_is_not_retried(fake, sheet):
    with pytest.raises(InputError, match="400"):
        sheet.write_row("a", {"long": "x" * 50_001})
    assert not fake.waits


@pytest.mark.parametrize("role", ["viewer", None])
def test_missing_edit_permission_names_the_account_to_share_with(fake, sheet, role):
    fake.role = role
    with pytest.raises(InputError, match=f"share it with {ACCOUNT}"):
        sheet.check_access()


def test_a_revoked_key_is_reported(fake, sheet):
    fake.knows_key = False
    with pytest.raises(InputError, match=r"account\.json: Google rejected this key: invalid_grant"):
        sheet.check_access()


@pytest.mark.parametrize("change", ["", "{", "[]", "{}", '{"installed": {}}', {"private_key": "x"}, {"private_key": 1}])
def test_an_invalid_key_file_is_reported(fake, change):
    account = json.loads(fake.credentials.read_text())
    fake.credentials.write_text(change if isinstance(change, str) else json.dumps(account | change))
    with pytest.raises(InputError, match=r"account\.json: not the JSON key file"):
        Sheet(KEY, fake.credentials)


@pytest.mark.parametrize("address", [KEY, f" {KEY}\n", URL, f"docs.google.com/spreadsheets/u/1/d/{KEY}?usp=sharing"])
def test_a_spreadsheet_is_named_by_key_or_by_url(fake, address):
    assert Sheet(address, fake.credentials).key == KEY


@pytest.mark.parametrize(
    ("address", "message"),
    [("My results", "not the URL or the key"), ("https://example.invalid/x", "not the URL"), ("x1", "no such spread")],
)
def test_an_invalid_address_is_reported(fake, address, message):
    with pytest.raises(InputError, match=message):
        Sheet(address, fake.credentials).check_access()


def test_args_must_have_sheet_and_credentials():
    with pytest.raises(InputError, match="args needs `sheet`"):
        dumpParams({"lr": 1})
