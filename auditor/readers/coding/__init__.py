"""Readers that are other people's programs, run inside the sandbox: Claude Code, Codex and their kind."""

from auditor.readers.coding.coding_reader import CodingReader

__all__ = ["CodingReader"]
