"""A suite's `report.html`, made of the same views as a run's."""

from base64 import b64encode
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote

from markupsafe import Markup

from auditor.reports.folder import HTML_REPORT
from auditor.reports.html import Views
from auditor.reports.suite import site_wording
from auditor.reports.suite import suite_wording as wording
from auditor.summary import Summary

TEMPLATES = Path(__file__).with_name("templates")


def render_html(summary: Summary) -> str:
    links = {run.path: quote(f"{run.path}/{HTML_REPORT}") for run in summary.runs}
    views = Views(TEMPLATES)
    styles = views.stylesheet + (TEMPLATES / "suite.css").read_text(encoding="utf-8")
    policy = {"stylesheet": Markup(styles), "stylesheet_digest": b64encode(sha256(styles.encode()).digest()).decode()}
    return views.render("suite_report.html", summary=summary, words=wording, site=site_wording, links=links, **policy)
