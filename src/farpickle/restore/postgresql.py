"""psycopg's connections. Streams name these functions, so they cannot change."""

from collections.abc import Callable
from typing import Any


def connection(
    connect: Callable[[], Any], settings: list[tuple[str, str]], attributes: dict[str, Any]
) -> Any:
    db = connect()
    if settings:
        with db.cursor() as cursor:
            cursor.executemany("SELECT set_config(%s, %s, false)", settings)
        db.commit()
    for name, value in attributes.items():
        if getattr(db, name) != value:
            setattr(db, name, value)
    return db
