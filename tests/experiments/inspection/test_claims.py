"""Pages against small packages that are really installed in one sandbox."""

import json

import pytest

from auditor.diagnosis.contradictions import contradiction_findings
from auditor.diagnosis.contradictions.claims import claims_in
from auditor.docs.parsing import parse_page
from auditor.experiments.inspection import inspect_claims, list_packages
from auditor.journey.event import READER, every
from auditor.journey.inspection_events import PackagesInspected
from auditor.journey.log import Journey, read_journey
from auditor.journey.replay_events import StepTried
from auditor.journey.run_events import PackagesListed, PageRead
from auditor.plan import draft_plan
from auditor.redaction import Redactor
from auditor.sandbox.contract import SandboxSpec
from auditor.steps import Attempt
from auditor.workspace import Workspace
from tests.support.journeys import beginning

WHEEL = {
    "acme/__init__.py": """
import sys
print("Acme is ready")
def make_widget(): ...
class WidgetStore:
    def __init__(self): self.on_save = print
    def save_all(self): ...
if sys.platform == "win32":
    def open_registry(): ...
def __getattr__(name):
    if name.startswith("lazy_"):
        return print
    raise AttributeError(name)
""",
    "acme/plots.py": "import a_library_from_an_extra",
    "acme/cli.py": """
import argparse
def main():
    parser = argparse.ArgumentParser(prog="acme")
    parser.add_argument("--verbose")
    parser.add_argument("--trace-calls", help=argparse.SUPPRESS)
    parser.add_subparsers().add_parser("build").add_argument("--output-dir")
    parser.parse_args()
""",
    "acme-2.1.dist-info/METADATA": "Metadata-Version: 2.1\nName: acme\nVersion: 2.1\nRequires-Python: <4,>=3.10\n",
    "acme-2.1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "acme-2.1.dist-info/entry_points.txt": "[console_scripts]\nacme = acme.cli:main\n",
    "acme-2.1.dist-info/RECORD": "",
}
MANIFEST = {"name": "bolt", "version": "3.0.0", "engines": {"node": "^16.14 || >=18"}, "bin": "cli.js"}
TARBALL = {
    "package.json": json.dumps(MANIFEST),
    "index.js": "module.exports = Object.assign(new (require('events'))(), { tighten() {} })",
    "cli.js": "#!/usr/bin/env node\nconsole.log('Usage: bolt [--torque N]')",
}
INSTALL = """
(cd wheel && python3 -m zipfile -c ../acme-2.1-py3-none-any.whl *) && pip install -q --no-index acme-*.whl &&
tar czf bolt.tgz package && npm install --offline --no-audit ./bolt.tgz && echo 'raise SystemExit' > difflib.py
"""
PIP, NPM = "pip install acme", "npm install bolt"


@pytest.fixture(scope="module")
def installed(bubblewrap_backend, tmp_path_factory):
    journey = Journey(tmp_path_factory.mktemp("installing") / "journey.jsonl", Redactor())
    workspace = Workspace(READER, bubblewrap_backend, SandboxSpec(run_id="test", network="none"), journey, 60)
    for folder, files in {"wheel": WHEEL, "package": TARBALL}.items():
        for path, text in files.items():
            workspace.write(f"{folder}/{path}", text)
    ran = workspace.run(INSTALL)
    assert ran.ok, ran.output
    yield workspace
    workspace.close()


@pytest.fixture
def inspect(installed, journey, tmp_path):
    """The text starts at line 7 of a page whose replay went well."""

    def findings(text, install=PIP):
        page = parse_page(f"# Start\n\n```sh\n{install}\n```\n\n{text}\n", "start.md")
        installed.journey = journey
        journey.record(beginning())
        journey.record(PageRead(page=page))
        for step in draft_plan([page]).steps:
            attempt = Attempt(step=step, outcome="skipped" if step.skip else "passed")
            journey.record(StepTried(sandbox=READER, attempt=attempt))
        inspect_claims(page, installed)
        return contradiction_findings(read_journey(tmp_path / "journey.jsonl"))

    return findings


def test_a_missing_name_comes_with_its_line_its_words_and_the_nearest_name(inspect, journey):
    [finding] = inspect("Widgets are cheap.\nCall `acme.make_widgets()` for one.")
    assert (finding.kind, finding.blame, finding.proven, finding.place) == ("stale", "docs", False, "start.md:8")
    assert finding.quote == "Call `acme.make_widgets()` for one."
    assert finding.error == "In acme 2.1, `acme` has no `make_widgets`."
    assert "`make_widget`" in finding.suggestion
    assert finding.events == (every(PackagesInspected, journey.events)[0].id,)


