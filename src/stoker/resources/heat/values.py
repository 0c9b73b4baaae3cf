"""Types that only hold a value, or nothing at all."""

import random
import string
from array import array
from collections.abc import Iterable, Sequence
from typing import Any

from stoker.hot.constraints import Range
from stoker.hot.problems import Place, Problem
from stoker.hot.unknown import UNKNOWN, is_known
from stoker.model.context import Context
from stoker.model.records import Json
from stoker.model.schema import Anything, Attribute, Integer, List, Map, String
from stoker.model.types import Created, ResourceType
from stoker.model.values import convert

VALUE_TYPES = {
    "string": "string",
    "number": "number",
    "comma_delimited_list": "list",
    "json": "map",
    "boolean": "boolean",
}
CHARACTER_CLASSES = {
    "lettersdigits": string.ascii_letters + string.digits,
    "letters": string.ascii_letters,
    "lowercase": string.ascii_lowercase,
    "uppercase": string.ascii_uppercase,
    "digits": string.digits,
    "hexdigits": string.digits + "ABCDEF",
    "octdigits": string.octdigits,
}


class Nothing(ResourceType):
    """Creates nothing. It takes any properties, and each of its attributes is null."""

    name = "OS::Heat::None"
    open_ended = True

    def has_attribute(self, name: str) -> bool:
        return True

    def attribute(self, context: Context, name: str, path: Sequence[Any]) -> Any:
        return None


class Value(ResourceType):
    """Gives a name to a value, so that it is computed once and used in many places."""

    name = "OS::Heat::Value"
    properties = {
        "value": Anything("The value.", required=True, update=True),
        "type": String("The type that it must have.", choices=list(VALUE_TYPES), update=True),
    }
    attributes = {
        "value": Attribute(
            "any", "The value.", lambda context: context.properties.get("value"), predictable=True
        )
    }

    def check(self, properties: Json) -> Iterable[str | Problem]:
        value, wanted = properties["value"], VALUE_TYPES.get(properties.get("type", ""))
        try:
            if wanted and value is not None and value is not UNKNOWN:
                convert(wanted, value)
        except ValueError as error:
            yield Problem(str(error), Place(path="value"))

    def create(self, context: Context) -> Created:
        return Created(context.object.name)


_LEAST = Integer("The fewest that the text must have.", default=1, constraints=[Range(1, 512)])


class RandomString(ResourceType):
    """A random text, such as a password. It stays the same until a property changes."""

    name = "OS::Heat::RandomString"
    properties = {
        "length": Integer("In characters.", default=32, constraints=[Range(1, 512)]),
        "sequence": String(
            "One character class.",
            choices=list(CHARACTER_CLASSES),
            hidden=True,
            deprecated='Use "character_classes".',
        ),
        "character_classes": List(
            "The classes to draw characters from.",
            default=[{"class": "lettersdigits", "min": 1}],
            of=Map(
                of={
                    "class": String(choices=list(CHARACTER_CLASSES), default="lettersdigits"),
                    "min": _LEAST,
                }
            ),
        ),
        "character_sequences": List(
            "Further characters to draw from.",
            of=Map(of={"sequence": String("The characters.", required=True), "min": _LEAST}),
        ),
        "salt": String("Change it to get a new text. It has no other effect."),
    }
    attributes = {
        "value": Attribute(
            "string", "The text.", lambda context: context.data.get("value"), secret=True
        )
    }

    def normalize(self, properties: Json) -> Json:
        properties = dict(properties)
        if sequence := properties.pop("sequence", None):
            classes = properties["character_classes"]
            given = classes not in (UNKNOWN, self.properties["character_classes"].default)
            properties["character_classes"] = [
                *(classes if given else ()),
                {"class": sequence, "min": 1},
            ]
        return properties

    def check(self, properties: Json) -> Iterable[str | Problem]:
        if is_known(properties):
            pools = _pools(self.normalize(properties))
            if sum(least for _, least in pools) > properties["length"]:
                yield "Length property cannot be smaller than the sum of the minimums"
            elif not pools or not all(characters for characters, _ in pools):
                yield "There are no characters to draw from"

    def create(self, context: Context) -> Created:
        chance, pools = random.SystemRandom(), _pools(context.properties)
        drawn = [each for pool, least in pools for each in chance.choices(pool, k=least)]
        everything = sorted({character for pool, _ in pools for character in pool})
        # In one call to the system. With 64 bits each, the remainder favours no character.
        numbers = array("Q", chance.randbytes(8 * (context.properties["length"] - len(drawn))))
        others = [everything[number % len(everything)] for number in numbers]
        for character in drawn:
            others.insert(chance.randrange(len(others) + 1), character)
        return Created(context.object.name, data={"value": "".join(others)})

    def reference(self, context: Context) -> Any:
        return context.data.get("value")


def _pools(properties: Json) -> list[tuple[str, int]]:
    classes, sequences = properties["character_classes"], properties.get("character_sequences", ())
    return [
        *((CHARACTER_CLASSES[each["class"]], each["min"]) for each in classes),
        *((each["sequence"], each["min"]) for each in sequences),
    ]
