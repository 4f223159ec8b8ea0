"""The public functions. Importing this gives the extension its two policies."""

from farpickle import _core
from farpickle._formats import Files
from farpickle._load import LoadPolicy
from farpickle._send import SendPolicy

_core.configure(SendPolicy(), LoadPolicy(Files()))
