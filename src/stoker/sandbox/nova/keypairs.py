"""Key pairs, which belong to a user and not to a project."""

import base64
import hashlib
import re
from operator import itemgetter

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ed25519, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, PublicFormat

from stoker.sandbox.cloud import Cloud, timestamp
from stoker.sandbox.nova import protocol as p
from stoker.sandbox.nova.protocol import Field
from stoker.sandbox.paging import after_marker, first_page, linked
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError, Reply, Request, Routes

routes = Routes("/v2.1/os-keypairs")


def keypair_of(cloud: Cloud, user_id: str, name: str) -> Record | None:
    return cloud["keypairs"].get(f"{user_id}/{name}")


@routes.on("POST", "")
def create(request: Request) -> Reply:
    cloud, version = request.cloud, request.version
    schema = {
        "name": Field(p.name, required=True),
        "public_key": Field(lambda key: p.text(key, 65535), required=version >= 92),
        "type": Field(p.one_of("ssh", "x509"), since=2),
        "user_id": Field(p.text, since=10),
    }
    given = p.payload(request, "keypair", schema)
    name, user_id = given["name"], _user(request, given.get("user_id"))
    if not re.fullmatch(r"[\w @.-]+" if version >= 92 else r"[\w -]+", name, re.ASCII):
        raise ApiError(400, "Keypair data is invalid: Keypair name contains unsafe characters")
    held = cloud["keypairs"].count("user_id", user_id)
    if cloud.exceeds_quota(request.caller.project_id, "key_pairs", held + 1):
        raise ApiError(403, "Quota exceeded, too many key pairs.")
    if keypair_of(cloud, user_id, name):
        raise ApiError(409, f"Key pair '{name}' already exists.")
    keys = {"public_key": given["public_key"]} if "public_key" in given else _generate()
    keypair = _add(cloud, user_id, name, keys["public_key"], given.get("type", "ssh"))
    view = {**_brief(request, keypair), "user_id": user_id, **keys}
    return Reply({"keypair": view}, 201 if version >= 2 else 200, ids=[name])


@routes.on("GET", "")
def index(request: Request) -> Reply:
    owned = request.cloud["keypairs"].where("user_id", _user(request, request.param("user_id")))
    page = sorted(({**each, "id": each["name"]} for each in owned), key=itemgetter("id"))
    next_query = None
    if request.version >= 35:
        rest = after_marker(request, page, p.unknown_marker)
        page, next_query = first_page(request, rest, most=1000)
    views = [{"keypair": _brief(request, each)} for each in page]
    return Reply(linked(request, "keypairs", views, next_query))


@routes.on("GET", "/{id}")
def show(request: Request, name: str) -> Reply:
    return Reply({"keypair": _view(request, _find(request, name))})


@routes.on("DELETE", "/{id}")
def delete(request: Request, name: str) -> Reply:
    request.cloud["keypairs"].delete(_find(request, name)["id"])
    return Reply(status=204 if request.version >= 2 else 202)


def owned(request: Request) -> list[Record]:
    found = request.cloud["keypairs"].where("user_id", request.caller.user_id)
    return [_view(request, keypair) for keypair in found]


def seed(cloud: Cloud) -> None:
    key = ed25519.Ed25519PrivateKey.generate().public_key()
    public_key = key.public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()
    for user in cloud["users"]:
        if "service" not in user["roles"]:
            _add(cloud, user["id"], "default", f"{public_key} sandbox\n", "ssh")


def _user(request: Request, named: str | None) -> str:
    if not named or named == request.caller.user_id or request.version < 10:
        return request.caller.user_id
    p.require_admin(request, "os-keypairs")
    return named


def _find(request: Request, name: str) -> Record:
    user_id = _user(request, request.param("user_id"))
    if keypair := keypair_of(request.cloud, user_id, name):
        return keypair
    raise ApiError(404, f"Keypair {name} not found for user {user_id}")


def _add(cloud: Cloud, user_id: str, name: str, public_key: str, type: str) -> Record:
    last = cloud["counters"].get("keypairs")
    counter = cloud["counters"].put({"id": "keypairs", "value": last["value"] + 1 if last else 1})
    keypair = {
        "id": f"{user_id}/{name}",
        "number": counter["value"],
        "name": name,
        "user_id": user_id,
        "type": type,
        "public_key": public_key,
        "fingerprint": _fingerprint(public_key, type),
        "created_at": timestamp(pattern=p.PRECISE_TIME),
    }
    return cloud["keypairs"].put(keypair)


def _generate() -> dict[str, str]:
    key = rsa.generate_private_key(65537, 2048)
    public = key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH)
    private = key.private_bytes(
        Encoding.PEM, PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    )
    return {"public_key": f"{public.decode()} Generated-by-Nova", "private_key": private.decode()}


def _fingerprint(public_key: str, type: str) -> str:
    try:
        if type == "x509":
            certificate = x509.load_pem_x509_certificate(public_key.encode())
            return certificate.fingerprint(hashes.SHA1()).hex(":")
        serialization.load_ssh_public_key(public_key.encode())
        blob = base64.b64decode(public_key.split()[1])
        return hashlib.md5(blob, usedforsecurity=False).digest().hex(":")
    except (ValueError, UnsupportedAlgorithm) as error:
        raise ApiError(400, "Keypair data is invalid: failed to generate fingerprint") from error


def _brief(request: Request, keypair: Record) -> Record:
    view = {key: keypair[key] for key in ("name", "public_key", "fingerprint")}
    return {**view, "type": keypair["type"]} if request.version >= 2 else view


def _view(request: Request, keypair: Record) -> Record:
    history = {"deleted": False, "deleted_at": None, "updated_at": None}
    origin = {key: keypair[key] for key in ("user_id", "created_at")}
    return {**_brief(request, keypair), **origin, **history, "id": keypair["number"]}
