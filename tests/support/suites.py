"""Suites for tests: small pages to run for real, and scorecards made to order for what only counts them."""

import functools
import json

import tomli_w

from tests.support.audits import REPOSITORY, TARGET, run

HELLO = "# Hello\n\nSave a greeting.\n\n```sh\necho hello > hello.txt\n```\n"
BROKEN = HELLO + "\nThen check it.\n\n```python\nimport json\nprint(json.dump_text({}))\n```\n"
BROKEN_LINE = 13
GREETS = run("echo hello > hello.txt")


def write_audit(cli, name="hello", page=HELLO, *, target=None, runtime=None, **tables):
    """Writes `<name>.toml` and its page. The reader is the literal one, unless `runtime` names a model's server."""
    if page:
        cli.write(f"docs/{name}.md", page)
    checks = {"validation_commands": ["grep hello hello.txt"]}
    target = TARGET | checks | {"name": name, "docs_url": f"docs/{name}.md"} | (target or {})
    reader = "agent" if "model_base_url" in (runtime or {}) else "literal"
    runtime = {"reader": reader, "network": "none", "sandbox_backend": "bubblewrap"} | (runtime or {})
    return cli.write(f"{name}.toml", tomli_w.dumps({"target": target, "runtime": runtime, **tables}))


def summary_of(folder):
    """Held to the published schema."""
    import jsonschema

    summary = json.loads((folder / "summary.json").read_bytes())
    jsonschema.validate(summary, json.loads((REPOSITORY / "schemas/summary.schema.json").read_bytes()))
    return summary


def conclusions(summary):
    """A summary less its ids and times."""
    cells = [{k: v for k, v in cell.items() if k not in ("seconds", "spent", "findings")} for cell in summary["cells"]]
    findings = [(t["finding"]["line"], t["file"], t["runs"]) for cell in summary["cells"] for t in cell["findings"]]
    runs = [(run["path"], run["status"], run["score"]) for run in summary["runs"]]
    return cells, findings, runs, summary["exit_code"], summary["shard"], summary["repeat"]


@functools.cache
def _blank_card():
    from auditor.verdict import judge
    from tests.support.journeys import beginning, numbered

    return judge(numbered(beginning()))


def card(status="complete", score=100, *, tokens=1000, about=None, **fields):
    """`about` replaces parts of its provenance. An invalid one is an outage, and one with a failure fails."""
    from auditor.stops import Stop

    blank, is_valid = _blank_card(), status != "invalid"
    fails = any(finding.fails for finding in fields.get("findings", ()))
    ending = {
        "verdict": "not_verified" if not is_valid else "fails" if fails else "passed",
        "verdict_reason": "" if is_valid else "The sandbox failed.",
        "status": status,
        "score": score if is_valid else None,
        "stop": Stop.FINISHED if is_valid else Stop.SANDBOX_FAILED,
        "invalid_reason": None if is_valid else "The sandbox failed",
        "usage": blank.usage.model_copy(update={"input_tokens": tokens, "model_usd": tokens / 1e5}),
        "provenance": blank.provenance.model_copy(update={"page_hashes": {"quickstart.md": "a"}} | (about or {})),
    }
    return blank.model_copy(update=ending | fields)


def unverified(outcome="not_tested", **fields):
    """A run whose example, at line 7, was not seen to work."""
    from auditor.stops import Stop

    stop = Stop.ENVIRONMENT_BLOCKED if outcome == "blocked" else Stop.NOT_VERIFIED
    steps = (step(3, "pip install acme"), step(outcome=outcome, explanation="it needs a key"))
    usual = {"stop": stop, "steps": steps, "verdict_reason": "Line 7 was not tested: it needs a key."}
    return card("invalid", **usual | fields)


def step(line=7, text="acme.go()", outcome="passed", **fields):
    from auditor.scorecard import StepResult

    usual = {"page": "quickstart.md", "end_line": line, "kind": "code", "main_path": True}
    return StepResult(line=line, text=text, outcome=outcome, **usual | fields)


def failure(**fields):
    """A step that fails, for no proven cause."""
    return defect(**{"proven": False, "fails": True, "blame": "undetermined"} | fields)


def defect(**fields):
    """With `proven=False`, an opinion."""
    from auditor.scorecard import Finding

    usual = {"kind": "broken_example", "blame": "docs", "proven": True, "page": "quickstart.md", "line": 7}
    usual["fails"] = fields.get("proven", True)
    return Finding(**usual | {"quote": "acme.go()", "summary": "It fails.", "error": "NameError"} | fields)


def results(*cards, gate=None, skips=None, audit="Acme", **arms):
    """A suite of one cell, or of one for each keyword. An arm named `no_docs` has none. A tuple is a run's attempts."""
    from auditor.suite.attempts import Attempts
    from auditor.suite.stored_results import Results
    from auditor.suite.suite_plan import Slot, outline_of
    from auditor.suite.summarizing import summarize
    from auditor.summary import CellOutline, Gate

    arms = arms or {"agent": cards}
    cells = [
        CellOutline(name=name, audit=audit, reader=name, no_docs=name == "no_docs", config_hash=name) for name in arms
    ]
    slots = {Slot(name, number): each for name, its in arms.items() for number, each in enumerate(its, 1)}
    tries = {slot: each if isinstance(each, tuple) else (each,) for slot, each in slots.items()}
    runs = {slot: Attempts(slot.path, each[-1], each[:-1]) for slot, each in tries.items()}
    outline = outline_of(cells, max(1, *map(len, arms.values())), Gate(**gate or {}))
    return Results(summarize(outline, runs, skips or {}), runs)
