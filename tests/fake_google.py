"""Google's token endpoint and Sheets API v4, as far as we use them, answering inside this process."""

import copy
import json
import re
import socket
import threading
import time
from contextlib import contextmanager
from functools import cache
from urllib.parse import unquote, urlsplit

import pytest
import requests
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

KEY = "1AbC-d_EfG"
URL = f"https://docs.google.com/spreadsheets/d/{KEY}/edit#gid=0"
ACCOUNT = "logger@example.invalid"
_TOKEN_URL = "https://token.invalid/token"
_VALUE_TYPES = {"stringValue": (str,), "numberValue": (int, float), "boolValue": (bool,), "formulaValue": (str,)}


class ApiError(Exception):
    def __init__(self, status, message):
        self.status, self.message = status, message


class Tab:
    def __init__(self, properties):
        self.properties = properties
        self.cells = {}  # by row and column, as in {"numberValue": 1}

    def rows(self):
        """As Google lists them: without the empty cells that end a row, or the empty rows that end the tab."""
        rows = [[] for _ in range(max((row + 1 for row, _ in self.cells), default=0))]
        for (row, column), cell in sorted(self.cells.items()):
            rows[row] += [""] * (column - len(rows[row])) + list(cell.values())
        return rows


class Spreadsheet:
    """Each method takes the body of the batchUpdate request of that name."""

    def __init__(self):
        self.tabs, self.named_ranges = {}, {}
        self.addSheet({"properties": {"sheetId": 0, "title": "Sheet1"}})

    def find_tab(self, title):
        return next((tab for tab in self.tabs.values() if tab.properties["title"].lower() == title.lower()), None)

    def _get_tab(self, sheet_id):
        if sheet_id not in self.tabs:
            raise ApiError(400, f"No grid with id: {sheet_id}")
        return self.tabs[sheet_id]

    def addSheet(self, body):
        properties = {"gridProperties": {"rowCount": 1000, "columnCount": 26}, **body["properties"]}
        if self.find_tab(properties["title"]) or properties["sheetId"] in self.tabs:
            raise ApiError(400, "A sheet with that name or id already exists.")
        self.tabs[properties["sheetId"]] = Tab(properties)

    def deleteSheet(self, body):
        """Its named ranges stay behind: no longer listed, but with their names still taken (gspread issue 1530)."""
        self._get_tab(body["sheetId"])
        del self.tabs[body["sheetId"]]

    def appendDimension(self, body):
        size = {"ROWS": "rowCount", "COLUMNS": "columnCount"}[body["dimension"]]
        self._get_tab(body["sheetId"]).properties["gridProperties"][size] += body["length"]

    def updateCells(self, body):
        assert body["fields"] == "userEnteredValue"
        tab = self._get_tab(body["start"]["sheetId"])
        grid = tab.properties["gridProperties"]
        for row, data in enumerate(body["rows"], body["start"]["rowIndex"]):
            for column, cell in enumerate(data["values"], body["start"]["columnIndex"]):
                if row >= grid["rowCount"] or column >= grid["columnCount"]:
                    raise ApiError(400, "GridCoordinate exceeds grid limits.")
                tab.cells.pop((row, column), None)
                for kind, value in cell.get("userEnteredValue", {}).items():
                    if type(value) not in _VALUE_TYPES[kind] or len(str(value)) > 50_000:
                        raise ApiError(400, f"Invalid value at {kind}")
                    tab.cells[row, column] = {kind: value}

    def addNamedRange(self, body):
        named = body["namedRange"]
        self._get_tab(named["range"]["sheetId"])
        if any(other["name"] == named["name"] for other in self.named_ranges.values()):
            raise ApiError(400, "A named range with that name already exists.")
        self.named_ranges[named["namedRangeId"]] = named

    def deleteNamedRange(self, body):
        if self.named_ranges.pop(body["namedRangeId"], None) is None:
            raise ApiError(400, f"No named range with id: {body['namedRangeId']}")


