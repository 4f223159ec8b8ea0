"""The error that a MinIO client raises for a missing object, on its way back from a worker.

Reported in https://github.com/minio/minio-py/issues/899
"""

import http.server
import threading

from minio import Minio, S3Error

NEEDS = ["minio"]


class Service(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        body = (
            b"<Error><Code>NoSuchKey</Code><Message>nothing here</Message>"
            b"<BucketName>shards</BucketName><Key>part-9</Key><RequestId>r1</RequestId></Error>"
        )
        self.send_response(404)
        self.send_header("Content-Type", "application/xml")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def build(tmp):
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Service)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    client = Minio(
        endpoint=f"127.0.0.1:{server.server_port}",
        access_key="dummy",
        secret_key="dummy",
        secure=False,
        region="us-east-1",
    )
    try:
        client.get_object(bucket_name="shards", object_name="part-9")
    except S3Error as error:
        return error


def check(obj):
    assert isinstance(obj, S3Error)
    assert (obj.code, obj.message, obj.object_name) == ("NoSuchKey", "nothing here", "part-9")
    assert obj.response.status == 404
    assert "NoSuchKey" in str(obj)
