"""httpx and httpcore. A client is plain attributes, down to its pool's connections and TLS context."""

import copyreg
from typing import Any

from farpickle._by_value.states import state_of
from farpickle._recipes.context import Context, rebuilds
from farpickle._recipes.http_secrets import note_credentials

_new = vars(copyreg)["__newobj__"]


@rebuilds
def client(obj: Any, context: Context) -> Any:
    url = obj.base_url
    note_credentials(
        context, obj.headers, obj.auth is not None, url.userinfo, url.query, obj.params, obj.cookies
    )
    return _new, (type(obj),), state_of(obj)


@rebuilds
def connection_pool(pool: Any, context: Context) -> Any:
    state = {**vars(pool), "_connections": [], "_requests": []}
    names = [name for name, _ in state.get("_proxy_headers", ())]
    note_credentials(context, names, state.get("_proxy_auth"))
    return _new, (type(pool),), state
