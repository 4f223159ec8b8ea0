"""HTTP, cloud and database clients. An idle connection is left behind, at the layer that clients share."""

from typing import Any

from farpickle._recipes.http_secrets import has_credentials
from farpickle._recipes.rows import attributes, export

_NO_CONNECTIONS = "the same settings, without its idle connections"


def _vacant(queue: Any) -> Any:
    """These pools keep None for each connection that they may still open."""
    if queue is None:
        return None
    fresh = type(queue)(queue.maxsize)
    for _ in range(queue.maxsize):
        fresh.put(None)
    return fresh


def _httpx_has_credentials(client: Any) -> bool:
    url = client.base_url
    others = client.auth is not None, url.userinfo, url.query, client.params, client.cookies
    return has_credentials(client.headers, *others)


def _redis_is_unused(pool: Any) -> dict[str, Any]:
    lists = {"_available_connections": [], "_connections": [], "_created_connections": 0}
    return lists | {
        "_in_use_connections": set(),
        "_background_releases": set(),
        "pool": _vacant(vars(pool).get("pool")),
    }


def _mongo_has_credentials(client: Any) -> bool:
    return client.options.pool_options._credentials is not None or "tlsCertificateKeyFilePassword" in str(
        client._init_kwargs
    )


ROWS = [
    attributes(
        "urllib3.HTTPConnectionPool",
        lambda pool: {"pool": _vacant(pool.pool)},
        secret=lambda pool: has_credentials(
            [*pool.headers, *pool.proxy_headers], vars(pool).get("key_password")
        ),
        note=f"{_NO_CONNECTIONS}. This serves boto3 and other clients that are built on it",
    ),
    attributes(
        "urllib3.HTTPResponse",
        lambda response: {"_sock_shutdown": None, "_connection": None},
        only_if=lambda response: response.closed and getattr(response, "_sock_shutdown", None),
        note="once its body has been read, as in the errors of clients",
    ),
    attributes(
        "urllib3.PoolManager",
        secret=lambda manager: has_credentials(
            [*manager.headers, *vars(manager).get("proxy_headers", ())],
            manager.connection_pool_kw.get("key_password"),
            getattr(manager.proxy, "auth", None),
        ),
        note=_NO_CONNECTIONS,
    ),
    *(
        attributes(
            f"{package}.{name}",
            lambda pool: {"_connections": [], "_requests": []},
            secret=lambda pool: has_credentials(
                dict(vars(pool).get("_proxy_headers", ())), vars(pool).get("_proxy_auth")
            ),
            note=f"{_NO_CONNECTIONS}. This serves httpx, OpenAI's client and others",
        )
        for package in ("httpcore", "httpcore2")
        for name in ("ConnectionPool", "AsyncConnectionPool")
    ),
    *(
        attributes(f"{package}._client.BaseClient", secret=_httpx_has_credentials, note="the same settings")
        for package in ("httpx", "httpx2")
    ),
    *(
        attributes(
            name,
            _redis_is_unused,
            is_database=True,
            secret=lambda pool: any(
                map(pool.connection_kwargs.get, ("password", "credential_provider", "ssl_password"))
            ),
            note=_NO_CONNECTIONS,
        )
        for name in ("redis.ConnectionPool", "redis.asyncio.ConnectionPool")
    ),
    attributes(
        "google.cloud.client.Client",
        refuses={"a batch is open": lambda client: getattr(client, "current_batch", None)},
        secret=lambda client: type(client._credentials).__name__ != "AnonymousCredentials",
        is_database=lambda client: "storage" not in type(client).__module__,
        note="the same project, credentials and endpoint, as for Cloud Storage and BigQuery",
    ),
    export(
        "pymongo.MongoClient",
        options=lambda client: client._init_kwargs | {"connect": False},
        refuses={
            "it is closed": lambda client: client._closed,
            "it encrypts fields": lambda client: client._encrypter,
        },
        ignores=(
            "_init_kwargs",
            "_topology",
            "_topology_settings",
            "_options",
            "_opened",
            "_kill_cursors_executor",
            "_kill_cursors_queue",
            "_retry_policy",
            "_resolve_srv_info",
        ),
        observe=lambda client: {"driver": client.options.pool_options.metadata["driver"]},
        is_database=True,
        secret=_mongo_has_credentials,
        note="the same settings, connected on first use",
    ),
]
