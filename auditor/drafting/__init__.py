"""Helps with writing an audit: drafts one from a page, and opens a sandbox to try things in."""

from auditor.drafting.draft import Draft, draft_audit
from auditor.drafting.rehearsal import open_shell
from auditor.drafting.toml import render_toml

__all__ = ["Draft", "draft_audit", "open_shell", "render_toml"]
