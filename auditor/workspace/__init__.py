"""Sandboxes as readers and checks use them: prepared, recorded, and sure to end."""

from auditor.sandbox.terminal import Checkpoint
from auditor.workspace.lifetimes import Workspaces
from auditor.workspace.recording import Workspace

__all__ = ["Checkpoint", "Workspace", "Workspaces"]