class FakeGoogle(requests.adapters.BaseAdapter):
    def __init__(self, credentials):
        self.credentials = credentials
        self.spreadsheet = Spreadsheet()
        self.role, self.knows_key = "editor", True
        self.failures = iter(())  # a status or an exception for each of the next Sheets requests; None passes
        self.lost_replies = 0  # writes that are applied, and then answered with an error
        self.before_write = None  # called once, between a writer's read and its write
        self.waits, self.timeouts = [], []
        self._lock = threading.Lock()

    @property
    def tab(self):
        return self.spreadsheet.find_tab("runs")

    def records(self):
        header, *rows = self.tab.rows() or [[]]
        return [{name: value for name, value in zip(header, row, strict=False) if value != ""} for row in rows]

    def send(self, request, timeout=None, **_):
        if request.url.endswith(":batchUpdate") and self.before_write:
            interruption, self.before_write = self.before_write, None
            interruption()
        response = requests.Response()
        response.request, response.url = request, request.url
        try:
            with self._lock:
                response.status_code, content = self._handle_request(request, timeout)
        except ApiError as refusal:
            response.status_code = refusal.status
            content = {"error": {"code": refusal.status, "message": refusal.message}}
        response._content = json.dumps(content).encode()
        return response

    def close(self):
        pass

    def _handle_request(self, request, timeout):
        if request.url == _TOKEN_URL:
            if not self.knows_key:
                return 400, {"error": "invalid_grant", "error_description": "Invalid JWT Signature."}
            return 200, {"access_token": "fake-token", "expires_in": 3600}
        url = urlsplit(request.url)
        route = re.fullmatch(r"/v4/spreadsheets/([\w-]+)(.*)", unquote(url.path))
        if url.hostname != "sheets.googleapis.com" or not route or route[1] != KEY:
            raise ApiError(404, "Requested entity was not found.")
        self.timeouts.append(timeout)
        if failure := next(self.failures, None):
            raise failure if isinstance(failure, Exception) else ApiError(failure, "Quota exceeded, or an outage.")
        if request.headers.get("authorization") != "Bearer fake-token":
            raise ApiError(401, "Request had invalid authentication credentials.")
        if self.role is None or (self.role == "viewer" and request.method != "GET"):
            raise ApiError(403, "The caller does not have permission")
        if (request.method, route[2]) == ("POST", ":batchUpdate"):
            return 200, self._apply_batch_update(json.loads(request.body)["requests"])
        assert request.method == "GET"
        return 200, self._get_values(route[2]) if route[2] else self._get_metadata()

    def _get_metadata(self):
        ranges = self.spreadsheet.named_ranges.values()
        named = [each for each in ranges if each["range"]["sheetId"] in self.spreadsheet.tabs]
        sheets = [{"properties": copy.deepcopy(tab.properties)} for tab in self.spreadsheet.tabs.values()]
        return {"spreadsheetId": KEY, "sheets": sheets, **({"namedRanges": named} if named else {})}

    def _get_values(self, path):
        tab = self.spreadsheet.find_tab(path.removeprefix("/values/").strip("'"))
        if tab is None:
            raise ApiError(400, "Unable to parse range")
        return {"majorDimension": "ROWS", **({"values": tab.rows()} if tab.cells else {})}

    def _apply_batch_update(self, batch):
        changed = copy.deepcopy(self.spreadsheet)  # all of a batch is applied, or none
        for request in batch:
            ((kind, body),) = request.items()
            getattr(changed, kind)(body)
        self.spreadsheet = changed
        if self.lost_replies:
            self.lost_replies -= 1
            raise ApiError(503, "The service is currently unavailable.")
        return {"spreadsheetId": KEY, "replies": [{} for _ in batch]}


@cache
def _generate_private_key():
    key = rsa.generate_private_key(public_exponent=65537, key_size=1024)
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return key.private_bytes(*form).decode()


@contextmanager
def patch_google(tmp_path, monkeypatch):
    """Sends every request of the real client to the fake, forbids sockets, and records waits in place of sleeping."""
    credentials = tmp_path / "service account.json"
    account = {"client_email": ACCOUNT, "private_key": _generate_private_key(), "token_uri": _TOKEN_URL}
    credentials.write_text(json.dumps({"type": "service_account", **account}))
    fake = FakeGoogle(credentials)
    monkeypatch.setattr(requests.Session, "get_adapter", lambda session, url: fake)
    monkeypatch.setattr(time, "sleep", fake.waits.append)
    for owner, name in ((socket, "getaddrinfo"), (socket.socket, "connect")):
        monkeypatch.setattr(owner, name, lambda *_, **__: pytest.fail("a test tried to use the network"))
    earlier = set(threading.enumerate())
    yield fake
    for thread in set(threading.enumerate()) - earlier:  # google-auth may send requests from a thread of its own
        thread.join(10)
