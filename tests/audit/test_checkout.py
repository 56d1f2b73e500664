"""`--checkout`: the page's own install gets the build of a folder, and not the published release."""

import json

import pytest

from tests.support.replays import fence, line_of

pytestmark = pytest.mark.usefixtures("bubblewrap_backend")

OPTIONS = ("--checkout", "next", "--network", "packages", "--sandbox", "bubblewrap")
PYPROJECT = """\
[build-system]
requires = ["flit_core"]
build-backend = "flit_core.buildapi"

[project]
name = "iniconfig"
version = "0.0.1.dev1"
description = "Older than every release"
dependencies = ["six"]
"""
PYTHON = fence("import six\nfrom iniconfig import unreleased\nprint(unreleased)", "python")


@pytest.fixture
def project(cli):
    (cli.folder / "next").mkdir()
    cli.write("next/pyproject.toml", PYPROJECT)
    cli.write("next/iniconfig.py", "unreleased = True")
    return cli


@pytest.mark.parametrize("install", ["uv add iniconfig", "poetry add --allow-prereleases iniconfig", "true"])
def test_any_installer_gets_the_checkout_with_its_dependencies(project, install):
    project.write("page.md", fence(install, "sh") * (install != "true") + PYTHON)
    outcome = project("check", "page.md", *OPTIONS)
    assert (outcome.code, outcome.card["provenance"]["checkout"]) == (0, "iniconfig 0.0.1.dev1")
    assert "It tested the checkout" in outcome.read("report.md")


def test_what_only_the_release_has_is_proven_missing(project):
    page = fence("pip install iniconfig", "sh") + fence("from iniconfig import IniConfig\nprint(IniConfig)", "python")
    project.write("page.md", page)
    outcome = project("check", "page.md", *OPTIONS)
    assert (outcome.code, outcome.findings) == (4, [("docs", True, line_of("import", page))])


@pytest.mark.parametrize("install", ["pip install iniconfig==2.0.0", "pip install six"])
def test_a_page_that_does_not_get_the_checkout_is_not_verified(project, install):
    project.write("page.md", fence(install, "sh") + fence("import six\nprint(six.PY3)", "python"))
    outcome = project("check", "page.md", *OPTIONS)
    assert (outcome.code, outcome.card["provenance"]["checkout"]) == (3, None)
    assert "checkout" in outcome.card["verdict_reason"]


def test_a_page_of_a_site_gets_no_credit_for_the_checkout_that_another_installed(project):
    for name in "ab":
        project.write(f"docs/{name}.md", fence("pip install iniconfig", "sh") + PYTHON)
    project.write("docs/c.md", fence("pip install six", "sh") + fence("import six\nprint(six.PY3)", "python"))
    outcome = project("check", "docs", *OPTIONS)
    assert (outcome.code, outcome.card["provenance"]["checkout"]) == (3, "iniconfig 0.0.1.dev1")
    assert "2 pages tested the checkout" in outcome.stdout
    assert "docs/c.md: No step installed `iniconfig`" in outcome.stdout


@pytest.mark.parametrize("install", ["npm install", "pnpm add"])
def test_an_npm_package_is_built_and_packed(cli, install):
    (cli.folder / "next").mkdir()
    scripts = {"build": "echo 'exports.unreleased = 7' > index.js"}
    cli.write("next/package.json", json.dumps({"name": "ms", "version": "0.0.1", "scripts": scripts}))
    cli.write("page.md", fence(f"{install} ms semver", "sh") + fence('require("ms").unreleased; // => 7', "js"))
    outcome = cli("check", "page.md", *OPTIONS)
    assert (outcome.code, outcome.card["provenance"]["checkout"]) == (0, "ms 0.0.1")


def test_a_checkout_that_does_not_build_is_no_fault_of_the_page(project):
    project.write("next/pyproject.toml", "[project")
    project.write("page.md", fence("pip install iniconfig", "sh") + PYTHON)
    outcome = project("check", "page.md", *OPTIONS)
    assert (outcome.code, outcome.findings) == (3, [])
    assert "`build the checkout` failed" in outcome.card["invalid_reason"]


def test_a_folder_with_no_package_is_refused(cli):
    cli.write("page.md", PYTHON)
    outcome = cli("check", "page.md", "--checkout", ".")
    assert (outcome.code, "neither the source nor a build" in outcome.stderr) == (1, True)


def test_a_plan_cannot_name_a_checkout_outside_its_repository(project):
    (project.folder / "docs").mkdir()
    project.write("docs/page.md", PYTHON)
    project.write("docs/plan.toml", 'version = 1\npages = ["page.md"]\ncheckout = "../next"')
    outcome = project("check", "--plan", "docs/plan.toml")
    assert (outcome.code, "leads outside" in outcome.stderr) == (1, True)
