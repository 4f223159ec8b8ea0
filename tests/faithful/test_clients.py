"""TLS contexts and HTTP clients."""

import pytest

from tests.faithful.settings import assert_in_effect, assert_refused, each

TLS_HELPERS = """
    import ssl
    def greeting(tls):
        sent = ssl.MemoryBIO()
        try: tls.wrap_bio(ssl.MemoryBIO(), sent, server_hostname="host").do_handshake()
        except ssl.SSLWantReadError: return sent.read()
    """
TLS = "import certifi\nobj = ssl.create_default_context(cafile=certifi.where())"
TLS_ATTRIBUTES = {
    "check_hostname": "False",
    "hostname_checks_common_name": "False",
    "maximum_version": "ssl.TLSVersion.TLSv1_2",
    "minimum_version": "ssl.TLSVersion.TLSv1_3",
    "options": "obj.options | ssl.OP_NO_TICKET",
    "post_handshake_auth": "True",
    "verify_flags": "ssl.VERIFY_CRL_CHECK_LEAF",
    "verify_mode": "ssl.CERT_OPTIONAL",
    "unheard_of": "3",
}

pytest.importorskip("certifi")


@each(
    [
        *[(f"obj.{name} = {value}", f"obj.{name}") for name, value in TLS_ATTRIBUTES.items()],
        ("obj.keylog_filename = 'keys.log'", "obj.keylog_filename[-8:]"),
        ("obj.set_alpn_protocols(['h2', 'spoken'])", "b'\\x02h2\\x06spoken' in greeting(obj)"),
        ("obj.set_ecdh_curve('secp384r1')", "b'\\0\\x0a\\0\\4\\0\\2\\0\\x18' in greeting(obj)"),
        ("obj.set_ciphers('ECDHE+AESGCM')", "[each['name'] for each in obj.get_ciphers()]"),
        ("obj.set_ciphers('DEFAULT:@SECLEVEL=3')", "obj.security_level"),
        (
            "first = obj.get_ca_certs(True)[0]; obj = ssl.create_default_context(cadata=first)",
            "len(obj.get_ca_certs())",
        ),
    ]
)
def test_setting_of_a_tls_context(processes, change, outcome):
    assert_in_effect(processes, TLS, change, outcome, TLS_HELPERS)


@each(
    [
        ("obj.sni_callback = print", "sni_callback"),
        ("obj._msg_callback = print", "_msg_callback"),
        ("obj = ssl.create_default_context(capath='.')", "capath"),
        ("obj = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)", "kind of TLS context"),
        ("obj.set_ecdh_curve('brainpoolP256r1')", "curves"),
    ]
)
def test_setting_of_a_tls_context_is_refused(processes, change, outcome):
    if "sni" in change:
        change = f"obj = ssl.SSLContext(ssl.PROTOCOL_TLS); obj.verify_mode = 0; {change}"
    assert_refused(processes, TLS, change, outcome, TLS_HELPERS)


REQUEST = "obj.build_request('GET', 'http://host/path')"
HTTPX_OPTIONS = {
    "auth=('a', 'b')": f"next(obj.auth.auth_flow({REQUEST})).headers.raw",
    "base_url='http://host/v1'": "obj.base_url",
    "cookies={'a': 'b'}": f"{REQUEST}.headers.raw",
    "default_encoding='latin-1'": "obj._default_encoding",
    "event_hooks={'request': [print]}": "obj.event_hooks",
    "follow_redirects=True": "obj.follow_redirects",
    "headers={'a': 'b'}": f"{REQUEST}.headers.raw",
    "limits=httpx.Limits(max_connections=3)": "obj._transport._pool._max_connections",
    "max_redirects=1": "obj.max_redirects",
    "mounts={'http://host': httpx.MockTransport(lambda _: httpx.Response(418))}": "len(obj._mounts) and obj.get('http://host')",
    "params={'a': 'b'}": f"{REQUEST}.url",
    "proxy='http://127.0.0.1:9'": "[each._pool._proxy_url for each in obj._mounts.values()]",
    "timeout=2": "obj.timeout",
    "transport=httpx.HTTPTransport(retries=2)": "obj._transport._pool._retries",
    "transport=httpx.HTTPTransport(local_address='127.0.0.2')": "obj._transport._pool._local_address",
    "transport=httpx.HTTPTransport(uds='socket')": "obj._transport._pool._uds",
    "verify=False": "obj._transport._pool._ssl_context.verify_mode",
}


@each(
    [
        *[(f"obj = httpx.Client(trust_env=False, {option})", look) for option, look in HTTPX_OPTIONS.items()],
        ("obj = httpx.Client()", "obj.trust_env"),
        ("obj.close()", "obj.is_closed"),
        ("obj.unheard_of = 3", "obj.unheard_of"),
    ]
)
def test_setting_of_an_httpx_client(processes, change, outcome):
    pytest.importorskip("httpx")
    assert_in_effect(processes, "obj = httpx.Client(trust_env=False)", change, outcome, "import httpx")


SESSION_ATTRIBUTES = {
    "auth": "('a', 'b')",
    "cert": "'client.pem'",
    "cookies": "requests.cookies.cookiejar_from_dict({'a': 'b'})",
    "headers": "{'a': 'b'}",
    "hooks": "{'response': [print]}",
    "max_redirects": "1",
    "params": "{'a': 'b'}",
    "proxies": "{'http': 'http://127.0.0.1:9'}",
    "stream": "True",
    "trust_env": "False",
    "verify": "False",
    "unheard_of": "3",
}
REQUESTS = "obj = requests.Session(); adapter = obj.adapters['http://']"
ADAPTER = "obj.adapters['http://']"
MOUNT = "obj.mount('http://', requests.adapters.HTTPAdapter({}))".format


@each(
    [
        *[(f"obj.{name} = {value}", f"obj.{name}") for name, value in SESSION_ATTRIBUTES.items()],
        (MOUNT("max_retries=3"), f"{ADAPTER}.max_retries"),
        (MOUNT("pool_maxsize=3, pool_block=True"), f"{ADAPTER}.poolmanager.connection_pool_kw"),
        (MOUNT("pool_connections=3"), f"{ADAPTER}.poolmanager.pools._maxsize"),
        (
            "adapter.poolmanager.connection_pool_kw['timeout'] = 2",
            f"{ADAPTER}.poolmanager.connection_pool_kw",
        ),
        ("adapter.unheard_of = 3", f"{ADAPTER}.unheard_of"),
    ]
)
def test_setting_of_a_requests_session(processes, change, outcome):
    pytest.importorskip("requests")
    assert_in_effect(processes, REQUESTS, change, outcome, "import requests")


@each(
    [
        ("adapter.poolmanager.unheard_of = 3", "unheard_of"),
        ("adapter.poolmanager.pool_classes_by_scheme = {}", "pool_classes_by_scheme"),
        ("import urllib3; adapter.poolmanager = urllib3.ProxyManager('http://127.0.0.1:9')", "class"),
    ]
)
def test_setting_of_a_requests_session_is_refused(processes, change, outcome):
    pytest.importorskip("requests")
    assert_refused(processes, REQUESTS, change, outcome, "import requests")
