"""Node's other installers, and how each is made to use npm's registry and a writable prefix."""

from auditor.ecosystems.tools import Tool

# The page's own settings, such as a date to install up to, are not meant for a tool.
NPM_INSTALL = 'npm install --prefix "$prefix" --userconfig /dev/null'
_INSTALL = f"{NPM_INSTALL} --global --engine-strict"

_PNPM = """\
export PNPM_HOME="${PNPM_HOME-$HOME/.local}" {npm,pnpm}_config_global_bin_dir="$HOME/.local/bin"
[[ $npm_config_registry ]] && export pnpm_config_registry="$npm_config_registry"
"""
_YARN = """\
export PREFIX="$npm_config_prefix"
[[ $npm_config_registry ]] && export YARN_REGISTRY="$npm_config_registry"
"""

TOOLS: tuple[Tool, ...] = (
    # The latest pnpm may need a later Node than the sandbox has.
    Tool("pnpm", f"{{ {_INSTALL} pnpm || {_INSTALL} pnpm@10; }}", ("pnpm", "pnpx"), _PNPM),
    Tool("yarn", f"{_INSTALL} yarn@1", ("yarn",), _YARN),
    Tool("bun", f"{_INSTALL} bun", ("bun", "bunx"), 'export BUN_INSTALL_BIN="$HOME/.local/bin"'),
)
