"""Everything that a database holds, as whoever steals it would see it."""

import psycopg

from stoker.store.tables import metadata


def dump(world) -> bytes:
    if world.database is None:
        return b"".join(path.read_bytes() for path in world.state_dir.glob("stoker.db*"))
    with psycopg.connect(world.database) as connection:
        tables = [*metadata.tables, "procrastinate_jobs"]
        cells = [cell for it in tables for row in connection.execute(f"TABLE {it}") for cell in row]
    return b"\n".join(cell if isinstance(cell, bytes) else str(cell).encode() for cell in cells)
