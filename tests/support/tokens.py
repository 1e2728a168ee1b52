"""An issuer of tokens, and a small HTTP server for it and for telemetry."""

import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jwt

ISSUER, AUDIENCE = "https://login.example.com", "https://mcp.example.com/mcp"
SECRET = "a secret that is long enough for the strongest of the hashes, HS512"


def token(key=SECRET, algorithm="HS256", kid=None, **claims):
    claims = {"iss": ISSUER, "aud": AUDIENCE, "exp": time.time() + 600, "sub": "someone", **claims}
    present = {name: value for name, value in claims.items() if value is not None}
    return jwt.encode(present, key, algorithm, {"kid": kid} if kid else None)


def auth(key=f"secret: '{SECRET}'"):
    return f"auth: {{issuer: '{ISSUER}', audience: '{AUDIENCE}', {key}}}"


@contextmanager
def web_server(port, respond):
    """`respond` takes a request's body and returns the response's."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            body = respond(self.rfile.read(int(self.headers.get("Content-Length", 0))))
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = answer  # noqa: N815

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
