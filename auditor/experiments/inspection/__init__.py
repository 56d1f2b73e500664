"""Gathers facts about installed packages and links, which `diagnosis.contradictions` compares with the page."""

from auditor.experiments.inspection.link_check import inspect_links
from auditor.experiments.inspection.mentions import search_for_names
from auditor.experiments.inspection.packages import inspect_claims, list_packages

__all__ = ["inspect_claims", "inspect_links", "list_packages", "search_for_names"]
