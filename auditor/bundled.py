"""The examples that ship with the package."""

from pathlib import Path

_PACKAGE = Path(__file__).parent


def examples() -> Path:
    """Returns the examples folder, which is inside the package in a wheel and beside it in a checkout."""
    inside = _PACKAGE / "_examples"
    return inside if inside.is_dir() else _PACKAGE.parent / "examples"
