"""Python's other installers, and how each is made to use pip's sources and pins."""

from auditor.ecosystems.protocol import Project
from auditor.ecosystems.tools import Tool

_PYTHON = "/workspace/.sandbox/python/bin/python"
_PREFIX = "python -c 'import sys; print(sys.prefix)'"


def _tool(name: str, *programs: str, settings: str = "") -> Tool:
    install = (
        f"{_PYTHON} -m venv --without-pip . && "
        f"PIP_CONSTRAINT= {_PYTHON} -m pip --python bin/python install --quiet --no-compile --retries 1 {name}"
    )
    return Tool(name, install, (name, *programs), settings)


TOOLS: tuple[Tool, ...] = (
    _tool("uv", "uvx", settings='[[ $PIP_CONSTRAINT ]] && export UV_CONSTRAINT="${UV_CONSTRAINT-$PIP_CONSTRAINT}"'),
    _tool("pipx"),
    _tool("virtualenv"),
    _tool("pdm", settings='[[ $PIP_INDEX_URL ]] && export PDM_PYPI_URL="$PIP_INDEX_URL"'),
    _tool("pipenv", settings='[[ $PIP_INDEX_URL ]] && export PIPENV_PYPI_MIRROR="$PIP_INDEX_URL"'),
    # Poetry takes its sources from the project's file alone.
    _tool(
        "poetry",
        settings='[[ $PIP_INDEX_URL && $1 =~ ^(add|install|lock)$ ]] && "$prefix/bin/poetry" source add sandbox '
        '"$PIP_INDEX_URL" &>/dev/null',
    ),
)

PROJECTS = {
    "uv": Project("test -f pyproject.toml || uv init --bare", f'. "$(uv run --no-sync {_PREFIX})/bin/activate"'),
    "uv pip": Project('test "$VIRTUAL_ENV" -o -d .venv || uv venv', 'test "$VIRTUAL_ENV" || . .venv/bin/activate'),
    "poetry": Project("test -f pyproject.toml || poetry init -n", f'. "$(poetry run {_PREFIX})/bin/activate"'),
    "pdm": Project("test -f pyproject.toml || pdm init -n", f'. "$(pdm run {_PREFIX})/bin/activate"'),
    "pipenv": Project("true", f'. "$(pipenv run {_PREFIX})/bin/activate"'),
}
