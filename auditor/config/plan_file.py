"""A plan as a file: its pages, the options of `check`, and entries that correct the rules."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from auditor.config.plan_entry import PlanEntry
from auditor.config.service_spec import ServiceSpecs
from auditor.config.tables import Audit, BackendName, Network
from auditor.config.values import AnyCase, DocsLocation, HostName, Secret, Text, VariableName, is_url, origin_of
from auditor.errors import UsageError
from auditor.gitignore import repository_of
from auditor.record import Record

_RUNTIME_KEYS = {
    "setup": "setup_commands",
    "env": "env",
    "network": "network",
    "sandbox": "sandbox_backend",
    "template": "template",
    "checkout": "checkout",
    "services": "services",
    "secrets": "secrets",
    "allowed_hosts": "allowed_hosts",
}
FOLDER_KEYS = ("template", "checkout")


class PlanFile(Record):
    version: Literal[1]
    pages: tuple[DocsLocation, ...] = Field(min_length=1)
    """Files, folders and URLs. A path is relative to this file."""
    in_order: bool = Field(False, strict=True)
    """Follow them as one tutorial, in one sandbox. Otherwise each page is checked by itself."""
    exclude: tuple[Text, ...] = ()
    """Pages or subfolders to leave out, by the end of their paths. `*` stands for anything."""
    setup: tuple[Text, ...] = ()
    """Commands to run in the sandbox first."""
    env: dict[VariableName, str] = Field(default_factory=dict)
    network: Annotated[Network, AnyCase] | None = None
    sandbox: Annotated[BackendName, AnyCase] | None = None
    template: Text | None = None
    """A folder to copy into the sandbox, at or below this file's own."""
    checkout: Text | None = None
    """The product's source, to install in place of its release."""
    services: ServiceSpecs = ()
    secrets: tuple[Secret, ...] = ()
    allowed_hosts: tuple[HostName, ...] = ()
    blocks: tuple[PlanEntry, ...] = ()

    @classmethod
    def of_audit(cls, audit: Audit, pages: list[str], folder: Path) -> "PlanFile":
        """Builds a plan file for `folder` from an audit whose paths are relative to the working directory."""
        runtime = audit.runtime.model_dump(exclude_defaults=True)
        options = {key: runtime[name] for key, name in _RUNTIME_KEYS.items() if name in runtime}
        for key in (key for key in FOLDER_KEYS if key in options):
            options[key] = _from_folder(options[key], folder)
            is_in_the_repository = key == "checkout" and (folder / options[key]).resolve().is_relative_to(
                repository_of(folder.resolve()) or folder.resolve()
            )
            if Path(options[key]).parts[:1] == ("..",) and not is_in_the_repository:
                raise UsageError(f"--{key}: a plan can copy only from its own folder; put --output further up")
        places = tuple(_from_folder(page, folder) for page in pages)
        return cls(version=1, pages=places, in_order=audit.target.in_order, **options)

    def is_a_site(self, folder: Path) -> bool:
        """True if it has several pages to check apart. `folder` is the plan's own."""
        return not self.in_order and (len(self.pages) > 1 or (folder / self.pages[0]).is_dir())

    def with_options_of(self, audit: Audit) -> "PlanFile":
        """Takes from a run's audit each option that this file does not set. A folder's place is unknown."""
        runtime = audit.runtime.model_dump(exclude_defaults=True)
        options = {
            key: runtime[name] for key, name in _RUNTIME_KEYS.items() if name in runtime and key not in FOLDER_KEYS
        }
        return PlanFile.model_validate(options | self.model_dump(exclude_defaults=True))

    def added_to(self, tables: dict[str, Any], folder: Path) -> dict[str, Any]:
        """Returns an audit's tables with this plan in them. `folder` is the plan's, as seen from the audit."""
        target, written = tables["target"], self.model_dump(exclude_defaults=True)
        runtime = {name: written[key] for key, name in _RUNTIME_KEYS.items() if key in written}
        runtime |= {key: os.path.normpath(folder / written[key]) for key in FOLDER_KEYS if key in written}
        later: dict[str, Any] = further_pages(list(self.pages if self.in_order else self.pages[:1]))
        later |= {"in_order": True, "exclude": self.exclude} if self.in_order else {}
        later["allowed_web_origins"] += target.get("allowed_web_origins", [])
        target = {**target, **later, "blocks": [*written.get("blocks", ()), *target.get("blocks", ())]}
        return tables | {"target": target, "runtime": runtime | tables.get("runtime", {})}


def further_pages(pages: list[str]) -> dict[str, list[str]]:
    """Returns the `[target]` keys that make an audit follow the pages after the first."""
    first, *others = pages
    links = [page if is_url(first) else _from_folder(page, Path(first).parent) for page in others]
    return {"then_pages": links, "allowed_web_origins": sorted(set(map(origin_of, filter(is_url, others))))}


def _from_folder(place: str, folder: Path) -> str:
    return place if is_url(place) else Path(os.path.relpath(Path(place).expanduser(), folder)).as_posix()
