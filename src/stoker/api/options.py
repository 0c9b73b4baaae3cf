"""What an operator may set about the API."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class ApiOptions:
    policy_file: Path | None = None  # overrides, in the format of Heat's policy.yaml
    trusted_proxies: tuple[str, ...] = ()  # networks whose X-Forwarded-* headers count, or "*"
    max_request_bytes: int = 32 * 2**20
    hidden_tags: tuple[str, ...] = ()  # a stack with one is listed only with show_hidden
