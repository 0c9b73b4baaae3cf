"""The files that a template refers to."""

import posixpath
from collections.abc import Callable, Iterator, Mapping
from urllib.parse import urljoin

from stoker.hot.haste import may_take_long


def beside(referrer: str, name: str) -> str:
    """The path or URL that `name` stands for in the file `referrer`."""
    if "://" in name:
        return name
    if "://" in referrer:
        return urljoin(referrer, name)
    return posixpath.normpath(posixpath.join(posixpath.dirname(referrer), name))


class Files(Mapping[str, str]):
    """Heat's clients send files under the very names that the template uses.

    Stoker's own sends templates untouched, so that errors keep their lines. It names each by its
    path, and references are then relative to the template that holds them.
    """

    def __init__(
        self, sent: Mapping[str, str], template_name: str, fetch: Callable[[str], str | None]
    ) -> None:
        self._sent, self._template_name, self._fetch = sent, template_name, fetch

    def full_name(self, name: str) -> str:
        relative = beside(self._template_name, name)
        if relative in self._sent or relative == name:
            return relative
        return name if name in self._sent or self.exactly(relative) is None else relative

    def exactly(self, name: str) -> str | None:
        if name in self._sent:
            return self._sent[name]
        may_take_long()
        return self._fetch(name)

    def __getitem__(self, name: str) -> str:
        if (text := self.exactly(self.full_name(name))) is None:
            raise KeyError(name)
        return text

    def __iter__(self) -> Iterator[str]:
        return iter(self._sent)

    def __len__(self) -> int:
        return len(self._sent)
