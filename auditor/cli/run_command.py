from pathlib import Path
from typing import Annotated

import typer

from auditor.cli.options import (
    DEFAULT_OUTPUT,
    NETWORKS,
    READERS,
    SANDBOXES,
    ChangedSince,
    Exclude,
    Fix,
    InOrder,
    Json,
    Model,
    ModelApiKeyEnv,
    ModelBaseUrl,
    Output,
    SandboxOptions,
    with_sandbox_options,
)
from auditor.errors import UsageError
from auditor.exit_codes import ExitCode

_JOBS = "hf-jobs"
_PAGE_SUFFIXES = (".md", ".markdown", ".mdx", ".rst", ".html", ".htm", ".ipynb")


@with_sandbox_options
def run(
    names: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="Audits' TOML files, folders of them, or pages with no TOML."),
    ],
    output: Output = DEFAULT_OUTPUT,
    reader: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="agent, literal (free), or a coding agent such as codex.",
            autocompletion=lambda: READERS,
        ),
    ] = None,
    model: Model = None,
    model_base_url: ModelBaseUrl = None,
    model_api_key_env: ModelApiKeyEnv = None,
    in_order: InOrder = False,
    exclude: Exclude = None,
    changed_since: ChangedSince = None,
    fix: Fix = False,
    fail_under: Annotated[
        int, typer.Option(metavar="N", min=0, max=100, help="Exit 4 on a lower score; in a suite, any cell's median.")
    ] = 0,
    min_pass_rate: Annotated[
        int, typer.Option(metavar="PERCENT", min=1, max=100, help="Exit 2 if fewer of a cell's runs are complete.")
    ] = 100,
    repeat: Annotated[int, typer.Option(metavar="N", min=1, help="Runs of each audit under each arm.")] = 1,
    workers: Annotated[int, typer.Option(metavar="N", min=1, max=64, help="Runs at a time.")] = 1,
    resume: Annotated[bool, typer.Option("--resume", help="Keep the results in DIR, and make the rest.")] = False,
    max_cost: Annotated[float | None, typer.Option(metavar="USD", help="A cap on all runs' model calls.")] = None,
    shard: Annotated[str | None, typer.Option(metavar="I/N", help="Make one part of the suite, for `merge`.")] = None,
    on: Annotated[str | None, typer.Option(metavar=_JOBS, help="Run on Hugging Face Jobs.")] = None,
    jobs: Annotated[int, typer.Option(metavar="N", min=1, max=64, help="With --on: Jobs side by side.")] = 1,
    bucket: Annotated[str | None, typer.Option(metavar="OWNER/NAME", help="With --on: a private bucket.")] = None,
    schedule: Annotated[str | None, typer.Option(metavar="CRON", help="With --on: run at these times.")] = None,
    as_json: Json = False,
    *,
    options: SandboxOptions,
) -> int:
    """Send a reader through the docs, check the result, and score it."""
    from auditor.cli.following import follow, present
    from auditor.cli.presenting import present_run, present_suite
    from auditor.cli.watching import cancelled_by_signals, line_for_each_run, run_watched, say
    from auditor.config.adhoc import audit_of_page
    from auditor.credentials import Credentials
    from auditor.suite import SuiteOptions, plan_suite, run_suite
    from auditor.suite.site_plan import Docs
    from auditor.suite.stored_results import finished_run
    from auditor.suite.suite_plan import parse_shard
    from auditor.summary import Gate

    sandbox, network = options.get("sandbox"), options.get("network")
    choices = {"--reader": (reader, READERS), "--sandbox": (sandbox, SANDBOXES), "--network": (network, NETWORKS)}
    for option, (given, known) in choices.items():
        if given and given.strip().lower() not in known:
            raise UsageError(f"{option}: expected one of {', '.join(known)}")
    is_a_page = _is_a_page(names[0], in_order=in_order)
    refusals = {
        "options such as --setup and --env go with a page. An audit has them as keys of [runtime]": not is_a_page
        and set(options) - {"sandbox", "network"},
        "--in-order, --exclude and --changed-since go with pages. An audit has `in_order` in [target]": not is_a_page
        and (in_order or exclude or changed_since),
        "a page is run once, on this machine. For more, draft an audit with `readiness-audit init`": is_a_page
        and (repeat > 1 or resume or shard or on),
        "give either pages or audits, not both": any(
            _is_a_page(name, in_order=in_order) != is_a_page for name in names
        ),
        f"--on: expected {_JOBS}": on and on.lower() != _JOBS,
        f"--jobs, --bucket and --schedule need --on {_JOBS}": not on and (jobs > 1 or bucket or schedule),
        "--on cannot go with --shard or --resume: it makes and resumes its own shards": on and (shard or resume),
        "--schedule makes one Job each time, and no result now: leave out --jobs and --json": schedule
        and (jobs > 1 or as_json),
        "--max-cost: expected a number of dollars above 0": max_cost is not None and not max_cost > 0,
    }
    for message in filter(refusals.get, refusals):
        raise UsageError(message)
    who = {
        "reader": reader,
        "model_id": model,
        "model_base_url": model_base_url,
        "model_api_key_env": model_api_key_env,
    }
    if is_a_page:
        audit = audit_of_page(*names, in_order=in_order, exclude=exclude or (), **options, agent=who)
        result = follow(
            Docs(names, audit, exclude=exclude or ()),
            output,
            workers=workers,
            fix=fix,
            changed_since=changed_since,
            fail_under=fail_under,
            max_cost_usd=max_cost,
        )
        return present(result, output, as_json=as_json)

    files = list(map(Path, names))
    gate = Gate(fail_under=fail_under, min_pass_rate=min_pass_rate)
    plan = plan_suite(files, repeat=repeat, gate=gate, sandbox_backend=sandbox, network=network, **who)

    if len(plan.audits) == repeat == 1 and not (files[0].is_dir() or shard or on):
        [audit], [base] = plan.audits.values(), plan.bases.values()
        card = finished_run(output, plan) if resume else None
        card = card or run_watched(audit, output, base=base, fix=fix, fail_under=fail_under, max_cost_usd=max_cost)
        return present_run(card, audit, output, base=base, as_json=as_json)

    with cancelled_by_signals() as cancel:
        how = SuiteOptions(
            workers=workers,
            max_cost_usd=max_cost,
            resume=resume,
            fix=fix,
            credentials=Credentials.from_environment,
            on_result=line_for_each_run(),
            cancel=cancel,
        )
        if not on:
            summary = run_suite(plan.for_shard(parse_shard(shard) if shard else None), output, how)
        else:
            from auditor.hub.client import own_token
            from auditor.suite.jobs.dispatch import JobOptions, run_on_jobs, schedule_on_jobs

            where = JobOptions(token=own_token(), jobs=jobs, bucket=bucket, say=say)
            if schedule:
                typer.echo(schedule_on_jobs(plan, schedule, how, where))
                return ExitCode.OK
            summary = run_on_jobs(plan, output, how, where)
    return present_suite(summary, output, as_json=as_json)


def _is_a_page(name: str, *, in_order: bool) -> bool:
    """A folder stands for its audits. Only one with pages and no TOML file, or a tutorial's, stands for its pages."""
    if (folder := Path(name)).is_dir():
        suffixes = {file.suffix.lower() for file in folder.iterdir()}
        return in_order or (".toml" not in suffixes and not suffixes.isdisjoint(_PAGE_SUFFIXES))
    return name.lower().startswith(("http://", "https://")) or name.partition("#")[0].lower().endswith(_PAGE_SUFFIXES)
