from pathlib import Path
from typing import Annotated

import typer

from auditor.cli.options import Json, ModelOptions, with_model_options
from auditor.errors import RunError, UsageError
from auditor.exit_codes import ExitCode
from auditor.stops import why_a_model_stopped
from auditor.text import printable


@with_model_options
def explain(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run's or a suite's folder.")],
    question: Annotated[str | None, typer.Argument(metavar="[QUESTION]", help="With none, it is a review.")] = None,
    base: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The folder of the audit's TOML, for trials with its template or checkout."),
    ] = None,
    as_json: Json = False,
    *,
    model: ModelOptions,
) -> int:
    """Ask a model about a stored run or suite. Its opinion changes no score."""
    from auditor.cli.presenting import console_for_people
    from auditor.cli.progress import progress
    from auditor.cli.watching import say
    from auditor.explaining.explainer import Explainer
    from auditor.explaining.stored_runs import read_stored_runs
    from auditor.journey.log import scratch_journey
    from auditor.reports.explanation_report import show_explanation, store_explanation
    from auditor.reports.folder import holding

    if question is not None and not question.strip():
        raise UsageError("QUESTION: is empty; leave it out for a review")
    runs = read_stored_runs(folder)
    with holding(folder), progress() as listener, scratch_journey([], listener) as journey:
        try:
            explanation = Explainer(runs, model, journey, base, listener).explain(question)
        except RunError as error:
            reason = why_a_model_stopped(error.stop, journey.redactor.scrub(str(error)))
            raise RunError(f"{reason} Nothing was stored.") from None
        file = explanation and store_explanation(folder, explanation)
    if not explanation:
        say("Nothing needs a review: no failure's cause is unknown, and no solution has a reference. Ask a question.")
        return ExitCode.OK
    show_explanation(out := console_for_people(explanation, as_json=as_json), explanation)
    out.print(f"Stored: {printable(str(file))}", markup=False, soft_wrap=True)
    return ExitCode.OK
