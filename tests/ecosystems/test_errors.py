"""Errors are parsed from what the real programs print."""

import shutil
import subprocess
import sys

import pytest

from auditor.ecosystems import parse_error
from auditor.ecosystems.parsed_error import ErrorKind
from tests.support.sandboxes import missing

PYTHON = [
    ("import json.credentials", ErrorKind.MISSING_MODULE, "json.credentials", ""),
    ("from json import api_key", ErrorKind.MISSING_EXPORT, "api_key", "json"),
    ("import json; json.unauthorized", ErrorKind.MISSING_MEMBER, "unauthorized", "json"),
    ("import shutil; shutil.which('a', at=1)", ErrorKind.WRONG_KEYWORD, "at", "which"),
    ("rows", ErrorKind.UNDEFINED_NAME, "rows", ""),
    ("len([1]", ErrorKind.SYNTAX, "", ""),
    ("open('a.csv')", ErrorKind.MISSING_FILE, "a.csv", ""),
    ("input()", ErrorKind.NEEDS_INPUT, "", ""),
    ("import os; os.environ['ACME_UNSET']", ErrorKind.LACKS_FACILITY, "a key or an account", ""),
    ("int('a')", ErrorKind.EXCEPTION, "", ""),
]
NODE = [
    ("require('acme')", ErrorKind.MISSING_MODULE, "acme", ""),
    ("const os = require('os'); os.cores()", ErrorKind.MISSING_MEMBER, "cores", "os"),
    ("rows", ErrorKind.UNDEFINED_NAME, "rows", ""),
    ("console.log((1)", ErrorKind.SYNTAX, "", ""),
    ("require('fs').readFileSync('a.csv')", ErrorKind.MISSING_FILE, "a.csv", ""),
    ("JSON.parse('{')", ErrorKind.EXCEPTION, "", ""),
]


def error_of(folder, *command):
    ran = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return parse_error(ran.stderr)


@pytest.mark.parametrize(
    ("file", "source", "kind", "name", "owner"),
    [*(("app.py", *case) for case in PYTHON), *(("app.js", *case) for case in NODE)],
)
def test_an_error_has_its_kind_its_name_and_its_line(tmp_path, file, source, kind, name, owner):
    program = sys.executable if file == "app.py" else shutil.which("node") or missing("node is not installed")
    (tmp_path / file).write_text(f"\n{source}\n")
    error = error_of(tmp_path, program, file)
    assert (error.kind, error.name, error.owner) == (kind, name, owner)
    assert next(frame.line for frame in error.frames if frame.file.endswith(file)) == 2


@pytest.mark.parametrize(
    ("line", "kind", "name"),
    [
        ("acme-absent up", ErrorKind.MISSING_PROGRAM, "acme-absent"),
        ("sort --sideways", ErrorKind.REJECTED_WORD, "--sideways"),
        ("cd nowhere", ErrorKind.MISSING_FILE, "nowhere"),
        ("echo 'it went badly' >&2", ErrorKind.UNKNOWN, ""),
    ],
)
def test_the_errors_of_ordinary_programs_belong_to_no_language(tmp_path, line, kind, name):
    error = error_of(tmp_path, "env", "LC_ALL=C", "bash", "-c", line)
    assert (error.kind, error.name, error.language) == (kind, name, "")