@pytest.mark.parametrize(
    ("install", "text", "line", "error"),
    [
        (PIP, "Keep them in an `acme.WidgetShelf`.", 7, "`acme` has no `WidgetShelf`"),
        (PIP, "Then call `acme.WidgetStore.flush()`.", 7, "`acme.WidgetStore` has no `flush`"),
        (PIP, "> ```python\n> import os\n> from acme import Gadget\n> ```", 9, "`acme` has no `Gadget`"),
        (PIP, "> ```python\n> import acme\n> acme.connect()\n> ```", 9, "`acme` has no `connect`"),
        (PIP, "Try `acme build --out-folder site`.", 7, "`acme build` has no `--out-folder`"),
        (PIP, "Add `--verbosity` to see more.", 7, "`acme` has no `--verbosity`"),
        (PIP, "Acme requires Python 3.8 or later.", 7, "requires Python <4,>=3.10"),
        (PIP, "## Prerequisites\n\n- Git\n- **Python** 3.9+", 10, "requires Python <4,>=3.10"),
        (PIP, "You need acme 2.4 or newer.", 7, "acme 2.1 was installed"),
        (PIP, "The current version is 1.9.", 7, "acme 2.1 was installed"),
        (NPM, "Requires Node.js v14+.", 7, "requires Node ^16.14 || >=18"),
        (NPM, "Call `b.loosen()`.\n\n```js\nconst b = require('bolt')\n```", 7, "`bolt` has no `loosen`"),
        (NPM, "Try `npx bolt --force-it`.", 7, "`bolt` has no `--force-it`"),
    ],
)
def test_what_the_package_contradicts_is_found(inspect, install, text, line, error):
    [finding] = inspect(text, install)
    assert finding.line == line
    assert error in finding.error


@pytest.mark.parametrize(
    ("install", "text"),
    [
        (PIP, "Call `acme.make_widget()`, `acme.cli.main()` and `acme.WidgetStore.save_all()`."),
        (PIP, "Edit `acme.toml`, visit `acme.dev`, watch the `acme.access` logger and the `acme.py` helper."),
        (PIP, "`acme.make_gadget()` was removed. Do not call `acme.explode()`."),
        (PIP, "## Changelog\n\n### Fixes\n\nAdded `acme.make_gadget()` and `acme --turbo`."),
        (PIP, "Call `acme.lazy_thing()`, `acme.open_registry()` or `acme.WidgetStore.on_save()`."),
        (PIP, "Call `acme.plots.draw()`."),
        (PIP, "Call `acme.flush()`.\n\n```python\nacme = open('log')\n```"),
        (PIP, "Call `json.nothing()` and try `git status --brief`."),
        (PIP, "Try `acme --trace-calls 1`, `acme --verb 1` or `acme build --output-dir site`."),
        (PIP, "Try `acme tasks.py --mine`, `acme mytask --mine` or `acme -- --mine`."),
        (PIP, "Pass `--verbosity` to pip. Pass `--user` at times."),
        (PIP, "Set `--verbosity` high, as in `other --verbosity 3`."),
        ("pip install acme other", "Add `--verbosity` to see more."),
        (PIP, "<!-- readiness-audit: skip -->\n```python\nfrom acme import Gadget\n```"),
        (PIP, "> ```python\n> try: from acme import Gadget\n> except ImportError: pass\n> ```"),
        (PIP, "The old way:\n\n> ```python\n> from acme import Gadget\n> ```"),
        (PIP, "Requires Python 3.11+. Requires Python 3."),
        (PIP, "It supports Python 3.6+ syntax. For Python 3.7 support, use a fork. Python 3.7+ has dataclasses."),
        (PIP, "Requires Python 3.99+. Call `acme.make_gadget()`."),
        ("pip install acme==2.1", "Call `acme.make_gadget()`. The current version is 1.0."),
        ("pip install other", "Call `acme.make_gadget()`."),
        (NPM, "Requires Node 16 or later."),
        (NPM, "Call `b.tighten()`, `b.once()` and `bolt --torque 3`.\n\n```js\nconst b = require('bolt')\n```"),
    ],
)
def test_a_sound_page_is_not_accused(inspect, install, text):
    assert inspect(text, install) == []


def test_the_sandbox_is_not_asked_about_a_page_that_claims_nothing(inspect, journey):
    inspect("Enjoy.")
    assert not every(PackagesInspected, journey.events)


def test_a_package_that_the_setup_installed_is_the_product(inspect, installed, journey):
    installed.journey = journey
    journey.record(beginning())
    assert installed.run("pip install --no-index acme", actor="setup").ok
    assert len(inspect("Call `acme.make_gadget()`.", "echo ready")) == 1


def test_a_page_that_is_all_history_claims_nothing():
    assert claims_in(parse_page("# History\n\nWe added `acme.make_gadget()`.", "history.md"), []) == {}


def test_the_installed_packages_of_every_language_are_listed(installed, journey):
    installed.journey = journey
    list_packages(installed)
    assert {"acme": "2.1", "bolt": "3.0.0"}.items() <= every(PackagesListed, journey.events)[0].versions.items()
