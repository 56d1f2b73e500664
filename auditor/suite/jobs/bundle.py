"""Packs all that a Job needs into one archive: this code, its dependencies' versions, the plan and local files."""

import io
import os
import zipfile
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

from auditor.config import Audit
from auditor.config.additions import read_additions
from auditor.config.values import is_loopback, is_url
from auditor.docs.confinement import Confinement
from auditor.errors import PageError, UsageError
from auditor.gitignore import WorkTree, repository_of
from auditor.hub.deployment import space_files
from auditor.suite.jobs.job_spec import FILES, JOB_SPEC, REQUIREMENTS, JobSpec
from auditor.suite.suite_plan import SuitePlan, local_docs

MAX_BUNDLE_BYTES = 100_000_000
_NOT_DOCS = {"node_modules", "site-packages", "venv", "__pycache__"}


def plan_for_jobs(plan: SuitePlan) -> SuitePlan:
    """Returns the plan with `auto` sandboxes changed to Hugging Face Sandboxes, since a Job has no Docker engine."""
    audits = {name: _for_a_job(audit) for name, audit in plan.audits.items()}
    cells = tuple(cell.model_copy(update={"config_hash": audits[cell.name].digest}) for cell in plan.outline.cells)
    return plan.model_copy(update={"audits": audits, "outline": plan.outline.model_copy(update={"cells": cells})})


def pack(spec: JobSpec) -> bytes:
    """Returns the archive. Local files keep their relative places, so that each page has the same name in the Job."""
    plan = spec.plan
    bases = {name: base.resolve() for name, base in plan.bases.items()}
    files = {file for name, audit in plan.audits.items() for file in _local_files(audit, bases[name])}
    if sum(file.stat().st_size for file in files if file.is_file()) > MAX_BUNDLE_BYTES:
        raise UsageError(f"--on hf-jobs: the local docs' repository is over {MAX_BUNDLE_BYTES // 10**6} MB; use a URL")
    top = os.path.commonpath([*bases.values(), *(file.parent for file in files)])
    moved = plan.model_copy(update={"bases": {name: FILES / base.relative_to(top) for name, base in bases.items()}})
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for source, content in space_files().items():
            if source.startswith("auditor/"):
                archive.writestr(source, content)
        archive.writestr(REQUIREMENTS, "\n".join(_pinned_dependencies()))
        archive.writestr(JOB_SPEC, spec.model_copy(update={"plan": moved}).model_dump_json())
        for path in sorted({*files, *bases.values()}):
            if path.name == ".git":  # An empty `.git` marks the repository's top. Its contents are never sent.
                archive.mkdir((FILES / path.relative_to(top)).as_posix())
            else:
                archive.write(path, FILES / path.relative_to(top))
    return buffer.getvalue()


def _for_a_job(audit: Audit) -> Audit:
    target, runtime = audit.target, audit.runtime
    model_server = runtime.model_base_url if runtime.has_agent else None
    for url in filter(None, [target.docs_url, target.repository_url, model_server]):
        if is_url(url) and is_loopback(url):
            raise UsageError(f"--on hf-jobs: a Job cannot reach {url}, which is on this machine")
    if Path(target.docs_url).expanduser().is_absolute():
        raise UsageError(f"--on hf-jobs: write {target.docs_url} relative to its TOML file")
    for name in runtime.bound_secrets:
        raise UsageError(
            f"--on hf-jobs: the secret {name} is bound to a host, and the hf sandbox has no gate to keep it outside; "
            "run the suite on this machine"
        )
    if runtime.sandbox_backend == "docker":
        raise UsageError("--on hf-jobs: a Job has no Docker engine; add --sandbox hf")
    if runtime.sandbox_backend != "auto":
        return audit
    return audit.model_copy(update={"runtime": runtime.model_copy(update={"sandbox_backend": "hf"})})


def _pinned_dependencies() -> list[str]:
    requirements = map(Requirement, metadata.requires("readiness-audit") or [])
    needed = [each.name for each in requirements if not each.marker or each.marker.evaluate({"extra": ""})]
    return [f"{name}=={metadata.version(name)}" for name in needed]


def _local_files(audit: Audit, base: Path) -> Iterator[Path]:
    runtime = audit.runtime
    if runtime.checkout:
        raise UsageError("runtime.checkout: a checkout is not uploaded to Jobs; run this audit here")
    additions = read_additions(runtime, base)
    folders = zip(
        [*runtime.skills, *runtime.plugins, runtime.template],
        [*additions.skills.values(), *additions.plugins.values(), additions.template],
        strict=True,
    )
    added = [f"{folder}/{path}" for folder, files in folders for path in files]
    yield from (Path(os.path.normpath(base / path)) for path in filter(None, [*added, runtime.agents_md]))
    for path in filter(None, [*runtime.skills, *runtime.plugins, runtime.template]):
        if repository := repository_of((base / path).resolve()):
            yield repository / ".git"
    if docs := local_docs(audit, base):
        yield from _docs_files(docs)


def _docs_files(docs: Confinement) -> Iterator[Path]:
    """Yields the docs' files: all that Git tracks, or else the docs' folder. Private files are never included."""
    candidates = [docs.root / name for name in WorkTree(docs.root).tracked]
    if (docs.root / ".git").exists():
        yield docs.root / ".git"
    if not any(file.is_relative_to(docs.folder) for file in candidates):
        candidates += [
            file for file in docs.folder.rglob("*") if _NOT_DOCS.isdisjoint(file.relative_to(docs.root).parts)
        ]
    files = [file for file in filter(None, [docs.named_file, *candidates]) if _may_be_read(docs, file)]
    yield from files
    # Git's rules go too, so that a link to an ignored page is not called dead there.
    rules = {folder / ".gitignore" for file in files for folder in docs.up_from(file.parent)}
    yield from (file for file in rules if file.is_file() and not file.is_symlink())


def _may_be_read(docs: Confinement, file: Path) -> bool:
    try:
        real = docs.checked(file, file.name)
    except PageError:
        return False
    return real.is_file() and not docs.is_ignored(real)
