"""Every setting. A flag wins over a STOKER_* variable, which wins over the TOML file."""

import os
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from ipaddress import ip_address, ip_network
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self
from urllib.parse import urlsplit

from platformdirs import user_data_path
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    DirectoryPath,
    Field,
    FilePath,
    ValidationError,
    model_validator,
)

from stoker.app.errors import BadSettings
from stoker.hot.limits import DEEPEST_NESTING
from stoker.hot.problems import did_you_mean
from stoker.model.limits import Limits

LOOPBACK = "127.0.0.1"
HEAT_PORT = 8004
_HIGHEST_LIMITS = {"template_depth": DEEPEST_NESTING, "nesting": 30, "query_seconds": 3600}
_FLAGS = {"limits": "limit", "console_hosts": "console-host"}
_PATHS = ("state_dir", "key_file", "tls_cert", "tls_key", "policy_file", "environment_dir")


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def is_loopback(host: str | None) -> bool:
    try:
        return ip_address(host or "").is_loopback
    except ValueError:
        return host == "localhost"


def _address(value: Any) -> Any:
    if not isinstance(value, str | int):
        return value
    parts = urlsplit(f"//{LOOPBACK}:{value}" if str(value).isdecimal() else f"//{value}")
    if not parts.hostname or parts.path:
        raise ValueError("it must be HOST:PORT, [IPV6]:PORT, HOST or PORT")
    return Address(parts.hostname, HEAT_PORT if parts.port is None else parts.port)


def _base_url(value: str) -> str:
    parts = urlsplit(value)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("it must be a URL such as https://stoker.example.org:8004")
    if parts.query or parts.fragment or "@" in parts.netloc:
        raise ValueError("it can have no login, query or fragment")
    return value.rstrip("/")


def _source(value: str) -> str:
    if "://" in value:
        return _base_url(value)
    if not (folder := Path(value).expanduser()).is_dir():
        raise ValueError(f"{value} is neither a folder nor an http or https URL")
    return str(folder.absolute())


def _proxy(value: str) -> str:
    return value if value == "*" else str(ip_network(value, strict=False))


def _listed(value: Any) -> Any:
    return [item.strip() for item in value.split(",")] if isinstance(value, str) else value


def _by_name(value: Any) -> dict[str, Any]:
    """From a table, or from NAME=N items."""
    if not isinstance(value, Mapping):
        items = _listed(value) if isinstance(value, str | list | tuple) else [value]
        value = dict(str(item).partition("=")[::2] for item in items)
    return {name.replace("-", "_"): number for name, number in value.items()}


def _limits(value: Any) -> dict[str, Any]:
    defaults, chosen = asdict(Limits()), {}
    for name, written in _by_name(value).items():
        if name not in defaults:
            hint = did_you_mean(name, defaults) or f" Use one of: {', '.join(defaults)}."
            raise ValueError(f'there is no limit "{name}".{hint}')
        kind, most = type(defaults[name]), _HIGHEST_LIMITS.get(name, 10**12)
        with suppress(ValueError):
            chosen[name] = kind(str(written))
        if not 0 < chosen.get(name, 0) <= most:
            what = "a whole number" if kind is int else "a number"
            raise ValueError(f"{name} must be {what} above 0, and at most {most}")
    return chosen


LogLevel = Literal["debug", "info", "warning", "error"]
Url = Annotated[str, AfterValidator(_base_url)]
Bind = Annotated[Address, BeforeValidator(_address)]
Source = Annotated[str, AfterValidator(_source)]
Proxy = Annotated[str, AfterValidator(_proxy)]
COMMA_SEPARATED = BeforeValidator(_listed)


