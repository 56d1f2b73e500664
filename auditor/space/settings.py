"""How the app is set up, from the variables that a Space or its owner sets."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from auditor.bundled import examples
from auditor.errors import UsageError
from auditor.hub.client import checked_name
from auditor.hub.deployment import BUCKET_VARIABLE, DATASET_VARIABLE, PUBLISH_TOKEN_SECRET

LOOPBACK = "127.0.0.1"
DEFAULT_PORT = 7860


@dataclass(frozen=True, repr=False)
class Provider:
    """The OpenID provider at which visitors sign in."""

    url: str
    client_id: str
    client_secret: str


@dataclass(frozen=True, kw_only=True, repr=False)
class Settings:
    public: bool
    """True for the restricted form, the only one that may be exposed to the public."""
    folder: Path
    curated: tuple[Path, ...]
    host: str = LOOPBACK
    port: int = DEFAULT_PORT
    space_hosts: tuple[str, ...] = ()
    provider: Provider | None = None
    owner_token: str | None = None
    """Set only when the owner has chosen to pay for visitors' curated runs."""
    dataset: str | None = None
    bucket: str | None = None
    publish_token: str | None = None

    @classmethod
    def from_environment(
        cls, environment: Mapping[str, str], folder: Path, *, port: int | None = None, always_local: bool = False
    ) -> Self:
        given = {name: value.strip() for name, value in environment.items() if value.strip()}
        on_a_space = "SPACE_ID" in given
        port = _port(given) if port is None else port
        quickstart, dataset = examples() / "smolagents-quickstart.toml", _name(given, DATASET_VARIABLE)
        if always_local or not (on_a_space or "OAUTH_CLIENT_ID" in given):
            free = examples() / "demo" / "faulty" / "audit.toml"
            return cls(public=False, folder=folder, curated=(free, quickstart), port=port, dataset=dataset)
        return cls(
            public=True,
            folder=folder,
            curated=(quickstart,),
            host=given.get("GRADIO_SERVER_NAME", "0.0.0.0" if on_a_space else LOOPBACK),
            port=port,
            space_hosts=tuple(given.get("SPACE_HOST", "").replace(",", " ").split()),
            provider=_provider(given),
            owner_token=given.get("HF_TOKEN") if given.get("ENABLE_LIVE_AUDITS") == "1" else None,
            dataset=dataset,
            bucket=_name(given, BUCKET_VARIABLE),
            publish_token=given.get(PUBLISH_TOKEN_SECRET),
        )

    @property
    def publishes(self) -> bool:
        return bool(self.dataset and self.publish_token)


def _name(given: Mapping[str, str], variable: str) -> str | None:
    return checked_name(given[variable], f"repository in {variable}") if variable in given else None


def _port(given: Mapping[str, str]) -> int:
    port = given.get("GRADIO_SERVER_PORT", str(DEFAULT_PORT))
    if not port.isdecimal() or int(port) > 65535:
        raise UsageError(f"GRADIO_SERVER_PORT: expected a port's number, such as {DEFAULT_PORT}")
    return int(port)


def _provider(given: Mapping[str, str]) -> Provider | None:
    names = ("OPENID_PROVIDER_URL", "OAUTH_CLIENT_ID", "OAUTH_CLIENT_SECRET")
    if "OAUTH_CLIENT_ID" not in given:
        return None
    if missing := [name for name in names if name not in given]:
        raise UsageError(f"sign-in needs {' and '.join(missing)} as well as OAUTH_CLIENT_ID")
    return Provider(*(given[name] for name in names))
