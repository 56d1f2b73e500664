"""Readers that are third-party coding agents, such as Claude Code and Codex, run inside the sandbox."""

from auditor.readers.coding.coding_reader import CodingReader

__all__ = ["CodingReader"]
