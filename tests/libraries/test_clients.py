"""Clients that have been used travel without their idle connections."""

import http.server
import json
import socket
import socketserver
import struct
import subprocess
import threading
import time

import pytest

from tests.postgresql import PASSWORD


class Echo(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        told = {"id": self.path, "key": self.headers["Authorization"], "data": [], "kind": "dataset"}
        body = json.dumps(told).encode() + b" " * 100_000 * ("large" in self.path)
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class Mongo(socketserver.StreamRequestHandler):
    """Enough of the wire protocol: each command is answered with the name of its database."""

    def handle(self):
        import bson

        while header := self.rfile.read(16):
            size, number, _, kind = struct.unpack("<iiii", header)
            body = self.rfile.read(size - 16)
            answer = {"ok": 1, "ismaster": True, "maxWireVersion": 21, "minWireVersion": 0}
            if kind == 2013:
                reply = bytes(5) + bson.encode(answer | {"database": bson.decode(body[5:])["$db"]})
            else:
                reply, kind = struct.pack("<iqii", 0, 0, 0, 1) + bson.encode(answer), 1
            self.wfile.write(struct.pack("<iiii", len(reply) + 16, 0, number, kind) + reply)


def serve(handler):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


@pytest.fixture
def address():
    for port in serve(Echo):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture
def mongo_port():
    yield from serve(Mongo)


@pytest.fixture
def redis_port(tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = ["--port", str(port), "--bind", "127.0.0.1", "--save", "", "--requirepass", "tiger-71"]
    with subprocess.Popen(["redis-server", *options], cwd=tmp_path, stdout=subprocess.DEVNULL) as server:
        while server.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.05)
        yield port
        server.terminate()


def test_urllib3(send, address):
    source = f"""
        import urllib3
        headers = {{"Authorization": "tiger-71"}}
        obj = urllib3.PoolManager(headers=headers, block=True),
        obj += (urllib3.connection_from_url({address!r}, block=True),)
        obj[0].request("GET", "{address}/a")
        obj += (obj[1].request("GET", "/a"),)
        is_kept_secret(obj[0], b"tiger-71")
        reply = urllib3.request("GET", "{address}/large", preload_content=False)
        refused({{"reply": reply}}, "obj['reply'] ", "on the wire")
        """
    check = f"""
        assert obj[2].json()["id"] == "/a"
        for _ in range(2):
            assert obj[0].request("GET", "{address}/b", pool_timeout=30).json()["key"] == "tiger-71"
            assert obj[1].request("GET", "/b", pool_timeout=30).json()["id"] == "/b"
        """
    send(source, check)


def test_openai(send, address):
    source = f"""
        import openai
        obj = [each(api_key="tiger-71", base_url={address!r}) for each in (openai.OpenAI, openai.AsyncOpenAI)]
        obj[0].models.retrieve("a")
        is_kept_secret(obj[0], b"tiger-71")
        """
    check = """
        import asyncio
        async def ask():
            return await obj[1].models.retrieve("b")
        for model in obj[0].models.retrieve("b"), asyncio.run(ask()):
            assert (model.id, model.key) == ("/models/b", "Bearer tiger-71")
        """
    send(source, check)


def test_boto3(send, address):
    source = f"""
        import boto3, botocore.config
        session = boto3.Session("name", "tiger-71", region_name="eu-west-1")
        s3 = session.resource("s3", endpoint_url={address!r}, config=botocore.config.Config(proxies={{}}))
        obj = s3.Object("bucket", "a"), s3.meta.client
        obj[0].get()["Body"].read()
        is_kept_secret(obj[1], b"tiger-71")
        """
    check = """
        assert b"/bucket/a" in obj[0].get()["Body"].read() and obj[0].meta.client is obj[1]
        assert b"Credential=name/" in obj[1].get_object(Bucket="bucket", Key="b")["Body"].read()
        """
    send(source, check)


def test_google_cloud(send, address):
    source = f"""
        from google.cloud import bigquery, storage
        from google.oauth2.credentials import Credentials
        options = {{"client_options": {{"api_endpoint": {address!r}}},
            "credentials": Credentials("tiger-71")}}
        obj = storage.Client("demo", **options).bucket("b"), bigquery.Client("demo", **options)
        is_kept_secret(obj[0], b"tiger-71")
        obj[0].reload()
        """
    check = """
        assert b"Bearer tiger-71" in obj[0].blob("a").download_as_bytes(checksum=None)
        assert list(obj[1].list_datasets()) == [] and obj[1].project == "demo"
        """
    send(source, check)


def test_azure(send, address):
    source = f"""
        from azure.storage.blob import BlobClient
        key = {{"account_name": "name", "account_key": "dGlnZXI="}}
        obj = BlobClient("{address}/name", "box", "a", credential=key)
        obj.get_account_information()
        """
    check = """
        sent = []
        obj.get_account_information(raw_response_hook=lambda reply: sent.append(reply.http_request))
        assert "/name/box/a?" in sent[0].url
        assert sent[0].headers["Authorization"].startswith("SharedKey name:")
        """
    send(source, check)


def test_what_cannot_be_read_back_is_one_problem(send):
    source = """
        import asyncio, aiohttp, grpc
        channel = grpc.insecure_channel("127.0.0.1:1")
        refused([channel], "obj[0] ", "credentials", "connect on the worker")
        async def main():
            async with aiohttp.ClientSession() as session:
                refused([session], "obj[0] ", "event loop")
        asyncio.run(main())
        obj = 1
        """
    send(source, "assert obj == 1")


def test_redis(send, redis_port):
    source = f"""
        import asyncio, redis, redis.asyncio
        options = dict(host="127.0.0.1", port={redis_port}, db=3, password="tiger-71", decode_responses=True)
        blocking = redis.BlockingConnectionPool(max_connections=1, timeout=30, **options)
        obj = redis.Redis(**options), redis.Redis(connection_pool=blocking), redis.asyncio.Redis(**options)
        obj[0].set("a", 1), obj[1].set("b", 2)
        asyncio.new_event_loop().run_until_complete(obj[2].set("c", 3))
        is_kept_secret(obj[0], b"tiger-71")
        with obj[0].pipeline() as transaction:
            transaction.watch("a")
            refused([transaction], "obj[0] ", "socket")
        """
    check = """
        import asyncio
        assert obj[0].mget("a", "b") == obj[1].mget("a", "b") == ["1", "2"]
        assert asyncio.run(obj[2].get("c")) == "3"
        """
    send(source, check)


def test_mongo(send, mongo_port):
    source = f"""
        import pymongo
        client = pymongo.MongoClient("127.0.0.1", {mongo_port}, maxPoolSize=3, tz_aware=True)
        obj = client.shop.orders
        client.shop.command("ping")
        is_kept_secret(pymongo.MongoClient("mongodb://me:tiger-71@127.0.0.1:1", connect=False), b"tiger-71")
        """
    check = """
        assert obj.database.command("ping")["database"] == "shop" and obj.codec_options.tz_aware
        assert obj.database.client.options.pool_options.max_pool_size == 3
        """
    send(source, check)


@pytest.mark.parametrize("driver", ["psycopg", "psycopg2"])
def test_postgresql(send, url, driver):
    source = f"""
        import {driver} as driver
        obj = driver.connect({url.replace("+psycopg", "")!r})
        obj.cursor().execute("SET search_path = sales")
        refused(obj, "commit()")
        obj.commit()
        obj.isolation_level = 3
        is_kept_secret(obj, {PASSWORD.encode()})
        assert obj.info.transaction_status == 0
        other = driver.connect({url.replace("+psycopg", "")!r})
        other.cursor().execute("CREATE TEMP TABLE scratch (a int)")
        other.commit()
        refused(other, "scratch")
        """
    check = """
        cursor = obj.cursor()
        cursor.execute("SHOW search_path")
        assert cursor.fetchone() == ("sales",) and obj.isolation_level == 3
        """
    send(source, check)


def test_duckdb(send):
    source = """
        import duckdb
        offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
        with duckdb.connect("a.db", config=offline) as db:
            db.execute("CREATE SCHEMA sales; CREATE TABLE sales.t AS FROM range(4)").fetchall()
            refused(db, "read_only=True")
        def connect():
            return duckdb.connect("a.db", read_only=True, config=offline)
        obj = connect(), duckdb.connect(config=offline | {"default_order": "desc"})
        obj[0].execute("SET search_path = sales").fetchall()
        assert farpickle.loads(farpickle.dumps(obj[0])).execute("SELECT count(*) FROM t").fetchone() == (4,)
        for statement, word in ("CREATE TEMP TABLE scratch (a int)", "scratch"), ("BEGIN", "commit()"):
            db = connect()
            db.execute(statement).fetchall()
            refused(db, word)
        (db := connect()).execute("FROM sales.t").fetchone()
        refused(db, "result")
        assert len(db.fetchall()) == 3
        (db := duckdb.connect(config=offline)).create_function("twice", lambda x: 2 * x, ["INT"], "INT")
        refused(db, "twice")
        """
    check = """
        assert obj[0].execute("SELECT sum(range) FROM t").fetchone() == (6,)
        assert obj[1].sql("FROM range(2) ORDER BY 1").fetchall() == [(1,), (0,)]
        """
    send(source, check)
