"""What is known about the services that can be asked for by name. Each is set up as its official image is."""

import re
import struct
from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class KnownService:
    name: str
    """Also the name of its official image."""
    port: int
    program: str
    tools: tuple[str, ...]
    """The other programs that come with it."""
    package: str
    """Debian's."""
    data_folder: str
    """Where its image keeps data."""
    variables: tuple[str, ...] = ()
    """Those of its image that change what a client finds."""
    not_ready: bytes
    """What it says to a client while it is starting."""
    version: re.Pattern[bytes]
    client: re.Pattern[str]
    """What shows an error to be that of one of its clients."""
    refusal: re.Pattern[str]
    """A client's error for a password that is wrong, missing or not wanted."""
    lacks: re.Pattern[str]
    """A client's error for a feature that another version or build may have."""

    @property
    def image_variable(self) -> str:
        return f"READINESS_AUDIT_{self.name.upper()}_IMAGE"

    def settings(self, port: int, env: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
        """Returns the server's arguments and variables."""
        return ["--port", str(port)], dict(env)

    def greeting(self, env: Mapping[str, str]) -> bytes:
        """Returns a first message, to which it answers with its version."""
        return b"INFO server\r\n"

    def client_variables(self, port: int, env: Mapping[str, str]) -> dict[str, str]:
        """Returns the variables with which a client that names no host finds it."""
        return {}

    def login(self, env: Mapping[str, str]) -> str:
        return ""

    def can_start_with(self, env: Mapping[str, str]) -> bool:
        """True if the official image starts with only these variables."""
        return True


class _Postgres(KnownService):
    def settings(self, port: int, env: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
        method = env.get("POSTGRES_HOST_AUTH_METHOD") or ("scram-sha-256" if env.get("POSTGRES_PASSWORD") else "trust")
        # The image trusts its own localhost. That is where our clients are, and a wrong password has to fail.
        options = f"--no-sync --auth-host={method} {env.get('POSTGRES_INITDB_ARGS', '')}"
        return [], {**env, "PGPORT": str(port), "POSTGRES_HOST_AUTH_METHOD": method, "POSTGRES_INITDB_ARGS": options}

    def greeting(self, env: Mapping[str, str]) -> bytes:
        body = f"user\0{_user(env)}\0database\0postgres\0\0".encode()
        return struct.pack("!IHH", len(body) + 8, 3, 0) + body

    def client_variables(self, port: int, env: Mapping[str, str]) -> dict[str, str]:
        return {"PGHOST": "localhost", "PGPORT": str(port), "PGUSER": _user(env)}

    def login(self, env: Mapping[str, str]) -> str:
        password = f"password {env['POSTGRES_PASSWORD']}" if env.get("POSTGRES_PASSWORD") else "no password"
        return f"user {_user(env)}, database {env.get('POSTGRES_DB') or _user(env)}, {password}"

    def can_start_with(self, env: Mapping[str, str]) -> bool:
        return bool(env.get("POSTGRES_PASSWORD")) or env.get("POSTGRES_HOST_AUTH_METHOD") == "trust"


def _user(env: Mapping[str, str]) -> str:
    return env.get("POSTGRES_USER") or "postgres"


REDIS = KnownService(
    name="redis",
    port=6379,
    program="redis-server",
    tools=("redis-cli",),
    package="redis-server",
    data_folder="/data",
    not_ready=b"-LOADING",
    version=re.compile(rb"redis_version:([\d.]+)"),
    client=re.compile(r"redis", re.I),
    refusal=re.compile(r"WRONGPASS|NOAUTH|redis\S*\.AuthenticationError|without any password configured"),
    lacks=re.compile(r"unknown (?:sub)?command ['`\"][^'`\"\n]{1,60}['`\"](?=,? with args|\. Try \w+ HELP)", re.I),
)
POSTGRES = _Postgres(
    name="postgres",
    port=5432,
    program="postgres",
    tools=("initdb", "psql", "createdb", "createuser", "dropdb", "pg_ctl", "pg_dump", "pg_isready", "pg_restore"),
    package="postgresql",
    data_folder="/var/lib/postgresql",
    variables=("POSTGRES_USER", "POSTGRES_PASSWORD", "POSTGRES_DB", "POSTGRES_HOST_AUTH_METHOD"),
    not_ready=b"C57P03\0",
    version=re.compile(rb"server_version\0([\d.]+)"),
    client=re.compile(r"postgres|psql|psycopg|asyncpg|pg8000", re.I),
    refusal=re.compile(r"password authentication failed|no password supplied|client password must be a string"),
    lacks=re.compile(r'extension "[\w-]{1,60}" is not available|could not open extension control file'),
)
KNOWN_SERVICES = {service.name: service for service in (REDIS, POSTGRES)}
