from pathlib import Path
from typing import Annotated

import typer

from auditor.cli.options import DEFAULT_OUTPUT, NETWORKS, READERS, SANDBOXES, Fix, Json, Network, Output, Sandbox
from auditor.errors import UsageError
from auditor.exit_codes import ExitCode

_JOBS = "hf-jobs"


def run(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Audits' TOML files, or folders of them.")],
    output: Output = DEFAULT_OUTPUT,
    reader: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="agent, literal (free), or a coding agent such as codex.",
            autocompletion=lambda: READERS,
        ),
    ] = None,
    sandbox: Sandbox = None,
    network: Network = None,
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
) -> int:
    """Send a reader through the docs, check the result, and score it."""
    from auditor.cli.presenting import present_run, present_suite
    from auditor.cli.watching import cancelled_by_signals, line_for_each_run, run_watched, say
    from auditor.credentials import Credentials
    from auditor.suite import SuiteOptions, plan_suite, run_suite
    from auditor.suite.stored_results import finished_run
    from auditor.suite.suite_plan import parse_shard
    from auditor.summary import Gate

    choices = {"--reader": (reader, READERS), "--sandbox": (sandbox, SANDBOXES), "--network": (network, NETWORKS)}
    for option, (given, known) in choices.items():
        if given and given.strip().lower() not in known:
            raise UsageError(f"{option}: expected one of {', '.join(known)}")
    refusals = {
        f"--on: expected {_JOBS}": on and on.lower() != _JOBS,
        f"--jobs, --bucket and --schedule need --on {_JOBS}": not on and (jobs > 1 or bucket or schedule),
        "--on cannot go with --shard or --resume: it makes and resumes its own shards": on and (shard or resume),
        "--schedule makes one Job each time, and no result now: leave out --jobs and --json": schedule
        and (jobs > 1 or as_json),
        "--max-cost: expected a number of dollars above 0": max_cost is not None and not max_cost > 0,
    }
    for message in filter(refusals.get, refusals):
        raise UsageError(message)
    gate = Gate(fail_under=fail_under, min_pass_rate=min_pass_rate)
    plan = plan_suite(files, repeat=repeat, gate=gate, reader=reader, sandbox_backend=sandbox, network=network)

    if len(plan.audits) == repeat == 1 and not (files[0].is_dir() or shard or on):
        [audit], [base] = plan.audits.values(), plan.bases.values()
        card = finished_run(output, plan) if resume else None
        card = card or run_watched(audit, output, base=base, fix=fix, fail_under=fail_under, max_cost_usd=max_cost)
        return present_run(card, audit, output, base=base, as_json=as_json)

    with cancelled_by_signals() as cancel:
        options = SuiteOptions(
            workers=workers,
            max_cost_usd=max_cost,
            resume=resume,
            fix=fix,
            credentials=Credentials.from_environment,
            on_result=line_for_each_run(),
            cancel=cancel,
        )
        if not on:
            summary = run_suite(plan.for_shard(parse_shard(shard) if shard else None), output, options)
        else:
            from auditor.hub.client import own_token
            from auditor.suite.jobs.dispatch import JobOptions, run_on_jobs, schedule_on_jobs

            where = JobOptions(token=own_token(), jobs=jobs, bucket=bucket, say=say)
            if schedule:
                typer.echo(schedule_on_jobs(plan, schedule, options, where))
                return ExitCode.OK
            summary = run_on_jobs(plan, output, options, where)
    return present_suite(summary, output, as_json=as_json)
