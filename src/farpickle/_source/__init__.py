"""The source that travels with a function under portable=True, for receivers on another Python."""
