"""Protections, watches, and a check of the key that works with no stack."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "facts",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("sealed", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "protections",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("root_id", sa.Text, index=True),
        sa.Column("sealed", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "watches",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("root_id", sa.Text),
        sa.Column("project_id", sa.Text, index=True),
        sa.Column("due_at", sa.Double, index=True),
        sa.Column("sealed", sa.LargeBinary, nullable=False),
    )
    op.create_index("ix_signals_root", "signals", ["root_id", "position"])
    op.drop_index("ix_stacks_busy", "stacks")
    busy = sa.text("busy")
    op.create_index(
        "ix_stacks_busy", "stacks", ["root_id", "depth"], sqlite_where=busy, postgresql_where=busy
    )