class Settings(BaseModel):
    """What is not given is taken from its STOKER_* variable."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    os_cloud: str | None = None
    sandbox: bool = False
    multi_tenant: bool = False
    sandbox_guests: Literal["on", "off"] = "on"
    state_dir: Path = Field(default_factory=lambda: user_data_path("stoker"))
    database: str | None = Field(default=None, repr=False)  # PostgreSQL, in place of SQLite
    key_file: FilePath | None = None
    url: Url | None = None
    public_url: Url | None = None
    bind: Annotated[tuple[Bind, ...], COMMA_SEPARATED] = ()
    tls_cert: FilePath | None = None
    tls_key: FilePath | None = None
    trusted_proxies: Annotated[tuple[Proxy, ...], COMMA_SEPARATED] = ()
    policy_file: FilePath | None = None
    max_stacks_per_project: int | None = Field(default=None, ge=0)
    hidden_tags: Annotated[tuple[str, ...], COMMA_SEPARATED] = ()
    console_hosts: Annotated[tuple[str, ...], COMMA_SEPARATED] = ()
    max_request_bytes: int = Field(default=32 * 2**20, gt=0)
    environment_dir: DirectoryPath | None = None
    fetch_from: Annotated[tuple[Source, ...], COMMA_SEPARATED] = ()
    limits: Annotated[dict[str, Any], BeforeValidator(_limits)] = {}
    log_format: Literal["json", "text"] | None = None  # by default, text only on a terminal
    log_level: Annotated[LogLevel, BeforeValidator(lambda word: str(word).lower())] = "info"

    @model_validator(mode="before")
    @classmethod
    def _over_variables(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        return {**_from_variables(), **given}

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.sandbox and self.os_cloud:
            raise ValueError("Choose one cloud: --sandbox or --os-cloud")
        if self.multi_tenant and self.uses_sandbox:
            raise ValueError("--multi-tenant needs a service user on a real cloud: give --os-cloud")
        if self.database and not self.key_file:
            raise ValueError("--database needs --key-file, with the key that all its nodes share")
        if self.tls_key and not self.tls_cert:
            raise ValueError("--tls-key needs --tls-cert")
        return self

    @property
    def uses_sandbox(self) -> bool:
        named = self.os_cloud or os.environ.get("OS_CLOUD") or os.environ.get("OS_AUTH_URL")
        return self.sandbox or not named

    @property
    def addresses(self) -> tuple[Address, ...]:
        return self.bind or (Address(LOOPBACK, HEAT_PORT),)


def read_settings(flags: Mapping[str, Any]) -> Settings:
    """`flags` may name the TOML file, as `config`. One that is None or empty was not given."""
    given = {name: value for name, value in flags.items() if value not in (None, [], ())}
    config = given.pop("config", None) or os.environ.get("STOKER_CONFIG")
    merged: dict[str, Any] = {}
    for layer in (_from_file(Path(config)) if config else {}, _from_variables(), given):
        # The cloud is one choice, so a stronger layer's answer sets aside a weaker one's.
        if layer.get("os_cloud") or str(layer.get("sandbox")).lower() in ("1", "true", "yes", "on"):
            merged |= {"os_cloud": None, "sandbox": False}
        limits = merged.get("limits", {}) | _by_name(layer.get("limits", {}))  # each on its own
        merged |= layer | {"limits": limits}
    try:
        return Settings(**merged)
    except ValidationError as error:
        raise BadSettings("\n".join(map(_explained, error.errors()))) from None


def _from_variables() -> dict[str, str]:
    """Not with pydantic-settings, whose import would add a tenth to every command's time."""
    variables = {name.lower(): value for name, value in os.environ.items() if value}
    names = {f"stoker_{name}": name for name in Settings.model_fields}
    return {names[key]: value for key, value in variables.items() if key in names}


def _from_file(path: Path) -> dict[str, Any]:
    """Paths in it are relative to it."""
    try:
        written = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise BadSettings(f"Cannot read {path}: {getattr(error, 'strerror', error)}") from None

    def placed(value: Any) -> Any:
        is_path = isinstance(value, str) and "://" not in value
        return str(path.parent / Path(value).expanduser()) if is_path else value

    values = {key.replace("-", "_"): value for key, value in written.items()}
    for name, value in values.items():
        if name not in Settings.model_fields:
            hint = did_you_mean(name, Settings.model_fields)
            raise BadSettings(f'{path}: there is no setting "{name}".{hint}')
        if name in (*_PATHS, "fetch_from"):
            values[name] = list(map(placed, value)) if isinstance(value, list) else placed(value)
    return values


def _explained(fault: Mapping[str, Any]) -> str:
    name = fault["loc"][0] if fault["loc"] else ""
    flag = f"--{_FLAGS.get(name, name.replace('_', '-'))}: " if name else ""
    return flag + str(fault["msg"]).removeprefix("Value error, ")
