"""Calls to the Docker engine, with its errors translated."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import docker
from docker.errors import APIError, DockerException, NotFound

from auditor.errors import RunError, SandboxError


@contextmanager
def engine(problem: str, *, timeout: int = 60, failure: type[RunError] = SandboxError) -> Iterator[docker.APIClient]:
    try:
        with docker.from_env(timeout=timeout).api as api:
            yield api
    except (DockerException, OSError) as error:
        raise failure(f"{problem} ({getattr(error, 'explanation', None) or error})") from error


def remove_container(identifier: str) -> None:
    with engine(f"Docker could not remove container {identifier[:12]}", timeout=15) as api, suppress(NotFound):
        try:
            api.remove_container(identifier, force=True, v=True)
        except APIError as error:
            if error.status_code != 409:  # The engine is already removing it.
                raise
            api.wait(identifier, condition="removed", timeout=15)
