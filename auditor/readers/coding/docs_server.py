"""Serves the docs tools over MCP. The agent starts a plain pipe as its server, and the pipe leads here."""

import socket
import threading
from typing import Any

import anyio
import anyio.to_thread
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from auditor import __version__
from auditor.config.readers import OWN_MCP_SERVER, McpServer
from auditor.readers.agent.calls import ReadDocs, ReportFinding, SearchDocs
from auditor.readers.agent.toolbox import Toolbox
from auditor.readers.docs_tools import Outcome

_TOOLS = {arguments.tool: arguments for arguments in (ReadDocs, SearchDocs, ReportFinding)}


def pipe_to(port: int) -> McpServer:
    """Returns an MCP server that only pipes to our port. It uses Bash alone, which every sandbox has."""
    return McpServer(command="bash", args=("-c", f"exec 3<>/dev/tcp/127.0.0.1/{port}; cat <&3 & cat >&3; kill $!"))


class DocsServer:
    def __init__(self, toolbox: Toolbox) -> None:
        self._toolbox = toolbox
        self._one_call = threading.Lock()
        self.failure: Exception | None = None
        """An error of our own, which must end the run and not be blamed on the docs."""

    def serve(self, connection: socket.socket) -> None:
        try:
            anyio.run(self._serve, connection)
        except* OSError:
            pass  # The agent has gone.

    async def _serve(self, connection: socket.socket) -> None:
        server = Server(OWN_MCP_SERVER, version=__version__, on_list_tools=self._list, on_call_tool=self._call)
        with (
            connection.makefile("r", encoding="utf-8", errors="replace") as incoming,
            connection.makefile("w", encoding="utf-8", newline="\n") as outgoing,
        ):
            async with stdio_server(anyio.wrap_file(incoming), anyio.wrap_file(outgoing)) as (reading, writing):
                await server.run(reading, writing, server.create_initialization_options())

    async def _list(self, context: Any, parameters: Any) -> types.ListToolsResult:
        schemas = (arguments.tool_schema()["function"] for arguments in _TOOLS.values())
        return types.ListToolsResult(
            tools=[
                types.Tool(name=schema["name"], description=schema["description"], input_schema=schema["parameters"])
                for schema in schemas
            ]
        )

    async def _call(self, context: Any, call: types.CallToolRequestParams) -> types.CallToolResult:
        outcome = await anyio.to_thread.run_sync(self._use, call)
        return types.CallToolResult(content=[types.TextContent(text=outcome.text)], is_error=not outcome.ok)

    def _use(self, call: types.CallToolRequestParams) -> Outcome:
        if call.name not in _TOOLS:
            return Outcome(False, f"The tools are {', '.join(_TOOLS)}.")
        try:
            with self._one_call:
                return self._toolbox.use(_TOOLS[call.name], call.arguments or {})
        except Exception as error:
            self.failure = error
            return Outcome(False, "The audit has ended.")
