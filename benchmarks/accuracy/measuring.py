"""Runs `readiness-audit check` on a case, as a user would, and counts how it did."""

import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from auditor.scorecard import Finding, Scorecard
from auditor.suite.statistics import Share, wilson_interval
from benchmarks.accuracy.cases import Case

_PINS = "/workspace/constraints.txt"


@dataclass(frozen=True)
class Result:
    case: Case
    defects: Sequence[Finding]
    """The findings that are proven, and blamed on the docs."""
    has_verdict: bool = True

    @property
    def on_the_fault(self) -> list[Finding]:
        return [d for d in self.defects if d.line and self.case.is_located_by(d.line, d.end_line or d.line)]

    @property
    def is_repaired(self) -> bool:
        return any(defect.fix_verified for defect in self.on_the_fault)

    @property
    def verdict(self) -> str:
        if not self.defects:
            return "no verdict" if not self.has_verdict else "clean" if self.case.healthy else "missed"
        if self.case.healthy:
            return "false alarm"
        return "repaired" if self.is_repaired else "located" if self.on_the_fault else "found elsewhere"


def measure(case: Case, page: Path, sandbox: str, *, fix: bool) -> Result:
    with tempfile.TemporaryDirectory() as output:
        call = [sys.executable, "-m", "auditor", "check", str(page), "--output", output, *(["--fix"] if fix else [])]
        call += ["--sandbox", sandbox, "--network", "packages", "--env", f"PIP_CONSTRAINT={_PINS}"]
        for step in [f"printf '%s\\n' {shlex.join(case.constraints)} > {_PINS}", *case.setup]:
            call += ["--setup", step]
        done = subprocess.run(call, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
        file = Path(output, "scorecard.json")
        if not file.exists():
            raise SystemExit(f"{case.name} could not be checked: {done.stderr}")
        card = Scorecard.model_validate_json(file.read_bytes())
    return Result(case, [finding for finding in card.findings if finding.is_proven_defect], card.status != "invalid")


def figures(results: Sequence[Result]) -> dict[str, Share]:
    """Returns the rates. A run with no verdict counts as a miss on a faulty page, and is never counted as clean."""
    faulty = [result for result in results if not result.case.healthy]
    healthy = [result for result in results if result.case.healthy]
    outcomes = {
        "found": [bool(result.defects) for result in faulty],
        "located": [bool(result.on_the_fault) for result in faulty],
        "repaired": [result.is_repaired for result in faulty],
        "false alarms": [bool(result.defects) for result in healthy],
        "clean": [result.verdict == "clean" for result in healthy],
    }
    return {name: Share(sum(hits), len(hits)) for name, hits in outcomes.items() if hits}


def described(share: Share) -> str:
    low, high = wilson_interval(share)
    return f"{share.hits} of {share.runs}, {share.rate:.0%} (95% interval {low:.0%} to {high:.0%})"
