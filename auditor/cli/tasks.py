from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from auditor.cli.options import ModelOptions, SandboxOptions, with_model_options, with_sandbox_options
from auditor.errors import RunError, UsageError
from auditor.exit_codes import ExitCode
from auditor.stops import POLICIES, Stop, why_a_model_stopped
from auditor.text import count, one_line, some_of

if TYPE_CHECKING:
    from auditor.config import Audit
    from auditor.drafting.task_author import Proposals

_MAX_SECONDS = 3600


@with_sandbox_options
@with_model_options
def tasks(
    source: Annotated[Path, typer.Argument(metavar="SOURCE", help="The folder of the product's source.")],
    docs: Annotated[str, typer.Option("--docs", metavar="DOCS", help="The docs' first page or folder, or a URL.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Where the audits go.")] = Path("tasks"),
    origins: Annotated[
        list[str] | None,
        typer.Option("--allow-origin", metavar="URL", help="Another site with part of the docs. Repeatable."),
    ] = None,
    per_level: Annotated[int, typer.Option(metavar="N", min=1, max=20, help="Tasks wanted at each level.")] = 2,
    *,
    model: ModelOptions,
    options: SandboxOptions,
) -> int:
    """Have an agent write audits from the source, and keep those whose checks are proven."""
    from auditor.cli.progress import progress
    from auditor.cli.toml_output import save
    from auditor.cli.watching import say
    from auditor.config.additions import read_source
    from auditor.config.adhoc import audit_of_page
    from auditor.diagnosis.journey_facts import usage_of
    from auditor.drafting.rehearsal import open_run
    from auditor.drafting.task_author import TaskAuthor
    from auditor.drafting.toml import render_task
    from auditor.models.access import require_a_model
    from auditor.reports.wording import cost_sentence

    audit = audit_of_page(docs, origins=origins or (), **options, agent={**model, "max_run_seconds": _MAX_SECONDS})
    _require_room(audit, output)
    files = read_source(source)

    def keep(name: str, task: "Audit") -> None:
        save(file := output / f"{name}.toml", render_task(task, file), replace=False)

    with progress() as listener, open_run(audit, Path(), listener) as run:
        require_a_model(audit.runtime, run.options.credentials)
        author, detail = TaskAuthor(run, files, per_level, keep), ""
        try:
            if lacking := author.pages_with_generated_text():
                say(f"Warning: readers will lack the text that the built site adds to {some_of(lacking)}.")
            stop = author.write()
        except RunError as error:
            stop, detail = error.stop, run.journey.redactor.scrub(str(error))
    _show(author.proposals, output)
    if stop is not Stop.FINISHED:
        typer.echo(one_line(why_a_model_stopped(stop, detail)))
    typer.echo(cost_sentence(usage_of(run.journey.events)))
    return ExitCode.OK if author.proposals.kept and POLICIES[stop].scored else ExitCode.INVALID


def _require_room(audit: "Audit", output: Path) -> None:
    """Refuses now what would otherwise fail only after the model has been paid."""
    from auditor.config.additions import confine_checkout, read_additions
    from auditor.config.plan_file import FOLDER_KEYS

    if audit.runtime.sandbox_backend == "hf":
        raise UsageError("each task is tried in two sandboxes, which hf would bill; use --sandbox docker or bubblewrap")
    if output.is_file() or any(output.glob("*.[Tt][Oo][Mm][Ll]")):
        raise UsageError(f"--output: {output} is a file, or already holds TOML files; name a new folder")
    folders = {key: str(Path(path).resolve()) for key in FOLDER_KEYS if (path := getattr(audit.runtime, key))}
    confine_checkout(runtime := audit.runtime.model_copy(update=folders), output)
    read_additions(runtime, output)


def _show(proposals: "Proposals", output: Path) -> None:
    kept, refused = proposals.kept, proposals.refused
    proposed = count(len(kept) + len(refused), "proposed task")
    typer.echo(f"\nKept {len(kept)} of {proposed}, after {count(proposals.refusals, 'refusal')}.")
    for name, audit in kept.items():
        typer.echo(one_line(f"• {output / name}.toml: {audit.target.task}", 160))
    for name, fault in refused.items():
        typer.echo(one_line(f"• Not kept: {name}. {fault}", 400))
    if kept:
        typer.echo(one_line(f"Read them, then send a reader through: readiness-audit run {output}"))
