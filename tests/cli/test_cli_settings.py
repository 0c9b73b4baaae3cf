"""Settings, the operator's environment, and what the server may fetch."""

import pytest
from support.commands import HEADER, outputs, stoker, stoker_json, write

from stoker.app.fetching import Fetcher
from stoker.app.settings import read_settings
from stoker.hot.limits import DOCUMENT_BYTES


def test_a_flag_wins_over_a_variable_which_wins_over_the_file(home, monkeypatch):
    written = """
        os-cloud = "far"
        max_stacks_per_project = 1
        public_url = "http://file"
        bind = ["8000"]
        environment_dir = "."
    """
    write({"etc/stoker.toml": written})
    monkeypatch.setenv("STOKER_MAX_STACKS_PER_PROJECT", "2")
    monkeypatch.setenv("STOKER_PUBLIC_URL", "http://variable")
    monkeypatch.setenv("STOKER_BIND", "0.0.0.0:1, [::1]:2")
    flags = {
        "config": "etc/stoker.toml",
        "public_url": "http://flag/",
        "sandbox": True,
        "url": None,
    }
    settings = read_settings(flags)
    assert (settings.max_stacks_per_project, settings.public_url) == (2, "http://flag")
    assert list(map(str, settings.bind)) == ["0.0.0.0:1", "[::1]:2"]
    assert settings.environment_dir.resolve() == home / "etc"
    assert settings.uses_sandbox


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("serve --sandbox --os-cloud far", "Choose one cloud"),
        ("serve --multi-tenant", "needs a service user"),
        ("serve --bind host:port", "--bind: "),
        ("serve --public-url host", "--public-url: it must be a URL"),
        ("serve --sandbox-guests maybe", "--sandbox-guests: "),
        ("serve --fetch-from nowhere", "neither a folder nor"),
        ("serve --config typo.toml", 'Did you mean "state_dir"'),
        ("serve --config absent.toml", "Cannot read absent.toml"),
        ("list --os-cloud unheard-of", "unheard-of"),
        ("up x -t typo.toml -P novalue", "Each -P needs"),
    ],
)
def test_wrong_usage_exits_with_2_and_the_cause(arguments, complaint):
    write({"typo.toml": 'statedir = "x"'})
    assert complaint in stoker(arguments, expect=2).stderr


def test_the_operators_environment_lies_over_the_defaults_and_beneath_the_stacks(monkeypatch):
    part = "parameters: {a: {type: string}, b: {type: string}}\noutputs:\n"
    part += "  all: {value: [{get_param: a}, {get_param: b}, {get_file: note.txt}]}\n"
    top = "resources:\n  part: {type: Site::Part}\n  old: {type: OS::Quantum::Net}\n"
    top += "outputs:\n  all: {value: {get_attr: [part, all]}}\n"
    write(
        {
            "etc/env/1.yaml": "resource_registry: {Site::Part: ../parts/part.yaml}",
            "etc/env/2.yaml": "parameter_defaults: {a: site, b: site}",
            "etc/parts/part.yaml": HEADER + part,
            "etc/parts/note.txt": "beside",
            "t.yaml": HEADER + top,
            "mine.yaml": "parameter_defaults: {b: mine}",
        }
    )
    monkeypatch.setenv("STOKER_ENVIRONMENT_DIR", "etc/env")
    done = stoker_json("up site -t t.yaml -e mine.yaml --yes")
    assert outputs(done["stack"]) == {"all": ["site", "mine", "beside"]}


def test_files_are_read_only_inside_the_listed_folders(home):
    write({"open/a.yaml": "a", "open-too/b.yaml": "b", "secret": "s"})
    (home / "open" / "link").symlink_to(home / "secret")
    assert Fetcher([])(f"{home}/open/a.yaml") is None
    fetch = Fetcher([f"{home}/open"])
    assert fetch(f"{home}/open/a.yaml") == fetch(f"file://{home}/open/a.yaml") == "a"
    for name in ("open/../secret", "open/%2e%2e/secret", "open/link", "open-too/b.yaml", "open"):
        assert fetch(f"{home}/{name}") is fetch(f"file://{home}/{name}") is None
    assert fetch("open/a.yaml") is None


def test_urls_are_fetched_only_below_the_listed_prefixes(site):
    other = site({"/open/a": "elsewhere"})
    listed = site(
        {
            "/open/a": "a",
            "/open/moved": ("redirect", "a"),
            "/open/away": ("redirect", f"{other.url}/open/a"),
            "/open/up": ("redirect", "/secret"),
            "/open/loop": ("redirect", "loop"),
            "/open/huge": "x" * (DOCUMENT_BYTES + 1),
        }
    )
    fetch = Fetcher([f"{listed.url}/open"])
    assert fetch(f"{listed.url}/open/moved") == "a"
    for path in ("away", "up", "loop", "huge", "absent", "../secret", "%2e%2e/secret"):
        assert fetch(f"{listed.url}/open/{path}") is None
    assert fetch(f"{listed.url}/opened") is fetch(f"{other.url}/open/a") is None
    assert other.asked == []
    assert all(path.startswith("/open/") and "secret" not in path for path in listed.asked)

    before = len(listed.asked)
    assert {fetch(f"{listed.url}/open/a") for _ in range(10)} == {"a"}
    assert len(listed.asked) - before <= 2  # the cache may turn over once
