"""Runs the rounds of the stacks that heal themselves."""

from collections.abc import Iterator
from contextlib import contextmanager

from stoker.service.core import Service


@contextmanager
def healing(service: Service) -> Iterator[None]:
    yield
