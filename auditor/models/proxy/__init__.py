"""A proxy between a coding agent and its provider. It adds the key, enforces the caps, and records the traffic."""

from auditor.models.proxy.server import PLACEHOLDER_KEY, ModelProxy

__all__ = ["PLACEHOLDER_KEY", "ModelProxy"]
