"""The secrets that a run is given. They are passed in explicitly, so that runs in one process never share them."""

import hashlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from auditor.config import Runtime
from auditor.config.readers import PROVIDERS
from auditor.errors import UsageError
from auditor.redaction import MIN_SECRET_LENGTH

_KIND_OF_KEY = re.compile(r"(?:[a-z]{1,6}[_-]){1,2}(?=.{20})(?=.*[A-Z\d])")
"""A prefix such as `sk_test_`, before a long random part."""


@dataclass(frozen=True)
class BoundSecret:
    """A secret that stays outside the sandbox, and is sent only to these hosts and ports."""

    name: str
    value: str = field(repr=False)
    endpoints: tuple[tuple[str, int], ...]

    @property
    def placeholder(self) -> str:
        """What the sandbox holds. It has the key's prefix and length, since clients check those."""
        start = (kind[0] if (kind := _KIND_OF_KEY.match(self.value)) else "") + "placeholder"
        filler = hashlib.shake_128(self.name.encode()).digest(max(len(self.value) - len(start), 8))
        return start + "".join(chr(ord("a") + byte % 26) for byte in filler)


@dataclass(frozen=True, kw_only=True, repr=False)
class Credentials:
    hub_token: str | None = None
    """For Inference Providers and Hugging Face Sandboxes, and no other server."""
    hub_namespace: str | None = None
    model_key: str | None = None
    """For `model_base_url`, or a coding agent's provider."""
    secrets: Mapping[str, str] = field(default_factory=dict)
    """The value of each of the audit's secrets, by its name."""

    @classmethod
    def from_environment(cls, runtime: Runtime) -> Self:
        credentials = cls(
            hub_token=os.environ.get("HF_TOKEN", "").strip() or None,
            model_key=_model_key(runtime),
            secrets={name: _secret(name) for name in runtime.secret_names},
        )
        credentials.bound(runtime)  # So that a bad value is refused before anything starts.
        return credentials

    def bound(self, runtime: Runtime) -> tuple[BoundSecret, ...]:
        """Returns the secrets that are bound to hosts. Raises `UsageError` for one that could not be kept outside."""
        hosts = runtime.bound_secrets
        bound = tuple(
            BoundSecret(name, value, tuple(hosts[name])) for name, value in self.secrets.items() if name in hosts
        )
        for secret in bound:
            if not (secret.value.isascii() and secret.value.isprintable()):
                raise UsageError(f"runtime.secrets: {secret.name} is bound to a host, so it must be one line of ASCII")
            for name in (name for name, value in self.secrets.items() if name not in hosts and secret.value in value):
                raise UsageError(f"runtime.secrets: {name} would take {secret.name} into the sandbox; bind it too")
        return bound

    @property
    def values(self) -> list[str]:
        return [value for value in (self.hub_token, self.model_key, *self.secrets.values()) if value]


def model_key_variable(runtime: Runtime) -> str | None:
    """Returns the name of the variable that holds the model's key, if one is needed.

    A provider's usual variable is used only for that provider, never for a server that the TOML names.
    """
    if runtime.has_agent and runtime.model_api_key_env:
        return runtime.model_api_key_env
    if runtime.has_proxy and not runtime.model_base_url:
        return PROVIDERS[runtime.inference_provider].key_variable
    return None


def _model_key(runtime: Runtime) -> str | None:
    name = model_key_variable(runtime)
    if name and name == runtime.model_api_key_env:
        return _variable(name, "model_api_key_env")
    return os.environ.get(name or "", "").strip() or None


def _variable(name: str, key: str) -> str:
    if not (value := os.environ.get(name, "").strip()):
        raise UsageError(f"runtime.{key}: the variable {name} is not set")
    return value


def _secret(name: str) -> str:
    if len(value := _variable(name, "secrets")) < MIN_SECRET_LENGTH:
        raise UsageError(f"runtime.secrets: {name} is under {MIN_SECRET_LENGTH} characters, too short to redact safely")
    return value
