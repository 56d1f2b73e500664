"""`--secret`, and dummy keys."""

import json

import pytest

from auditor.plan import draft_plan
from tests.support.replays import block, fence, page_of

KEY = "k3y-for-this-test-only-7391"
OFFLINE = ("--network", "none", "--sandbox", "bubblewrap")
PAGE = (
    fence('export ACME_API_KEY="your-api-key"\ntest "$ACME_API_KEY" = \'<YOUR_API_KEY>\'', "sh")
    + fence('import os\nkey = "YOUR_API_KEY"\nprint(key)\nassert key == os.environ["ACME_API_KEY"]', "python")
    + block("js", 'require("assert").equal("sk-...".length, process.env.ACME_API_KEY.length);', "size.js").replace(
        '"sk-..."', '({ apiKey: "sk-..." }).apiKey'
    )
    + fence(f"test ${{#ACME_API_KEY}} = {len(KEY)}", "sh")
)


@pytest.mark.usefixtures("bubblewrap_backend")
def test_a_secret_fills_the_placeholders_and_is_in_no_result(cli):
    cli.env["ACME_API_KEY"] = KEY
    cli.write("page.md", PAGE)
    outcome = cli("check", "page.md", "--secret", "ACME_API_KEY", *OFFLINE)
    assert (outcome.code, {step["outcome"] for step in outcome.card["steps"]}) == (0, {"passed"})
    stored = [file.read_text() for file in outcome.folder.rglob("*") if file.is_file()]
    assert not any(KEY in text for text in [outcome.stdout, outcome.stderr, *stored])


@pytest.mark.usefixtures("bubblewrap_backend")
def test_a_dummy_key_needs_no_secret_and_a_fault_behind_it_is_proven(cli):
    cli.write("page.md", fence('import json\njson.dump_string({"key": "YOUR_API_KEY"})', "python"))
    outcome = cli("check", "page.md", "--env", "ACME_API_KEY=sk-dummy-0123456789abcdefghij", *OFFLINE)
    assert (outcome.code, outcome.findings) == (4, [("docs", True, 3)])
    assert cli("report", "audit-results").code == 4


@pytest.mark.parametrize(
    ("code", "filled"),
    [
        ('Client(api_key="YOUR_API_KEY")', 'Client(api_key="K")'),
        ("Client(YOUR_API_KEY)", 'Client("K")'),
        ('Client(token="<paste it here>")', 'Client(token="K")'),
        ('get(headers={"Authorization": "Bearer YOUR_TOKEN"})', 'get(headers={"Authorization": "Bearer K"})'),
        ('os.environ["ACME_API_KEY"] = "abc123"', 'os.environ["ACME_API_KEY"] = "K"'),
        ('os.environ["OTHER_API_KEY"] = "your-api-key"', None),
        ('Client(api_key="YOUR_OTHER_KEY")', None),
        ('Client(password="YOUR_PASSWORD")', None),
        ('Client(project="YOUR_PROJECT")', None),
        ('Client(os.environ["YOUR_API_KEY"])', None),
    ],
)
def test_a_key_goes_only_where_the_page_means_it(code, filled):
    [step] = draft_plan([page_of(fence(code, "python"))], keys={"ACME_API_KEY": "K"}).steps
    assert step.text == (filled or code)


def test_a_key_goes_into_a_notebooks_cell():
    cell = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": 1, "source": 'use("YOUR_API_KEY")'}
    notebook = json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": [cell]})
    [step] = draft_plan([page_of(notebook, "a.ipynb")], keys={"ACME_API_KEY": "K"}).steps
    assert (step.text, step.placeholder) == ('use("K")', "")
