from pathlib import Path
from typing import Annotated

import typer

from auditor.cli.options import Json


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run's or a suite's folder.")], as_json: Json = False
) -> int:
    """Score and render a run or a suite again, from its journeys."""
    from auditor.cli.presenting import present_run, present_suite
    from auditor.diagnosis.journey_facts import start_of
    from auditor.journey.log import read_journey
    from auditor.reports.folder import JOURNEY, holding, write_reports
    from auditor.suite.stored_results import is_suite, report_suite

    if is_suite(folder):
        return present_suite(report_suite(folder), folder, as_json=as_json)
    with holding(folder):
        events = read_journey(folder / JOURNEY)
        return present_run(write_reports(folder, events), start_of(events).audit, folder, as_json=as_json)
