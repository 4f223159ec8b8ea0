"""Twins in Python of what the extension does on arrival. A standalone stream carries their source.

They run only where farpickle is missing, so the stored code always runs, as with code="saved".
src/core/restore/api.h describes the calls.
"""
