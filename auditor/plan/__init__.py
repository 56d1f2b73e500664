"""What pages ask their reader to do. Rules draft it, and the entries of a plan file correct them."""

from auditor.plan.drafting_rules import draft_plan, ecosystem_for

__all__ = ["draft_plan", "ecosystem_for"]
