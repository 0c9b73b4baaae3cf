"""Columns that take any text. PostgreSQL has no NUL, and an index entry has a limit.

They are only ever matched and sorted: the sealed record has the real value.
"""

import hashlib

from sqlalchemy import Dialect, Text, TypeDecorator

LONGEST_KEY = 500  # characters, of up to four bytes each


class _Escaped(TypeDecorator[str]):
    impl, cache_ok = Text, True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", r"\x00").encode(errors="backslashreplace").decode()


class _Shortened(_Escaped):
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        if (value := super().process_bind_param(value, dialect)) and len(value) > LONGEST_KEY:
            return value[:LONGEST_KEY] + hashlib.sha256(value.encode()).hexdigest()
        return value


Words = Text().with_variant(_Escaped, "postgresql")
Key = Text().with_variant(_Shortened, "postgresql")
