"""Keystone's names, which are unique only within a domain: NAME{DOMAIN} says which."""

import re
from dataclasses import dataclass

from stoker.cloud.api import segment
from stoker.cloud.errors import NoSuchName, Refused, Unavailable
from stoker.model.context import Cloud

_QUALIFIED = re.compile(r"(.+?)\{(.+)\}")


@dataclass(frozen=True)
class IdentityName:
    noun: str
    in_domain: bool = False
    named: bool = True  # if not, it has only an id

    def __call__(self, cloud: Cloud, name: str) -> str:
        try:
            return self._find(cloud, name)
        except Unavailable as error:
            if error.status != 403:
                raise
            raise Refused(f'Keystone does not let you look up the {self.noun} "{name}".') from error

    def _find(self, cloud: Cloud, given: str) -> str:
        api, key = cloud.api("identity"), f"{self.noun}s"
        wanted = {"name": given}
        if self.in_domain and (match := _QUALIFIED.fullmatch(given)):
            wanted = {"name": match[1], "domain_id": cloud.look_up("keystone.domain", match[2])}
        # By id first: a member may read its own project and user, but list none.
        if "/" not in given and (found := api.read(f"/{key}/{segment(wanted['name'])}")):
            return str(found[self.noun]["id"])
        listed = api.list(f"/{key}", key, params=wanted) if self.named else ()
        matches = [item["id"] for item in listed if wanted.items() <= item.items()]
        if len(matches) > 1:
            other_way = f', or "{given}{{DOMAIN}}"' if self.in_domain else ""
            raise NoSuchName(
                f'More than one {self.noun} is named "{given}". Give its id{other_way}.'
            )
        if not matches:
            raise NoSuchName(f'There is no {self.noun} "{given}".')
        return str(matches[0])
