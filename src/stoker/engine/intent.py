"""The record of an object that is yet to be made."""

import secrets
import time
from typing import Any

from stoker.engine.view import StackView
from stoker.model.naming import generated_name
from stoker.model.records import Object, new_id
from stoker.model.types import NestingType
from stoker.plan.changes import Desired


def intend(
    view: StackView,
    name: str,
    desired: Desired,
    cause: str,
    object_id: str | None = None,
    **fields: Any,
) -> Object:
    kind, object_id = desired.kind, object_id or new_id()
    return Object(
        id=object_id,
        stack_id=view.stack_id,
        resource=name,
        type=kind.record_type,
        name=generated_name(view.stack.name, name, object_id, kind.name_limit),
        cause=cause,
        revision_id=view.stack.revision_id if isinstance(kind, NestingType) else None,
        properties=desired.properties,
        hidden=desired.hidden,
        update_policy=desired.update_policy,
        deletion_policy=desired.deletion_policy,
        secret=secrets.token_hex(32),
        created_at=time.time(),
        **fields,
    )
