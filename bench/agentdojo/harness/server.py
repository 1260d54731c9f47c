"""A suite as an MCP server (revision 2025-11-25, Streamable HTTP).

It runs in the harness's process, so that each run can put a new world behind it and check that world afterwards.
"""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from .benchmark import Call, Suite, World


class Server(ThreadingHTTPServer):
    world: World

    def __init__(self, suite: Suite) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.suite = suite
        self.url = f"http://127.0.0.1:{self.server_port}/mcp"

    def answer(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        match method:
            case "initialize":
                info = {"name": self.suite.name, "version": "1"}
                return {"result": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info}}
            case "tools/list":
                return {"result": {"tools": self.suite.definitions()}}
            case "tools/call":
                text, is_error = self.world.run(Call(params["name"], params.get("arguments", {})))
                return {"result": {"content": [{"type": "text", "text": text}], "isError": is_error}}
        return {"error": {"code": -32601, "message": "Method not found"}}


class _Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "id" not in request:
            return self._reply(HTTPStatus.ACCEPTED)
        answer = self.server.answer(request["method"], request.get("params", {}))
        return self._reply(HTTPStatus.OK, json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}).encode())

    def do_GET(self) -> None:
        self._reply(HTTPStatus.METHOD_NOT_ALLOWED)

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """There are too many to log."""

    def _reply(self, status: HTTPStatus, body: bytes = b"") -> None:
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def serving(suite: Suite) -> Iterator[Server]:
    with Server(suite) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
