"""A server's user data, in the forms that cloud-init, Ignition and Heat's agents read."""

import json
from email.message import Message
from urllib.parse import quote, urlsplit

from stoker.model.context import Context
from stoker.model.records import Json
from stoker.model.steps import Failure
from stoker.resources.guests.configs import config_text
from stoker.resources.guests.mime import multipart, parts_of, text_part
from stoker.resources.guests.polling import guest_metadata, polled_mailbox, polls_swift

AGENT_FOLDERS = ("/var/lib/heat-cfntools", "/var/lib/cloud/data")

# It runs inside cloud-init, whose Python may be as old as 2.6.
PART_HANDLER = f"""\
#part-handler
import os

FOLDERS = {AGENT_FOLDERS!r}


def list_types():
    return ["text/x-cfninitdata"]


def handle_part(cloud, content_type, filename, payload):
    if content_type not in list_types():
        return
    if not isinstance(payload, bytes):
        payload = payload.encode("utf-8")
    for folder in FOLDERS:
        if not os.path.isdir(folder):
            os.makedirs(folder, 0o700)
        path = os.path.join(folder, os.path.basename(filename))
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as out:
            out.write(payload)
"""

LINK_TOOLS = """\
#!/bin/sh
# Templates look for the cfn tools in /opt/aws/bin.
command -v cfn-create-aws-symlinks >/dev/null && cfn-create-aws-symlinks
exit 0
"""

RUN_USER_DATA = f"""\
#!/bin/sh
script={AGENT_FOLDERS[0]}/cfn-userdata
log=/var/log/heat-provision.log
(umask 077 && : >>"$log")
if [ "$(head -c 2 "$script")" = '#!' ]; then
    chmod 700 "$script"
    "$script" >>"$log" 2>&1
    status=$?
    cat "$log"
    [ "$status" = 0 ] || exit "$status"
fi
touch {AGENT_FOLDERS[0]}/provision-finished
"""


def boot_data(context: Context) -> str | None:
    """What Nova is to be given as user data, before base64."""
    given = context.properties.get("user_data") or ""
    match context.properties.get("user_data_format", "HEAT_CFNTOOLS"):
        case "RAW":
            return config_text(context.library, given) or None
        case "SOFTWARE_CONFIG":
            url = polled_mailbox(context).url("GET") if polls_swift(context.properties) else None
            metadata: Json = guest_metadata(context, url) | {"deployments": []}
            return _for_agents(config_text(context.library, given), metadata)
        case _:
            return _for_cfn_tools(given, context.resource.metadata, context.public_url)


def _for_agents(given: str, metadata: Json) -> str:
    if ignition := _as_ignition(given):
        return _with_ignition_files(ignition, metadata)
    own = parts_of(given) or ([text_part(given)] if given else [])
    return multipart([*_preamble(), *own, _agent_file("cfn-init-data", json.dumps(metadata))])


def _for_cfn_tools(given: str, metadata: Json, public_url: str) -> str:
    address = urlsplit(public_url)
    boto = (
        f"[Boto]\ndebug = 0\nis_secure = {int(address.scheme == 'https')}\n"
        "https_validate_certificates = 1\ncfn_region_name = heat\n"
        f"cfn_region_endpoint = {address.hostname}\n"
    )
    return multipart(
        [
            *_preamble(),
            _agent_file("cfn-userdata", given),
            text_part(RUN_USER_DATA, "x-shellscript", "run-cfn-userdata.sh"),
            *([_agent_file("cfn-init-data", json.dumps(metadata))] if metadata else []),
            _agent_file("cfn-metadata-server", f"{public_url}/v1/"),
            _agent_file("cfn-boto-cfg", boto),
        ]
    )


def _preamble() -> list[Message]:
    return [
        text_part(LINK_TOOLS, "cloud-boothook", "boothook.sh"),
        text_part(PART_HANDLER, "part-handler", "part-handler.py"),
    ]


def _agent_file(filename: str, text: str) -> Message:
    return text_part(text, "x-cfninitdata", filename)


def _as_ignition(given: str) -> Json | None:
    try:
        document = json.loads(given)
    except ValueError:
        return None
    match document:
        case {"ignition": {"version": version}} if version:
            return dict(document)
    return None


def _with_ignition_files(document: Json, metadata: Json) -> str:
    storage = document.setdefault("storage", {})
    files = storage.setdefault("files", []) if isinstance(storage, dict) else None
    if not isinstance(files, list):
        raise Failure('In Ignition user data, "storage" must be a map and its "files" a list')
    shared = {"mode": 0o600, "contents": {"source": "data:," + quote(json.dumps(metadata))}}
    if str(document["ignition"]["version"]).startswith("2."):
        shared["filesystem"] = "root"
    files += [{"path": f"{folder}/cfn-init-data", **shared} for folder in AGENT_FOLDERS]
    return json.dumps(document)
