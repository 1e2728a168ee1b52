"""An HTTP API on loopback whose answers a test decides."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl


@contextmanager
def serving_api():
    """Set `.answer` to a function of the request. It returns a body, or (status, headers, body)."""
    api = SimpleNamespace(requests=[], answer=None)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path, _, query = self.path.partition("?")
            sent = self.rfile.read(int(self.headers.get("content-length", 0)))
            arguments = json.loads(sent) if sent else dict(parse_qsl(query, keep_blank_values=True))
            api.requests.append(SimpleNamespace(path=path, sent=arguments, headers=self.headers))
            reply = api.answer(api.requests[-1])
            status, headers, body = reply if isinstance(reply, tuple) else (200, {}, reply)
            with suppress(ConnectionError):
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

        do_POST = do_GET  # noqa: N815

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        api.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield api
        finally:
            server.shutdown()
