"""Nothing in a request makes the server read a file, or call an address, that is not listed."""

import json

import pytest
from support.commands import HEADER, write
from support.http import Client
from support.templates import hot, resource

from stoker.app.clouds import sandbox_login
from stoker.app.server import running_server
from stoker.app.settings import Settings

TELLTALE = f"{HEADER}description: telltale\noutputs: {{o: {{value: telltale}}}}"


def naming(target):
    """A body for each place in which a file can be named."""
    folder, _, name = target.rpartition("/")
    mine = hot({"it": {"type": "My::Thing"}})
    for definition in (
        resource("OS::Heat::Value", value={"get_file": target}),
        resource("OS::Heat::Value", value={"get_file": {"list_join": ["/", [folder, name]]}}),
        resource("OS::Heat::ResourceGroup", resource_def={"type": target}),
        resource("OS::Heat::ResourceChain", resources=[target]),
        resource("OS::Heat::Stack", template={"get_file": target}),
        resource("AWS::CloudFormation::Stack", TemplateURL=target),
        {"type": target},
    ):
        yield {"template": hot({"it": definition})}
    yield {"template_url": target}
    yield {"template": hot({}), "environment_files": [target]}
    yield {"template": hot({"it": {"type": name}}), "template_name": f"{folder}/main.yaml"}
    yield {"template": mine, "environment": {"resource_registry": {"My::Thing": target}}}
    registry = {"base_url": folder, "My::Thing": name}
    yield {"template": mine, "environment": {"resource_registry": registry}}


@pytest.mark.slow
@pytest.mark.parametrize("lists_some", [False, True])
def test_only_listed_places_are_read(home, site, lists_some):
    write({"closed/t.yaml": TELLTALE, "open/t.yaml": TELLTALE})
    (home / "open/link.yaml").symlink_to(home / "closed/t.yaml")
    unlisted = site({"/t.yaml": TELLTALE})
    away = {
        "/open/away.yaml": f"{unlisted.url}/t.yaml",
        "/open/file.yaml": f"file://{home}/closed/t.yaml",
    }
    listed = site(
        {path: ("redirect", to) for path, to in away.items()} | {"/open/t.yaml": TELLTALE}
    )
    allowed = [f"{listed.url}/open/t.yaml", f"{home}/open/t.yaml"]
    forbidden = [f"{home}/closed/t.yaml", f"file://{home}/closed/t.yaml", f"{unlisted.url}/t.yaml"]
    if lists_some:
        forbidden += [f"{home}/open/link.yaml", f"{home}/open/../closed/t.yaml"]
        forbidden += [listed.url + path for path in away]
    sources = [f"{listed.url}/open", f"{home}/open"] if lists_some else []
    settings = Settings(sandbox=True, sandbox_guests="off", bind=["0"], fetch_from=sources)

    with running_server(settings, lasting=True) as server:
        login = sandbox_login(settings.state_dir)
        api = Client(server.urls[0], login.get_token(), login.get_project_id())

        def create(body):
            return api.send("POST", "/stacks", body | {"stack_name": "s"})

        for target in [*forbidden, "closed/t.yaml"]:
            for body in naming(target):
                reply = create(body)
                assert reply.status_code == 400 and "telltale" not in reply.text, body
        path = json.dumps(forbidden[0])
        for query in (f"open({path})", f"{path}.__class__", f"call('open', [{path}], {{}})"):
            asking = resource("OS::Heat::Value", value={"yaql": {"expression": query}})
            assert create({"template": hot({"it": asking})}).status_code == 400
        tagged = f"{HEADER}description: !!python/object/apply:open [{path}]"
        assert "not supported" in create({"template": tagged}).text
        for target in allowed:
            reply = api.send("POST", "/validate", {"template_url": target})
            assert ("telltale" in reply.text) == lists_some
    assert unlisted.asked == []
    assert bool(listed.asked) == lists_some
