from pathlib import Path
from typing import Annotated

import typer

from auditor.cli.options import DEFAULT_OUTPUT, Json, Output


def merge(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="The folders that `run --shard` wrote.")],
    output: Output = DEFAULT_OUTPUT,
    as_json: Json = False,
) -> int:
    """Join shards into their suite, and gate on the whole."""
    from auditor.cli.presenting import present_suite
    from auditor.suite import merge_shards

    return present_suite(merge_shards(folders, output), output, as_json=as_json)
