"""The JSON Schemas in `schemas/`, generated from the records. `make schemas` writes them again."""

import json
from collections.abc import Callable
from typing import Any

from auditor.config import Audit
from auditor.config.plan_file import PlanFile
from auditor.config.suite import SuiteTables
from auditor.scorecard import Scorecard
from auditor.summary import Summary

_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


def scorecard_schema() -> dict[str, Any]:
    return _DIALECT | Scorecard.model_json_schema(mode="serialization")


def summary_schema() -> dict[str, Any]:
    return _DIALECT | Summary.model_json_schema(mode="serialization")


def plan_schema() -> dict[str, Any]:
    return _DIALECT | PlanFile.model_json_schema()


def audit_schema() -> dict[str, Any]:
    """Returns the schema of an audit's TOML file, in which matrices and variants take the keys of `[runtime]`."""
    schema, suite = Audit.model_json_schema(), SuiteTables.model_json_schema()
    lists = {
        key: {"type": "array", "items": value, "minItems": 1}
        for key, value in schema["$defs"]["Runtime"]["properties"].items()
    }
    suite["properties"]["matrix"] |= {"properties": lists, "additionalProperties": False}
    suite["$defs"]["Variant"]["properties"]["runtime"]["$ref"] = "#/$defs/Runtime"
    return _DIALECT | schema | {part: schema[part] | suite[part] for part in ("$defs", "properties")}


SCHEMAS: dict[str, Callable[[], dict[str, Any]]] = {
    "scorecard.schema.json": scorecard_schema,
    "summary.schema.json": summary_schema,
    "audit.schema.json": audit_schema,
    "plan.schema.json": plan_schema,
}


def schema_text(name: str) -> str:
    return json.dumps(SCHEMAS[name](), indent=2) + "\n"
