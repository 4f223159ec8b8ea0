import http.server
import shutil
import ssl
import subprocess
import threading

import pytest

import farpickle
from tests.support import round_trip

httpx = pytest.importorskip("httpx")
requests = pytest.importorskip("requests")


class Echo(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"  # so that the sender's pool holds an open connection

    def do_GET(self):
        body = f"{self.path}\n{self.headers}".encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    path = str(tmp_path_factory.mktemp("tls") / "both.pem")
    options = (
        "-x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout - -out -"
    )
    with open(path, "wb") as file:
        command = ["openssl", "req", *options.split(), "-addext", "keyUsage=digitalSignature,keyCertSign"]
        subprocess.run(command, stdout=file, check=True)
    return path


@pytest.fixture(scope="module")
def url(certificate):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Echo) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"https://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_used_httpx_clients_keep_their_settings(processes, url, certificate):
    processes.send(
        f"""
        import asyncio, ssl, httpx, warnings
        warnings.simplefilter("error")
        tls = ssl.create_default_context(cafile={certificate!r})
        tls.minimum_version = ssl.TLSVersion.TLSv1_3
        options = dict(base_url={url!r}, verify=tls, auth=("a", "b"), cookies=dict(c="d"), timeout=7)
        hooks = dict(request=[lambda request: request.headers.update(dict(Hook="ran"))])
        obj = (
            httpx.Client(event_hooks=hooks, trust_env=False, **options),
            httpx.AsyncClient(trust_env=False, **options),
            httpx.Client(proxy="http://127.0.0.1:9", trust_env=False),
        )
        obj[0].get("/"), asyncio.run(obj[1].get("/"))
        """,
        """
        import asyncio, ssl
        text = obj[0].get("/x").text
        assert all(part in text for part in ("/x", "Basic YTpi", "c=d", "Hook: ran")), text
        assert "Basic YTpi" in asyncio.run(obj[1].get("/")).text and obj[1].timeout.read == 7
        assert obj[0]._transport._pool._ssl_context.minimum_version == ssl.TLSVersion.TLSv1_3
        assert [mount._pool._proxy_url.port for mount in obj[2]._mounts.values()] == [9]
        """,
    )


def test_verification_stays_as_it_was(url):
    with pytest.raises(httpx.ConnectError, match="CERTIFICATE_VERIFY_FAILED"):
        round_trip(httpx.Client(trust_env=False)).get(url)
    with round_trip(httpx.Client(verify=False, trust_env=False)) as client:
        assert client.get(url).status_code == 200


def test_ciphers_are_kept():
    tls = ssl.create_default_context()
    tls.load_verify_locations(requests.certs.where())
    tls.set_ciphers("ECDHE+CHACHA20:@SECLEVEL=3")
    copy = round_trip(tls)
    assert (copy.get_ciphers(), copy.security_level) == (tls.get_ciphers(), 3)


def test_tls_settings_that_cannot_be_read_are_refused(certificate, tmp_path):
    with_key = ssl.create_default_context(cafile=certificate)
    with_key.load_cert_chain(certificate)
    for tls in (with_key, ssl.create_default_context(capath=tmp_path)):
        with pytest.raises(farpickle.UnpicklableError, match="TLS"):
            farpickle.dumps(httpx.Client(verify=tls, trust_env=False))


def test_a_plain_requests_session_loads_without_farpickle(processes, url, certificate):
    session = requests.Session()
    session.verify, session.auth, session.trust_env = certificate, ("a", "b"), False
    session.get(url)
    processes.load_without_farpickle(farpickle.dumps(session), f"assert 'YTpi' in obj.get({url!r}).text")


def test_requests_keeps_added_attributes_and_pinned_certificates(url, certificate):
    class Pinned(requests.adapters.HTTPAdapter):
        def __init__(self, pin):
            self.pin = pin
            super().__init__()

        def init_poolmanager(self, *arguments, **options):
            super().init_poolmanager(*arguments, assert_fingerprint=self.pin, **options)

    changed = requests.adapters.HTTPAdapter()
    changed.init_poolmanager(1, 1, assert_fingerprint="00" * 32)
    for adapter in (Pinned("00" * 32), changed):
        session = requests.Session()
        session.verify, session.trust_env, session.team = certificate, False, "blue"
        session.mount("https://", adapter)
        copy = round_trip(session)
        assert copy.team == "blue"
        with pytest.raises(requests.exceptions.SSLError, match="Fingerprints"):
            copy.get(url)
