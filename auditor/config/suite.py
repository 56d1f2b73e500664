"""The `[matrix]` and `[[variants]]` tables, which turn one audit into several arms."""

import math
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any, NamedTuple, Self

from pydantic import Field, model_validator

from auditor.config.tables import Audit, Runtime
from auditor.config.values import DocsLocation, Text
from auditor.record import Record

NO_DOCS = "no-docs"
MAX_ARMS = 500

MODEL_KEYS = frozenset(
    {"model_id", "inference_provider", "model_base_url", "model_api_key_env", "model_timeout_seconds"}
    | {"input_usd_per_million", "output_usd_per_million", "agent_persona", "max_steps", "max_cost_usd"}
)
"""The keys of `[runtime]` that a literal replay has no use for."""
_SELF_EXPLAINING = ("model_id", "inference_provider", "agent_persona", "docker_image")


class Variant(Record):
    name: Text
    """`no-docs` is built in: the reader gets only the task. A variant with no changes names the audit as written."""
    docs_url: DocsLocation | None = None
    runtime: dict[str, Any] = Field(default_factory=dict)
    """Replaces these keys of `[runtime]`."""

    @property
    def keys(self) -> dict[str, Any]:
        return ({"no_docs": True} if self.name.lower() == NO_DOCS else {}) | self.runtime

    @property
    def is_baseline(self) -> bool:
        return not self.docs_url and not self.keys


class SuiteTables(Record):
    matrix: dict[str, tuple[Any, ...]] = Field(default_factory=dict)
    """Keys of `[runtime]`, each with a list of values. Every combination is run."""
    variants: tuple[Variant, ...] = ()
    """Further arms, run beside the audit as written."""

    @model_validator(mode="after")
    def _can_be_told_apart(self) -> Self:
        for key, values in self.matrix.items():
            if not values:
                raise ValueError(f"matrix.{key}: is empty")
        names = [variant.name.lower() for variant in self.variants]
        if len(set(names)) < len(names):
            raise ValueError("variants: two have the same name")
        if sum(variant.is_baseline for variant in self.variants) > 1:
            raise ValueError("variants: two change nothing; give one of them a docs_url or a runtime table")
        if math.prod(map(len, self.matrix.values())) * (len(names) + 1) > MAX_ARMS:
            raise ValueError(f"matrix: it gives more than {MAX_ARMS} arms")
        return self

    def combinations(self) -> Iterator[tuple[dict[str, Any], Variant | None]]:
        """Yields each point of the matrix with each variant, the audit as written first."""
        baseline = next((variant for variant in self.variants if variant.is_baseline), None)
        others = [variant for variant in self.variants if not variant.is_baseline]
        for values in product(*self.matrix.values()):
            for variant in (baseline, *others):
                yield dict(zip(self.matrix, values, strict=True)), variant


class Arm(NamedTuple):
    reader: str
    """The arm's label: the reader, its model and the matrix's other choices."""
    variant: str
    audit: Audit
    baseline: str | None = None
    """For a variant that changes something: the `reader` of the arm that it varies."""
    obstacle: str = ""
    """Why it cannot run."""


def reader_label(runtime: Runtime, point: Mapping[str, object]) -> str:
    keys = dict.fromkeys([*(["model_id"] if runtime.reader == "agent" or runtime.has_proxy else []), *point])
    values = runtime.model_dump(mode="json")
    parts = [
        str(values[key]) if key in _SELF_EXPLAINING else f"{key}={values[key]}"
        for key in keys
        if key != "reader" and (runtime.has_agent or key not in MODEL_KEYS)
    ]
    return " · ".join([runtime.reader, *parts])
