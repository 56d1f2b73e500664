"""The recorded example: the journey of a real run, judged again by today's code."""

from pathlib import Path

from auditor.journey.log import read_journey
from auditor.reports.html import Views, run_context
from auditor.verdict import judge

JOURNEY = Path(__file__).with_name("example.jsonl")


def render_example(views: Views) -> str:
    events = read_journey(JOURNEY)
    return views.render("example.html", **run_context(judge(events), events))
