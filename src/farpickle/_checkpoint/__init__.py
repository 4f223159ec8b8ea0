"""Files that are whole or absent. docs/format.md has their layout."""
