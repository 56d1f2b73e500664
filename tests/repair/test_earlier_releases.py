"""A page that was right for an earlier release. The releases are local files."""

import io
import json
import tarfile

import pytest

from auditor.diagnosis.finding_words import release_words
from auditor.journey.experiment_events import ReleasesTried
from auditor.repair.releases import changelog_lines
from tests.support.fixes import wheel

PAGE = "```sh\npip install acme\n```\n\n```python\nimport acme\nacme.brew()\n```\n"
NOTES = """# Changelog

## 2.0.1
- `brew` is spoken of again.

## 2.0.0
- Faster.
- Removed `brew`.

## 1.1.0
- Added `brew`.
"""


def test_the_release_of_the_product_that_broke_the_page_is_named_with_its_changelog(mend, tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/CHANGELOG.md").write_text(NOTES)
    code = {"1.1.0": "def brew(): pass", "1.1.1": "def brew(): pass", "2.0.0": "", "2.0.1": ""}
    mended = mend(PAGE, setup_commands=[wheel("acme", {"acme.py": code[each]}, version=each) for each in code])
    [finding] = mended.card.findings
    assert (finding.proven, finding.kind, finding.line) == (True, "version_mismatch", 7)
    assert finding.summary.endswith("It worked up to `acme` 1.1.1; 2.0.0 broke it.")
    assert finding.suggestion.startswith("The page should change")
    assert finding.suggestion.splitlines()[1:] == ["The changelog of 2.0.0 says:", "- Removed `brew`."]
    assert not mended.patch
    assert "No fix was tried" not in finding.basis


def test_a_dependency_that_broke_the_product_is_named_and_pinned(mend):
    product = wheel("acme", {"acme.py": "import kettle\ndef brew(): kettle.boil()"}, "Requires-Dist: kettle")
    code = {"0.9": "def boil(): pass", "1.0": ""}
    mended = mend(PAGE, setup_commands=[product, *(wheel("kettle", {"kettle.py": code[v]}, version=v) for v in code)])
    [finding] = mended.card.findings
    assert (finding.proven, finding.fix_verified) == (True, True)
    assert finding.summary.endswith("It worked up to `kettle` 0.9; 1.0 broke it.")
    assert "The product should change" in finding.suggestion.splitlines()[0]
    assert mended.changes == ["-pip install acme", '+pip install acme "kettle<=0.9"']


def test_no_release_is_blamed_for_what_an_earlier_example_left_behind(mend):
    server = """import http.server
open("lock", "w").close()
http.server.HTTPServer(("", 8000), http.server.SimpleHTTPRequestHandler).serve_forever()"""
    page = PAGE.replace("```python", f"```python\n{server}\n```\n\n## Brewing\n\n```python")
    code = {"acme.py": "import os\ndef brew(): assert not os.path.exists('lock')"}
    mended = mend(page, setup_commands=[wheel("acme", code, version=each) for each in ("1.0", "2.0")])
    assert any(getattr(event, "sandbox", "").startswith("release") for event in mended.events)
    assert [finding.kind for finding in mended.card.findings] == ["broken_example"]


def test_no_release_is_tried_for_a_file_that_the_page_names_and_never_makes(mend):
    code = {"acme.py": "def brew(path): open(path)"}
    page = PAGE.replace("brew()", "brew('recipes/tea.csv')")
    mended = mend(page, setup_commands=[wheel("acme", code, version=each) for each in ("1.0", "2.0")])
    assert "FileNotFoundError" in mended.card.findings[0].error
    assert not any(getattr(event, "sandbox", "").startswith("release") for event in mended.events)


def npm_archive(version, files):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as packed:
        for name, text in (files | {"package.json": json.dumps({"name": "acme", "version": version})}).items():
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(text)
            packed.addfile(member, io.BytesIO(text.encode()))
    return archive.getvalue()


@pytest.mark.usefixtures("bubblewrap_backend")
def test_an_npm_package_is_bisected_and_its_own_changelog_is_quoted(cli, serve_http):
    code = {"1.1.0": "exports.brew = () => 1", "2.0.0": ""}

    def answer(request):
        if (version := request.path.removeprefix("/acme/-/acme-").removesuffix(".tgz")) in code:
            return 200, {}, npm_archive(version, {"index.js": code[version], "CHANGELOG.md": NOTES})
        versions = {v: {"name": "acme", "version": v, "dist": {"tarball": f"{url}acme/-/acme-{v}.tgz"}} for v in code}
        listing = {"name": "acme", "dist-tags": {"latest": "2.0.0"}, "versions": versions}
        return (200, {}, json.dumps(listing).encode()) if request.path == "/acme" else (404, {}, b"{}")

    url = f"http://localhost:{serve_http(answer)}/"
    cli.env = {name: value for name, value in cli.env.items() if name.lower() != "npm_config_registry"}
    cli.env["npm_config_registry"] = url
    cli.write("page.md", "```sh\nnpm install acme\n```\n\n```js\nconst acme = require('acme');\nacme.brew();\n```\n")
    [finding] = cli("check", "page.md", "--sandbox", "bubblewrap", "--network", "packages").card["findings"]
    assert finding["summary"].endswith("It worked up to `acme` 1.1.0; 2.0.0 broke it.")
    assert finding["suggestion"].endswith("- Removed `brew`.")


@pytest.mark.parametrize(
    ("good", "bad", "changelog", "who"),
    [
        ("1.4.0", "2.0.0", (), "page"),
        ("0.4.2", "0.5.0", (), "page"),
        ("1.4.0", "1.5.0", (), "product"),
        ("0.4.2", "0.4.3", (), "product"),
        ("1.4.0", "1.5.0", ("Removed `brew`.",), "page"),
    ],
)
def test_the_product_should_change_if_a_minor_release_broke_the_page_without_a_word(good, bad, changelog, who):
    found = ReleasesTried(failed=1, package="acme", is_product=True, last_good=good, first_bad=bad, changelog=changelog)
    assert release_words(found, "It fails.")[1].startswith(f"The {who} should change")


@pytest.mark.parametrize(
    "heading",
    [
        "## {}",
        "## [{}] - 2026-01-31",
        "# v{} (2026-01-31)",
        "Version {}\n-------------",
        "{} / 2026-01-31\n===",
        "## acme@{}",
    ],
)
def test_only_the_lines_of_that_release_which_name_the_thing_are_quoted(heading):
    entries = {
        "2.1.0": "- brew again",
        "2.0.0": "- Faster.\n- Removed brew.\n- Added brewery.",
        "1.0.0": "- Added brew.",
    }
    notes = "\n\n".join(f"{heading.format(version)}\n\n{text}" for version, text in entries.items())
    assert changelog_lines(["", notes], "2.0.0", {"brew"}) == ["- Removed brew."]


@pytest.mark.parametrize(
    ("notes", "version", "lines"),
    [
        ("## 2.0\n- Removed brew.", "2.0.0", ["- Removed brew."]),
        ("## 2.0.0\n- Removed brew.", "2.0", ["- Removed brew."]),
        ("## 2.0.0\n- Python 3.8 is dropped.\n- Removed brew.", "2.0.0", ["- Removed brew."]),
        ("## 2.0.0\nPython 3.8 is dropped.\n\nRemoved brew.", "2.0.0", ["Removed brew."]),
        ("## 2.10.0\n- Faster.\n## 2.1\n- Added brew.", "2.10.0", []),
        ("## 2.0.1\n- Faster.\n## 2.0\n- Added brew.", "2.0.1", []),
        ("## 12.0.0\n- Removed brew.", "2.0.0", []),
        ("## 2.0.0\n" + "- brew\n" * 9, "2.0.0", ["- brew"] * 3),
    ],
)
def test_a_releases_notes_run_from_its_heading_to_the_next(notes, version, lines):
    assert changelog_lines([notes], version, {"brew"}) == lines
