"""Dask's client."""

from typing import Any

from distributed import Client

from farpickle._recipes.accounting import names_used_by, refuse_losing
from farpickle._recipes.context import Context, Refusal, rebuilds
from farpickle._recipes.parts import added_attributes
from farpickle.restore import dask_clients as restore

_ASK_THE_WORKER = "Call distributed.get_client() in the task."


@rebuilds
def client(obj: Any, context: Context) -> Any:
    if obj.status != "running" or obj.scheduler is None:
        raise Refusal("This Dask client is not connected.", _ASK_THE_WORKER)
    if obj._asynchronous:
        raise Refusal("An asynchronous Dask client belongs to its event loop.", _ASK_THE_WORKER)
    address = obj.scheduler.address
    added = added_attributes(obj, names_used_by(Client))
    # Dask's extensions add their methods to each client.
    own = [
        name
        for name, each in added.items()
        if not str(getattr(each, "__module__", "")).startswith("distributed.")
    ]
    refuse_losing(obj, own, "(distributed.get_client, ())")
    options = {"timeout": obj._timeout, "direct_to_workers": obj.direct_to_workers}
    options |= {"serializers": obj._serializers, "deserializers": obj._deserializers}
    if address.startswith(("tls://", "wss://")) or obj.security.require_encryption:
        options["security"] = obj.security
        if "\n" in (obj.security.tls_client_key or ""):  # the key itself, not its path
            context.carries_secret("the TLS key of a Dask client")
    return restore.client, (type(obj), address, options)
