"""Brings a database up to this version's tables, and checks the key against it."""

from pathlib import Path

from sqlalchemy import Connection, insert, inspect, select, text

from stoker.store import tables
from stoker.store.cipher import Cipher
from stoker.store.errors import StoreUnavailable

MIGRATIONS = Path(__file__).with_name("migrations")
VERSIONS = sorted(path.name.partition("_")[0] for path in MIGRATIONS.glob("versions/[0-9]*.py"))
KEY_CHECK = "key check"


def upgrade(connection: Connection, cipher: Cipher) -> None:
    """The caller has the database to itself, so nodes that start together take turns."""
    found = None
    if inspect(connection).has_table("alembic_version"):
        found = connection.scalar(text("SELECT version_num FROM alembic_version"))
    if found not in (None, *VERSIONS):
        raise StoreUnavailable(f"The database has format {found}, from a later version of Stoker")
    if found != VERSIONS[-1]:
        _migrate(connection)
    _check_key(connection, cipher)


def _migrate(connection: Connection) -> None:
    from alembic import command  # large, and most starts do without it
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")


def _check_key(connection: Connection, cipher: Cipher) -> None:
    facts = tables.facts
    if sample := connection.scalar(select(facts.c.sealed).where(facts.c.id == KEY_CHECK)):
        cipher.open(sample)
        return
    for table in (tables.stacks, tables.configs):  # the first format has no such fact
        if sample := connection.scalar(select(table.c.sealed).limit(1)):
            cipher.open(sample)
    connection.execute(insert(facts), {"id": KEY_CHECK, "sealed": cipher.seal(b"")})
