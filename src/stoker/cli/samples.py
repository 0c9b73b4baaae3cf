"""The example templates that come with Stoker."""

import shutil
from pathlib import Path

from stoker.cli.errors import CommandFailed

_PACKAGE = Path(__file__).resolve().parent.parent
_IN_CHECKOUT = _PACKAGE.parent.parent / "examples"
_IN_WHEEL = _PACKAGE / "examples"  # pyproject.toml puts them there


def copy_examples(folder: Path) -> None:
    """Into a new or empty folder, so that nothing of the user's is overwritten."""
    source = _IN_WHEEL if _IN_WHEEL.is_dir() else _IN_CHECKOUT
    try:
        if folder.exists() and any(folder.iterdir()):
            raise CommandFailed(f"{folder} is not empty. Name a new folder.")
        litter = shutil.ignore_patterns("__pycache__")
        shutil.copytree(source, folder, ignore=litter, dirs_exist_ok=True)
    except OSError as error:
        why = error.strerror or error
        raise CommandFailed(f"Cannot copy the examples to {folder}: {why}.") from error
