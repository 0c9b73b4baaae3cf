"""What Barbican's types share: they never change, and their id is their URL."""

import base64
import re
from collections.abc import Iterable, Iterator, Sequence

from stoker.cloud.references import path_of
from stoker.model.context import Api, Cloud, Context, StackFacts
from stoker.model.records import Json, Object
from stoker.model.schema import Attribute, String
from stoker.model.types import Created
from stoker.resources import lengths
from stoker.resources.rest import RestType

BARBICAN = "key-manager"
NAME = String("Its name. By default one is generated.")
EXPIRATION = String("When the secret ends, in ISO 8601 form.", custom="expiration")
STATUS = Attribute("string", "Its status.")


def payload_of(api: Api, reference: str) -> str | None:
    """Data that is not text is given in base64."""
    path = path_of("secret", reference)
    if (content_type := api.get(path).get("content_types", {}).get("default")) is None:
        return None
    content: bytes = api.send("GET", f"{path}/payload", headers={"Accept": content_type}).content
    try:
        return content.decode()
    except UnicodeDecodeError:
        return base64.b64encode(content).decode()


class BarbicanType(RestType):
    """Barbican has no field to carry a marker, and names need not be unique.

    So a lost create made the object of that name which is new, and has what was sent.
    """

    service = BARBICAN
    key = ""
    noun: str
    busy_states = ("PENDING",)

    @property
    def list_key(self) -> str:
        return f"{self.noun}s"

    def url(self, recorded: Object) -> str:
        return path_of(self.noun, str(recorded.physical_id))

    def check_in_place(
        self, home: StackFacts, resource: str, properties: Json, cloud: Cloud | None
    ) -> Iterable[str]:
        return lengths.check_texts(properties, "Barbican", "name")

    def normalize(self, properties: Json) -> Json:
        return {name: value for name, value in properties.items() if value not in ("", [])}

    def stored_name(self, name: str) -> str:
        return name

    def has_content(self, context: Context, item: Json) -> bool:
        """Whether the listed object is just what a create would send."""
        raise NotImplementedError

    def before_create(self, context: Context) -> Json:
        named = self._namesakes(context) if "name" in context.properties else ()
        return {"namesakes": [item[f"{self.noun}_ref"] for item in named]}

    def find(self, context: Context) -> Sequence[str]:
        field, older = f"{self.noun}_ref", context.data.get("namesakes", ())
        new = [item for item in self._namesakes(context) if item[field] not in older]
        if "name" not in context.properties:
            return [item[field] for item in new]
        # A further one like it may be someone else's, and must not be deleted as a twin.
        if context.object.physical_id:
            return ()
        free = (item for item in new if context.home.find(item[field]) is None)
        return [item[field] for item in free if self.has_content(context, item)][:1]

    def create(self, context: Context) -> Created:
        body = self.body(context.object, context.properties)
        return Created(self.api(context).post(f"/{self.list_key}", body)[f"{self.noun}_ref"])

    def exported(self, context: Context) -> Json:
        return {}

    def _namesakes(self, context: Context) -> Iterator[Json]:
        name = self.stored_name(context.properties.get("name", context.object.name))
        # The filter is an SQL pattern, which Barbican takes out of its URL encoding twice.
        params = {"name": re.sub(r"[\\+%]", "_", name), "limit": 100}
        listed = self.api(context).list(f"/{self.list_key}", self.list_key, params=params)
        return (item for item in listed if item["name"] == name)
