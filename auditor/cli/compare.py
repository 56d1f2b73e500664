from pathlib import Path
from typing import Annotated

import typer

from auditor.cli.options import Json
from auditor.text import one_line


def compare(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="A run's or a suite's folder.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="Another.")],
    token_tolerance: Annotated[
        int, typer.Option(metavar="PERCENT", min=0, help="A larger rise in median tokens can be a regression.")
    ] = 20,
    as_json: Json = False,
) -> int:
    """Say what changed, and whether it is more than noise. Exits 4 on a regression, 3 if in doubt."""
    from rich.text import Text

    from auditor.cli.presenting import console_for_people
    from auditor.reports.terminal_report import STYLES, sentence
    from auditor.suite import comparison_wording, read_results
    from auditor.suite.comparison import compare_results

    comparison = compare_results(read_results(old), read_results(new), token_tolerance=token_tolerance)
    out, verdict = console_for_people(comparison, as_json=as_json), comparison_wording.verdict(comparison)
    out.print(Text.assemble((verdict.headline, f"bold {STYLES[verdict.tone]}"), f"\n{verdict.detail}"))
    for cell in comparison.cells:
        out.print(Text(f"\nCell: {one_line(cell.title)}", style="bold"))
        for tone, words in comparison_wording.sentences(cell):
            out.print(Text("• ") + sentence(words), style=None if tone == "neutral" else STYLES[tone])
    for title, reason in comparison.not_compared.items():
        out.print(Text(f"\nNot compared: {one_line(title)}, since {reason}."))
    return comparison.exit_code
