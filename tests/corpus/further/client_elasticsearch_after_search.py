"""An Elasticsearch client with an API key, which has run one search already.

Reported in https://github.com/elastic/elasticsearch-py/issues/839
"""

import contextlib
import http.server
import json
import os
import threading

from elasticsearch import Elasticsearch

NEEDS = ["elasticsearch"]

os.environ["OTEL_PYTHON_INSTRUMENTATION_ELASTICSEARCH_ENABLED"] = "false"


class Service(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        body = json.dumps({"path": self.path, "auth": self.headers["Authorization"], **sent}).encode()
        self.send_response(200)
        self.send_header("X-Elastic-Product", "Elasticsearch")
        self.send_header("Content-Type", "application/json")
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
    client = Elasticsearch(f"http://127.0.0.1:{port}", api_key="dummy", meta_header=False)
    client.search(index="warmup", size=1)
    return port, client


def check(obj):
    port, client = obj
    serve(port)
    reply = client.search(index="papers", size=7)
    assert reply.body == {"path": "/papers/_search", "auth": "ApiKey dummy", "size": 7}
