"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "blobs",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "configs",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("project_id", sa.Text()),
        sa.Column("created_at", sa.Double()),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_configs_project_id"), "configs", ["project_id"])
    op.create_table(
        "deployments",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("project_id", sa.Text()),
        sa.Column("server_id", sa.Text()),
        sa.Column("config_id", sa.Text()),
        sa.Column("created_at", sa.Double()),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_deployments_config_id"), "deployments", ["config_id"])
    op.create_index("ix_deployments_server", "deployments", ["project_id", "server_id"])
    op.create_table(
        "events",
        sa.Column("position", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("id", sa.Text()),
        sa.Column("stack_id", sa.Text()),
        sa.Column("root_id", sa.Text()),
        sa.Column("resource", sa.Text()),
        sa.Column("type", sa.Text()),
        sa.Column("action", sa.Text()),
        sa.Column("status", sa.Text()),
        sa.Column("time", sa.Double()),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("position"),
        sa.UniqueConstraint("id"),
    )
    op.create_index("ix_events_root", "events", ["root_id", "position"])
    op.create_index("ix_events_stack", "events", ["stack_id", "position"])
    op.create_table(
        "objects",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("stack_id", sa.Text()),
        sa.Column("resource", sa.Text()),
        sa.Column("physical_id", sa.Text()),
        sa.Column("restless", sa.Boolean()),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_objects_physical_id"), "objects", ["physical_id"])
    op.create_index("ix_objects_resource", "objects", ["stack_id", "resource"])
    op.create_index(
        "ix_objects_restless",
        "objects",
        ["stack_id"],
        sqlite_where=sa.text("restless"),
        postgresql_where=sa.text("restless"),
    )
    op.create_table(
        "resources",
        sa.Column("stack_id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("stack_id", "name"),
    )
    op.create_table(
        "revisions",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("stack_id", sa.Text()),
        sa.Column("created_at", sa.Double()),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_revisions_stack_id"), "revisions", ["stack_id"])
    op.create_table(
        "signals",
        sa.Column("position", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("id", sa.Text()),
        sa.Column("root_id", sa.Text()),
        sa.Column("object_id", sa.Text()),
        sa.Column("request_id", sa.Text()),
        sa.Column("pending", sa.Boolean()),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("position"),
        sa.UniqueConstraint("id"),
    )
    op.create_index(
        "ix_signals_pending",
        "signals",
        ["root_id"],
        sqlite_where=sa.text("pending"),
        postgresql_where=sa.text("pending"),
    )
    op.create_index("ix_signals_request", "signals", ["object_id", "request_id"])
    op.create_table(
        "snapshots",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("stack_id", sa.Text()),
        sa.Column("created_at", sa.Double()),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_snapshots_stack_id"), "snapshots", ["stack_id"])
    op.create_table(
        "stacks",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text()),
        sa.Column("project_id", sa.Text()),
        sa.Column("root_id", sa.Text()),
        sa.Column("parent_id", sa.Text()),
        sa.Column("depth", sa.Integer()),
        sa.Column("generation", sa.Integer()),
        sa.Column("action", sa.Text()),
        sa.Column("status", sa.Text()),
        sa.Column("busy", sa.Boolean()),
        sa.Column("tags", sa.Text()),
        sa.Column("owner", sa.Text()),
        sa.Column("created_at", sa.Double()),
        sa.Column("updated_at", sa.Double()),
        sa.Column("deleted_at", sa.Double()),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "ix_stacks_busy",
        "stacks",
        ["root_id"],
        sqlite_where=sa.text("busy"),
        postgresql_where=sa.text("busy"),
    )
    op.create_index(
        "ix_stacks_listing", "stacks", ["project_id", "parent_id", "deleted_at", "created_at"]
    )
    op.create_index("ix_stacks_name", "stacks", ["project_id", "name"])
    op.create_index(
        "ix_stacks_one_root_per_name",
        "stacks",
        ["project_id", "name"],
        unique=True,
        sqlite_where=sa.text("deleted_at IS NULL AND parent_id IS NULL"),
        postgresql_where=sa.text("deleted_at IS NULL AND parent_id IS NULL"),
    )
    op.create_index(op.f("ix_stacks_root_id"), "stacks", ["root_id"])
