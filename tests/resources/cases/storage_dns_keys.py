from datetime import UTC, datetime, timedelta
from functools import partial

from support.lifecycle import Case
from support.servers import unique
from support.templates import ref, resource

RealCase = partial(Case, sandbox=False)
ZONE = {"name": f"{unique('zone')}.example.org.", "email": "dns@example.org"}
SECRETS = {name: resource("OS::Barbican::Secret", payload=name) for name in ("one", "two", "three")}
# What an order generates outlives it, unless it expires.
SOON = (datetime.now(UTC) + timedelta(hours=3)).isoformat(timespec="seconds")

CASES = [
    RealCase(
        "OS::Swift::Container",
        {
            "name": unique("café 100%"),
            "X-Container-Read": ".referrer:*, .rlistings",
            "X-Container-Meta": {"Owner": "Zoë 日本", "tier_level": 1},
        },
        update={"X-Container-Read": None, "X-Container-Meta": {"Owner": "Ann"}},
        replace={"name": None},
    ),
    RealCase(
        "OS::Designate::Zone",
        ZONE | {"description": "one"},
        update={"ttl": 600, "email": "other@example.org", "description": None},
        replace={"name": f"{unique('zone')}.example.org."},
    ),
    RealCase(
        "OS::Designate::RecordSet",
        {"zone": ref("zone"), "name": "www", "type": "A", "records": ["192.0.2.2"], "ttl": 60},
        update={"records": ["192.0.2.3", "192.0.2.1"], "ttl": None, "description": "two"},
        replace={"type": "CNAME", "records": ["other.example.org."]},
        others={"zone": resource("OS::Designate::Zone", **ZONE)},
    ),
    RealCase(
        "OS::Barbican::Secret",
        {"name": "not unique", "payload": "first", "secret_type": "passphrase"},
        replace={"name": None, "payload": "second", "expiration": SOON},
    ),
    RealCase(
        "OS::Barbican::GenericContainer",
        {"name": "not unique", "secrets": [{"name": "a", "ref": ref("one")}]},
        replace={"secrets": None},
        others=SECRETS,
    ),
    RealCase(
        "OS::Barbican::CertificateContainer",
        {"certificate_ref": ref("one"), "private_key_ref": ref("two")},
        replace={"intermediates_ref": ref("three")},
        others=SECRETS,
    ),
    RealCase(
        "OS::Barbican::RSAContainer",
        {"public_key_ref": ref("one"), "private_key_ref": ref("two")},
        replace={"private_key_passphrase_ref": ref("three")},
        others=SECRETS,
    ),
    RealCase(
        "OS::Barbican::Order",
        {"type": "key", "algorithm": "aes", "bit_length": 128, "expiration": SOON},
        replace={"name": "longer", "bit_length": 256, "mode": "cbc"},
    ),
]
