"""A caching HTTP session, backed by a file, that holds one stored reply.

Reported in https://github.com/requests-cache/requests-cache/issues/707
"""

import contextlib
import http.server
import threading

from requests_cache import CachedSession

NEEDS = ["requests_cache"]
CULPRITS = ["obj[1]  (requests_cache.session.CachedSession", "farpickle.register("]


class Service(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        body = f"{self.path} {self.headers['X-Team']}".encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def serve(port):
    with contextlib.suppress(OSError):  # the port is ours already when one process does both sides
        server = http.server.ThreadingHTTPServer(("127.0.0.1", port), Service)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return server.server_port


def build(tmp):
    port = serve(0)
    session = CachedSession(str(tmp / "replies"), expire_after=3600)
    session.trust_env = False
    session.headers["X-Team"] = "etl"
    session.get(f"http://127.0.0.1:{port}/old")
    return port, session
