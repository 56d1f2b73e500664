"""Sets up the Space, its dataset, its bucket and their collection. Each step changes only what differs."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

from huggingface_hub import RepoFile

from auditor import __version__, bundled
from auditor.gitignore import IgnoredFiles
from auditor.hub.client import FILES_PER_COMMIT, Hub, checked_name
from auditor.hub.dataset import Dataset
from auditor.text import count

DATASET_VARIABLE = "RESULTS_DATASET"
BUCKET_VARIABLE = "RESULTS_BUCKET"
PUBLISH_TOKEN_SECRET = "RESULTS_PUBLISH_TOKEN"
SPACE_NAME = "readiness-audit"
COLLECTION_TITLE = "Readiness audit"

_PACKAGE = Path(__file__).parents[1]
_ROOT_FILES = {"requirements.txt": "requirements.txt", "README.md": "space_README.md", "app.py": "app.py"}
_OUR_FOLDERS = ("auditor/", "examples/")
_NOT_SOURCE = {"__pycache__", "_examples", "_space", "audit-results", "node_modules", "previous"}


@dataclass(frozen=True, kw_only=True)
class Deployment:
    space: str
    dataset: str
    bucket: str

    @classmethod
    def named(cls, space: str, dataset: str | None = None, bucket: str | None = None) -> Self:
        space = checked_name(space, "Space")
        return cls(
            space=space,
            dataset=checked_name(dataset or f"{space}-results", "dataset"),
            bucket=checked_name(bucket or f"{space}-runs", "bucket"),
        )

    @classmethod
    def found_on(cls, hub: Hub, space: str | None, dataset: str | None, bucket: str | None) -> Self:
        """Returns the deployment.

        A dataset or bucket that is not named stays as the Space has it, so no results are lost.
        """
        space = space or f"{hub.user_name()}/{SPACE_NAME}"
        space = cls.named(space, dataset, bucket).space
        variables = hub.persist(f"read the settings of {space}", partial(_variables, hub, space))
        return cls.named(space, dataset or variables.get(DATASET_VARIABLE), bucket or variables.get(BUCKET_VARIABLE))


class Step(NamedTuple):
    purpose: str
    take: Callable[[], object]


def plan(hub: Hub, deployment: Deployment, publish_token: str | None) -> list[Step]:
    """Returns the steps of a deployment. Nothing is sent to the Hub until a step is run."""

    def step(purpose: str, work: Callable[[], object]) -> Step:
        return Step(purpose, partial(hub.persist, purpose, work))

    space, bucket, dataset = deployment.space, deployment.bucket, Dataset(hub, deployment.dataset)
    files = space_files()
    variables = {DATASET_VARIABLE: dataset.name, BUCKET_VARIABLE: bucket}
    create_space = partial(hub.api.create_repo, space, repo_type="space", space_sdk="gradio", exist_ok=True)
    steps = [
        # This comes first, since it is the step that fails for an account without a paid plan.
        step(f"create the Space {space}, if it is missing", create_space),
        Step(
            f"create the public dataset {dataset.name}, if it is missing",
            partial(dataset.create_if_missing, private=False),
        ),
        Step("write the dataset's card and schema", dataset.describe),
        step(f"create the private bucket {bucket}, if it is missing", partial(hub.require_private_bucket, bucket)),
        step(f"set the variables {' and '.join(variables)}", partial(_set_variables, hub, space, variables)),
    ]
    if publish_token:
        set_secret = partial(hub.api.add_space_secret, space, PUBLISH_TOKEN_SECRET, publish_token)
        steps.append(step(f"set the secret {PUBLISH_TOKEN_SECRET}", set_secret))
    return [
        *steps,
        step(f"bring the Space's {count(len(files), 'file')} up to date", partial(_upload, hub, space, files)),
        step(f'group all three in the collection "{COLLECTION_TITLE}"', partial(_collect, hub, deployment)),
    ]


def space_files() -> dict[str, bytes]:
    """Returns the Space's files. The package goes as source, since requirements are installed before files arrive."""
    in_wheel = _PACKAGE / "_space"
    root = in_wheel if in_wheel.is_dir() else _PACKAGE.parent
    files = dict(_sources(_PACKAGE, "auditor")) | dict(_sources(bundled.examples(), "examples"))
    if root != in_wheel:
        ignored = IgnoredFiles(root.resolve())
        files = {path: content for path, content in files.items() if root.resolve() / path not in ignored}
    return files | {path: (root / name).read_bytes() for path, name in _ROOT_FILES.items()}


def _sources(folder: Path, path: str) -> Iterator[tuple[str, bytes]]:
    """Yields the source files under a folder, leaving out caches, results and hidden files such as `.env`."""
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith(".") or entry.name in _NOT_SOURCE or _leads_elsewhere(entry):
            continue
        if not entry.is_dir():
            yield f"{path}/{entry.name}", entry.read_bytes()
        elif not (entry / "pyvenv.cfg").exists():
            yield from _sources(entry, f"{path}/{entry.name}")


def _leads_elsewhere(entry: Path) -> bool:
    """True for a symbolic link, unless the installer made every file a link, as some do."""
    return entry.is_symlink() and (entry.is_dir() or not Path(__file__).is_symlink())


def _variables(hub: Hub, space: str) -> dict[str, str]:
    if not hub.api.repo_exists(space, repo_type="space"):
        return {}
    return {name: variable.value for name, variable in hub.api.get_space_variables(space).items()}


def _set_variables(hub: Hub, space: str, wanted: Mapping[str, str]) -> None:
    """Sets only the variables that differ, since each change restarts the Space."""
    for name, value in wanted.items() - _variables(hub, space).items():
        hub.api.add_space_variable(space, name, value)


def _upload(hub: Hub, space: str, files: Mapping[str, bytes]) -> None:
    head = hub.head("space", space)
    tree = hub.api.list_repo_tree(space, repo_type="space", revision=head, recursive=True)
    there = {entry.path: entry for entry in tree if isinstance(entry, RepoFile)}
    changes: list[tuple[str, bytes | None]] = [
        (path, content) for path, content in files.items() if path not in there or not _holds(there[path], content)
    ]
    changes += [(path, None) for path in there if path.startswith(_OUR_FOLDERS) and path not in files]
    for start in range(0, len(changes), FILES_PER_COMMIT):
        some = dict(changes[start : start + FILES_PER_COMMIT])
        head = hub.commit("space", space, some, parent=head, message=f"Deploy readiness-audit {__version__}")


def _holds(file: RepoFile, content: bytes) -> bool:
    git_blob = f"blob {len(content)}\0".encode() + content
    return file.blob_id == hashlib.sha1(git_blob, usedforsecurity=False).hexdigest()


def _collect(hub: Hub, deployment: Deployment) -> None:
    slug = hub.api.create_collection(
        COLLECTION_TITLE,
        namespace=deployment.space.partition("/")[0],
        description="Can an agent finish a quickstart from the docs alone? The app and its results.",
        exists_ok=True,
    ).slug
    hub.api.add_collection_item(slug, deployment.space, "space", exists_ok=True)
    hub.api.add_collection_item(slug, deployment.dataset, "dataset", exists_ok=True)
    hub.api.add_collection_item(slug, deployment.bucket, "bucket", exists_ok=True)
