"""Saves a TOML file that a command has drafted. One that is already there is never replaced unasked."""

from pathlib import Path

import typer

from auditor.errors import UsageError
from auditor.text import one_line


def may_replace(file: Path, *, asks: bool) -> bool:
    """True if the file exists and the user agrees. Raises `UsageError` if it cannot be written."""
    if file.suffix.lower() != ".toml" or file.is_dir():
        raise UsageError(f"--output: expected a file's name that ends in .toml, not {file}")
    if file.exists() and not (asks and typer.confirm(f"{one_line(str(file))} exists. Replace it?")):
        raise UsageError(f"{file} exists, and was left as it is; name another file with --output")
    return file.exists()


def save(file: Path, text: str, *, replace: bool) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("wb" if replace else "xb") as stream:
            stream.write(text.encode())
    except OSError as error:
        raise UsageError(f"{file}: {error.strerror}") from None
