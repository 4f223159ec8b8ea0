"""Picks the paths that say best where a stream's bytes come from."""

from farpickle._explain.paths import Node, Path, PathFinder

_MOST_SHOWN = 10
_SMALLEST_SHARE = 100  # one in this many bytes of the stream
_MOST_PARTS = 8  # with more heavy parts than this, their holder says more than they do
_NOTABLE_SHARE = 5  # one in this many bytes of the holder


def heaviest(measured: list[tuple[Node, int]], finder: PathFinder) -> list[tuple[Path, int]]:
    """`measured` has each object after its parts, and the root last. Shared parts count once."""
    total = measured[-1][1]
    under: dict[int, list[tuple[Node, int]]] = {}  # by the id of the holder
    for node, size in measured[:-1]:
        obj, _, passed = finder.place_of(node) if size * _SMALLEST_SHARE >= total else (None, None, 1)
        if passed:
            continue
        parts = under.pop(id(obj), [])
        if len(parts) > _MOST_PARTS or sum(part[1] for part in parts) * 2 < size:
            parts = [part for part in parts if part[1] * _NOTABLE_SHARE >= size]
        if sum(part[1] for part in parts) * 2 < size:
            parts.append((node, size))
        under.setdefault(id(finder.place_of(node[0])[0]), []).extend(parts)
    chosen = sorted((part for parts in under.values() for part in parts), key=lambda part: -part[1])
    if sum(part[1] for part in chosen[:_MOST_SHOWN]) * 2 < total:
        chosen.insert(0, measured[-1])
    return [(finder.place_of(node)[1], size) for node, size in chosen[:_MOST_SHOWN]]
