"""A badge, as a shields.io endpoint and as an image. It holds only our own words, and is green only on a pass."""

import json

from auditor.exit_codes import ExitCode
from auditor.reports.suite.suite_wording import gate_failures, shown_score, verdict, worst_cell
from auditor.reports.wording import VERDICTS, Tone
from auditor.summary import Summary

LABEL = "agent readiness"
_COLOURS = {"green": "#2e7d32", "orange": "#b45309", "red": "#c62828", "lightgrey": "#6b7280"}
_TONES: dict[Tone, str] = {"good": "green", "warning": "orange", "bad": "red", "neutral": "lightgrey"}
_CHARACTER_WIDTH = 6.5
_PADDING = 6


def render_badge_json(summary: Summary) -> str:
    message, colour = _message(summary), _colour(summary)
    return json.dumps({"schemaVersion": 1, "label": LABEL, "message": message, "color": colour}) + "\n"


def render_badge_svg(summary: Summary) -> str:
    message, colour = _message(summary), _colour(summary)
    left, right = (round(len(words) * _CHARACTER_WIDTH) + 2 * _PADDING for words in (LABEL, message))
    return f"""\
<svg xmlns="http://www.w3.org/2000/svg" width="{left + right}" height="20" role="img">
  <title>{LABEL}: {verdict(summary).headline}</title>
  <clipPath id="corners"><rect width="{left + right}" height="20" rx="3"/></clipPath>
  <g clip-path="url(#corners)">
    <rect width="{left}" height="20" fill="#555"/>
    <rect x="{left}" width="{right}" height="20" fill="{_COLOURS[colour]}"/>
  </g>
  <g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11" text-anchor="middle">
    <text x="{left / 2}" y="14">{LABEL}</text>
    <text x="{left + right / 2}" y="14">{message}</text>
  </g>
</svg>
"""


def _message(summary: Summary) -> str:
    """Returns the badge's text: the verdict, the worst cell's score, and any other reason why the gate failed."""
    worst = worst_cell(summary)
    if summary.site and not worst and summary.exit_code is ExitCode.OK:
        return "Nothing to check"
    if not worst or summary.verdict == "not_verified":
        return VERDICTS[summary.verdict]
    score = [] if (number := shown_score(worst)) is None else [f"{number}/100"]
    return ", ".join([VERDICTS[summary.verdict], *score, *gate_failures(worst)])


def _colour(summary: Summary) -> str:
    is_shut = summary.exit_code in (ExitCode.INCOMPLETE, ExitCode.DEFECT)
    return "red" if is_shut else _TONES[verdict(summary).tone]
