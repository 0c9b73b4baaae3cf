"""The schema. A row is one whole record, sealed, beside plain copies of what queries need."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    text,
)

from stoker.store.texts import Key, Words

metadata = MetaData()


def _table(name: str, *columns: Column[Any] | Index) -> Table:
    return Table(name, metadata, *columns, Column("sealed", LargeBinary, nullable=False))


def _id() -> Column[str]:
    return Column("id", Key, primary_key=True)


def _ordered_id() -> tuple[Column[Any], Column[Any]]:
    serial = BigInteger().with_variant(Integer, "sqlite")
    return Column("position", serial, primary_key=True), Column("id", Key, unique=True)


def _where(condition: str) -> dict[str, Any]:
    return {"sqlite_where": text(condition), "postgresql_where": text(condition)}


stacks = _table(
    "stacks",
    _id(),
    Column("name", Key),
    Column("project_id", Key),
    Column("root_id", Key, index=True),
    Column("parent_id", Key),
    Column("depth", Integer),
    Column("generation", Integer),
    Column("action", Key),
    Column("status", Key),
    Column("busy", Boolean),  # has an open operation that no parent drives
    Column("tags", Words),  # ",a,b,"
    Column("owner", Key),
    Column("created_at", Double),
    Column("updated_at", Double),
    Column("deleted_at", Double),
    Index("ix_stacks_name", "project_id", "name"),
    Index("ix_stacks_listing", "project_id", "parent_id", "deleted_at", "created_at"),
    Index("ix_stacks_busy", "root_id", "depth", **_where("busy")),
    Index(
        "ix_stacks_one_root_per_name",
        "project_id",
        "name",
        unique=True,
        **_where("deleted_at IS NULL AND parent_id IS NULL"),
    ),
)
revisions = _table(
    "revisions", _id(), Column("stack_id", Key, index=True), Column("created_at", Double)
)
facts = _table("facts", _id())  # about the database itself
blobs = _table("blobs", _id())  # templates and files, by digest
resources = _table(
    "resources", Column("stack_id", Key, primary_key=True), Column("name", Key, primary_key=True)
)
objects = _table(
    "objects",
    _id(),
    Column("stack_id", Key),
    Column("resource", Key),
    Column("physical_id", Key, index=True),
    Column("restless", Boolean),
    Index("ix_objects_resource", "stack_id", "resource"),
    Index("ix_objects_restless", "stack_id", **_where("restless")),
)
events = _table(
    "events",
    *_ordered_id(),
    Column("stack_id", Key),
    Column("root_id", Key),
    Column("resource", Key),
    Column("type", Key),
    Column("action", Key),
    Column("status", Key),
    Column("time", Double),
    Index("ix_events_stack", "stack_id", "position"),
    Index("ix_events_root", "root_id", "position"),
)
signals = _table(
    "signals",
    *_ordered_id(),
    Column("root_id", Key),
    Column("object_id", Key),
    Column("request_id", Key),
    Column("pending", Boolean),
    Index("ix_signals_request", "object_id", "request_id"),
    Index("ix_signals_root", "root_id", "position"),
    Index("ix_signals_pending", "root_id", **_where("pending")),
)
configs = _table(
    "configs", _id(), Column("project_id", Key, index=True), Column("created_at", Double)
)
deployments = _table(
    "deployments",
    _id(),
    Column("project_id", Key),
    Column("server_id", Key),
    Column("config_id", Key, index=True),
    Column("created_at", Double),
    Index("ix_deployments_server", "project_id", "server_id"),
)
protections = _table("protections", _id(), Column("root_id", Key, index=True))
watches = _table(
    "watches",
    _id(),
    Column("root_id", Key),
    Column("project_id", Key, index=True),
    Column("due_at", Double, index=True),
)
snapshots = _table(
    "snapshots", _id(), Column("stack_id", Key, index=True), Column("created_at", Double)
)
