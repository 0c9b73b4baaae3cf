"""The database on disk."""

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine
from support.templates import dummy, hot

from stoker.model.records import Deployment
from stoker.store import tables
from stoker.store.cipher import Cipher, WrongKey
from stoker.store.database import Store


def test_the_migrations_make_the_tables_that_the_code_uses(tmp_path):
    Store(tmp_path / "stoker.db", Cipher.from_file(tmp_path / "key")).close()
    with create_engine(f"sqlite:///{tmp_path}/stoker.db").connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_a_database_refuses_another_key(world, tmp_path):
    world.create(hot({"a": dummy()}))
    with pytest.raises(WrongKey):
        Store(world.database or world.state_dir / "stoker.db", Cipher.from_file(tmp_path / "key"))


def test_a_key_is_for_its_owner_alone_and_a_damaged_one_is_named(tmp_path):
    Cipher.from_file(key := tmp_path / "key")
    assert key.stat().st_mode & 0o077 == 0
    key.write_text("short")
    with pytest.raises(WrongKey, match="key must hold 32 bytes"):
        Cipher.from_file(key)


def test_any_text_can_be_stored_and_matched(world):
    for server_id in ("nul\0", "é" * 5000, "é" * 5000 + "!"):
        kept = Deployment(project_id="p", server_id=server_id, config_id="c", created_at=0)
        with world.service.store.write() as transaction:
            transaction.put(kept)
            assert transaction.all(Deployment, project_id="p", server_id=server_id) == [kept]
