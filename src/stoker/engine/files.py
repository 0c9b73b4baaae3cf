"""The files that a template refers to."""

import posixpath
from collections.abc import Callable, Iterator, Mapping


class Files(Mapping[str, str]):
    """Heat's clients send files under the very names that the template uses.

    Stoker's own sends templates untouched, so that errors keep their lines. It names each by its
    path, and references are then relative to the template that holds them.
    """

    def __init__(
        self, sent: Mapping[str, str], template_name: str, fetch: Callable[[str], str | None]
    ) -> None:
        self._sent, self._folder, self._fetch = sent, posixpath.dirname(template_name), fetch

    def full_name(self, name: str) -> str:
        relative = posixpath.normpath(posixpath.join(self._folder, name))
        return relative if "://" not in name and relative in self._sent else name

    def exactly(self, name: str) -> str | None:
        return self._sent[name] if name in self._sent else self._fetch(name)

    def __getitem__(self, name: str) -> str:
        if (text := self.exactly(self.full_name(name))) is None:
            raise KeyError(name)
        return text

    def __iter__(self) -> Iterator[str]:
        return iter(self._sent)

    def __len__(self) -> int:
        return len(self._sent)
