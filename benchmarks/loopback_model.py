"""An OpenAI-compatible server on loopback, which keeps its connections open and counts what it has served."""

import json
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self


@dataclass(frozen=True)
class Reply:
    kind: str
    """What the request is counted as."""
    text: str
    """The arguments, where the request asks for a call of a tool."""
    seconds: float = 0.0
    """How long the answer takes."""


class LoopbackModel(ThreadingHTTPServer):
    """`script` gets a request's text. Each connection has a thread."""

    request_queue_size = 256

    def __init__(self, script: Callable[[str], Reply]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.api_base = f"http://127.0.0.1:{self.server_port}/v1"
        self.calls: Counter[str] = Counter()
        self.input_tokens = self.output_tokens = 0
        """Like a provider, it bills a request that it has read even if the client is gone by the answer."""
        self._script, self._lock = script, threading.Lock()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def complete(self, request: dict[str, Any]) -> dict[str, Any]:
        contents = [message.get("content") or "" for message in request["messages"]]
        prompt = "\n".join(
            each if isinstance(each, str) else "\n".join(block["text"] for block in each) for each in contents
        )
        reply = self._script(prompt)
        read, written = len(prompt) // 4 + 1, len(reply.text) // 4 + 1
        with self._lock:
            self.calls[reply.kind] += 1
            self.input_tokens += read
            self.output_tokens += written
        time.sleep(reply.seconds)
        message: dict[str, Any] = {"role": "assistant", "content": reply.text}
        if tools := request.get("tools"):
            function = {"name": tools[0]["function"]["name"], "arguments": reply.text}
            message |= {"content": None, "tool_calls": [{"id": "call", "type": "function", "function": function}]}
        return {
            "id": "loopback",
            "object": "chat.completion",
            "created": 0,
            "model": request["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written},
        }


class _Handler(BaseHTTPRequestHandler):
    server: LoopbackModel
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):  # the client was killed
            super().handle()

    def do_POST(self) -> None:
        size = int(self.headers.get("Content-Length", 0))
        if len(body := self.rfile.read(size)) < size:
            self.close_connection = True
            return
        payload = json.dumps(self.server.complete(json.loads(body))).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, format: str, *args: Any) -> None:
        pass
