"""A saved plan: the request, and the digest of the plan that it gave."""

import json
import tempfile
from pathlib import Path
from typing import Any

from stoker.app.fetching import why_unread
from stoker.cli.errors import CommandFailed

Json = dict[str, Any]

FORMAT = "stoker-plan/1"


def save(path: Path, request: Json, digest: str) -> None:
    """The request holds hidden parameters, so the file is never readable by anyone else."""
    if path.exists() and not path.is_file():
        raise CommandFailed(f"Cannot write {path}: it is not a regular file.")
    content = json.dumps({"format": FORMAT, "digest": digest, "request": request}, indent=2)
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".plan-") as private:
            draft = Path(private, "plan")
            draft.touch(0o600)
            draft.write_text(content + "\n", "utf-8")
            draft.replace(path)
    except OSError as error:
        raise CommandFailed(f"Cannot write {path}: {error.strerror}.") from None


def load(path: Path) -> tuple[Json, str]:
    """The request and the digest."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise CommandFailed(f"Cannot read {path}: {why_unread(error)}.") from None
    try:
        saved = json.loads(content)
    except (ValueError, RecursionError):
        saved = None
    match saved:
        case {"format": form, "digest": str(digest), "request": {"stack_name": str()} as request}:
            if form == FORMAT:
                return dict(request), digest
    raise CommandFailed(f"{path} is not a plan that `stoker plan --out` wrote.")
