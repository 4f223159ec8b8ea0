"""Turns what the writer finds into paths, advice and messages."""
