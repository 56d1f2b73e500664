"""Suites of runs: plans them, runs them, summarises them and compares them."""

from auditor.suite.runner import SuiteOptions, run_suite
from auditor.suite.stored_results import merge_shards, read_results, report_suite
from auditor.suite.suite_plan import SuitePlan, plan_suite

__all__ = ["SuiteOptions", "SuitePlan", "merge_shards", "plan_suite", "read_results", "report_suite", "run_suite"]
