"""Conclusions from a literal replay: pure functions of the journey."""

from auditor.evidence.replay.findings import replay_findings

__all__ = ["replay_findings"]
