"""Carries a plan's steps out in a sandbox, and records what happened. Whose fault a failure is, is decided later."""

from auditor.replay.replayer import OUT_OF_TIME, Checkpoint, replay

__all__ = ["OUT_OF_TIME", "Checkpoint", "replay"]
