"""The JSON Schemas in `schemas/`, generated from the records. `make schemas` writes them again."""

import ast
import inspect
import json
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

from pydantic.json_schema import GenerateJsonSchema
from pydantic_core.core_schema import ModelSchema

from auditor.config import Audit
from auditor.config.plan_file import PlanFile
from auditor.config.suite import SuiteTables
from auditor.explanation import Explanation
from auditor.record import Record
from auditor.scorecard import Scorecard
from auditor.summary import Summary

_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


class _Described(GenerateJsonSchema):
    """Describes each field by its docstring. Pydantic's own option would read the source at every start."""

    def model_schema(self, schema: ModelSchema) -> dict[str, Any]:
        described = super().model_schema(schema)
        for name, docstring in _field_docstrings(schema["cls"]):
            if name in described["properties"]:
                described["properties"][name].setdefault("description", docstring)
        return described


def _field_docstrings(model: type) -> Iterator[tuple[str, str]]:
    for record in (each for each in model.__mro__ if issubclass(each, Record)):
        definition = ast.parse(inspect.getsource(record)).body[0]
        for pair in pairwise(ast.iter_child_nodes(definition)):
            match pair:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(docstring))):
                    yield name, inspect.cleandoc(docstring)


def scorecard_schema() -> dict[str, Any]:
    return _DIALECT | Scorecard.model_json_schema(mode="serialization", schema_generator=_Described)


def summary_schema() -> dict[str, Any]:
    return _DIALECT | Summary.model_json_schema(mode="serialization", schema_generator=_Described)


def explanation_schema() -> dict[str, Any]:
    return _DIALECT | Explanation.model_json_schema(mode="serialization", schema_generator=_Described)


def plan_schema() -> dict[str, Any]:
    return _DIALECT | PlanFile.model_json_schema(schema_generator=_Described)


def audit_schema() -> dict[str, Any]:
    """Returns the schema of an audit's TOML file, in which matrices and variants take the keys of `[runtime]`."""
    schema, suite = (each.model_json_schema(schema_generator=_Described) for each in (Audit, SuiteTables))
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
    "explanation.schema.json": explanation_schema,
    "audit.schema.json": audit_schema,
    "plan.schema.json": plan_schema,
}


def schema_text(name: str) -> str:
    return json.dumps(SCHEMAS[name](), indent=2) + "\n"
