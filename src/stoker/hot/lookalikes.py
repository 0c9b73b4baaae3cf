"""Warns of maps that look like function calls but are plain data."""

import difflib
from functools import lru_cache
from typing import Any

from stoker.hot.loading import Path
from stoker.hot.report import Report
from stoker.hot.versions import VERSIONS, Version

_LIKENESS = 0.85  # get_parm passes; get_data and list_item do not


def warn_of_lookalikes(value: Any, path: Path, version: Version, report: Report) -> None:
    if isinstance(value, list):
        for index, item in enumerate(value):
            warn_of_lookalikes(item, (*path, index), version, report)
    elif isinstance(value, dict):
        for key, item in value.items():
            if advice := _advice(key, len(value) == 1, version):
                report.warn((*path, key), advice)
            if isinstance(item, dict | list):
                warn_of_lookalikes(item, (*path, key), version, report)


@lru_cache(maxsize=4096)
def _advice(key: str, alone: bool, version: Version) -> str | None:
    # Single words such as "filter" are too often meant as data.
    distinctive = [name for name in version.functions if "_" in name or "::" in name]
    if not alone:
        if key in distinctive:
            return f'"{key}" has other keys beside it, so it is data, not a function call.'
        return None
    if key in version.functions or key in version.condition_functions:
        return None
    for later in VERSIONS:
        if later.key == version.key and later.date > version.date and key in later.functions:
            return f'"{key}" is plain data here: the function needs version {later.date} or later.'
    if nearest := difflib.get_close_matches(key, distinctive, n=1, cutoff=_LIKENESS):
        return f'"{key}" is not a function, so it is plain data. Did you mean "{nearest[0]}"?'
    return None
