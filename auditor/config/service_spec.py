"""A server that every sandbox finds on its localhost: a known one by name, an image, or a start command."""

import re
import shlex
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field, WrapSerializer, model_validator

from auditor.config.values import Text, VariableName
from auditor.known_services import KNOWN_SERVICES, KnownService
from auditor.record import Record

MAX_SERVICES = 8
_FORMS = f"write {', '.join(KNOWN_SERVICES)}, image=NAME,port=N or command=COMMAND,port=N"
_NEXT_KEY = re.compile(r",\s*(?=(?:name|image|command|port|env|args|writable)=)")


class ServiceSpec(Record):
    name: Annotated[Text, Field(pattern=r"^\w[\w.-]*$", max_length=40)] | None = None
    """`redis` or `postgres`. With an image or a command, any name for reports."""
    image: Annotated[Text, Field(pattern=r"^\w[\w.:/@-]*$", max_length=300)] | None = None
    """Runs in a container beside the sandbox, which must be Docker."""
    command: Text | None = None
    """Runs inside the sandbox, in /workspace/repo, after the set-up. It must stay in the foreground."""
    port: int | None = Field(None, ge=1, le=65_535, strict=True)
    """Where it listens."""
    env: dict[VariableName, str] = Field(default_factory=dict)
    """The service's own variables. They are stored with the results, so none may be a secret."""
    args: Text | None = None
    """Arguments for a known service's program, or for an image."""
    writable: tuple[Annotated[Text, Field(pattern=r"^(/\w[\w.-]*)+$")], ...] = ()
    """Folders that an image writes to, besides /tmp, /run and its volumes."""

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.command and (self.image or self.args or self.writable):
            raise ValueError("a command takes no image, args or writable; for an image's own command, use args")
        if not (self.known or self.image or self.command):
            raise ValueError(f"{repr(self.name) if self.name else 'this'} is no known service; {_FORMS}")
        if not (self.known or self.port):
            raise ValueError("give the port that it listens on, as port=N")
        if "\0" in "".join([self.command or "", self.args or "", *self.env.values()]):
            raise ValueError("holds a NUL character")
        try:
            shlex.split(self.args or "")
        except ValueError:
            raise ValueError("args has a quote that is not closed") from None
        return self

    @property
    def known(self) -> KnownService | None:
        return None if self.command else KNOWN_SERVICES.get(self.name or "")

    @property
    def local_port(self) -> int:
        return self.port or (self.known.port if self.known else 0)

    @property
    def title(self) -> str:
        return self.name or self.image or "command"

    @property
    def as_option(self) -> str:
        """The value of `--service` that gives it."""
        keys = self.model_dump(exclude_defaults=True, exclude={"name", "env", "writable"})
        parts = [
            *filter(None, [self.name]),
            *(f"{key}={value}" for key, value in keys.items()),
            *(f"env={name}={value}" for name, value in self.env.items()),
            *(f"writable={folder}" for folder in self.writable),
        ]
        return ",".join(parts)


class WantedService(NamedTuple):
    spec: ServiceSpec
    is_required: bool = True
    """False if only a page starts it. The run then goes on without it."""
    is_from_page: bool = False


def client_variables(services: Sequence[WantedService]) -> dict[str, str]:
    """Returns what lets a client find a service with no address given. After `docker run`, a reader's could not."""
    specs = [each.spec for each in reversed(services) if not each.is_from_page]
    variables = (spec.known.client_variables(spec.local_port, spec.env) for spec in specs if spec.known)
    return {name: value for each in variables for name, value in each.items()}


def _from_text(value: Any) -> Any:
    """Reads the form of the command line: `redis`, `postgres:16,env=POSTGRES_DB=shop` or `image=mongo,port=27017`."""
    if not isinstance(value, str):
        return value
    keys: dict[str, Any] = {"env": {}, "writable": []}
    for part in _NEXT_KEY.split(value.strip()):
        key, equals, text = part.partition("=")
        name, colon, _ = part.lower().partition(":")
        if not equals and name in KNOWN_SERVICES:
            keys |= {"name": name, "image": part if colon else None}
        elif not equals and re.fullmatch(r"\w[\w.-]*", part):
            keys["name"] = part
        elif not equals or key not in ServiceSpec.model_fields or (key == "env" and "=" not in text):
            raise ValueError(f"{_FORMS}; a variable is env=NAME=value")
        elif key == "env":
            keys["env"].update([text.split("=", 1)])
        elif key == "writable":
            keys["writable"].append(text)
        else:
            keys[key] = int(text) if key == "port" and re.fullmatch(r"[0-9]{1,9}", text) else text
    return keys


def _shortest(spec: ServiceSpec, dump: Any) -> Any:
    return spec.name if spec.as_option == spec.name else dump(spec)


def _can_run_together(specs: tuple[ServiceSpec, ...]) -> tuple[ServiceSpec, ...]:
    if len(specs) > MAX_SERVICES:
        raise ValueError(f"at most {MAX_SERVICES} services can be started")
    ports = [spec.local_port for spec in specs]
    for port in (port for port in ports if ports.count(port) > 1):
        raise ValueError(f"two services have the port {port}")
    return specs


ServiceSpecs = Annotated[
    tuple[
        Annotated[
            ServiceSpec,
            BeforeValidator(_from_text, json_schema_input_type=str | ServiceSpec),
            WrapSerializer(_shortest),
        ],
        ...,
    ],
    AfterValidator(_can_run_together),
]
