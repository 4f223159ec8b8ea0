"""Rows, which teach farpickle a type in a few lines. docs/rebuilt.md has the guide.

A script passes its rows to `add`. A package names a list of them in the entry point `farpickle.recipes`.
"""

from farpickle._recipes.added import add
from farpickle._recipes.context import Context, Refusal
from farpickle._recipes.rows import Row, all_attributes, attributes, export, reopen, view

__all__ = ["Context", "Refusal", "Row", "add", "all_attributes", "attributes", "export", "reopen", "view"]
