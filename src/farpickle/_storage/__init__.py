"""Bytes at rest: files and folders that are whole or absent. It knows no pickle."""
