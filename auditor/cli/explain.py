from pathlib import Path
from typing import Annotated

import typer

from auditor.cli.options import Json, ModelOptions, with_model_options
from auditor.errors import RunError, UsageError
from auditor.exit_codes import ExitCode
from auditor.stops import why_a_model_stopped
from auditor.text import printable

_NOTHING_TO_REVIEW = "Nothing needs a review: no failure of unknown cause, and no solution to grade. Ask a question."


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
    from auditor.diagnosis.journey_facts import usage_of
    from auditor.explaining.explainer import Explainer
    from auditor.explaining.stored_runs import read_stored_runs
    from auditor.journey.log import scratch_journey
    from auditor.reports.explanation_report import show_explanation, store_explanation
    from auditor.reports.folder import holding
    from auditor.reports.wording import cost_sentence

    if question is not None and not question.strip():
        raise UsageError("QUESTION: is empty; leave it out for a review")
    runs = read_stored_runs(folder)
    with holding(folder), progress() as listener, scratch_journey([], listener) as journey:
        try:
            explanation = Explainer(runs, model, journey, base, listener).explain(question)
        except RunError as error:
            reason = why_a_model_stopped(error.stop, journey.redactor.scrub(str(error)))
            raise RunError(f"{reason} Nothing was stored. {cost_sentence(usage_of(journey.events))}") from None
        file = store_explanation(folder, explanation) if explanation.model else None
    out = console_for_people(explanation, as_json=as_json)
    if file:
        show_explanation(out, explanation)
    news = f"Stored: {printable(str(file))}" if file else _NOTHING_TO_REVIEW
    out.print(news, markup=False, soft_wrap=True)
    return ExitCode.OK
