"""Software configs: immutable records of what a guest is to run."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any

import yaml

from stoker.hot.constraints import Length
from stoker.hot.scope import select
from stoker.hot.unknown import is_known
from stoker.model.context import Context, Library
from stoker.model.records import Config, Json, Object
from stoker.model.schema import Attribute, List, Map, Schema, String
from stoker.model.software import INPUTS, OUTPUTS, UNGROUPED, declared_inputs, show_config
from stoker.model.steps import Discard, Failure, Keep, Steps
from stoker.model.types import ResourceType
from stoker.resources.guests.mime import multipart, parts_of, text_part

GROUP = String("Chooses the hook that runs it in the guest, such as script.", default=UNGROUPED)
INTERFACE: Schema = {
    "inputs": INPUTS,
    "outputs": OUTPUTS,
    "options": Map("Settings for the hook that runs it."),
}


def config_text(library: Library, text: str) -> str:
    """The content of the config whose id is `text`, or else the text itself."""
    config = library.config(text) if len(text) == 36 and text.isascii() else None
    if config is None:
        return text
    content = config.config or ""
    return content if isinstance(content, str) else json.dumps(content)


def _stored(context: Context) -> Config | None:
    return context.library.config(context.id) if context.object.physical_id else None


def _stored_content(context: Context) -> Any:
    config = _stored(context)
    return config and config.config


class SoftwareConfig(ResourceType):
    """A script or other text for a guest to run, through a deployment or as user data."""

    name = "OS::Heat::SoftwareConfig"
    settles_when_adopted = True
    properties: Schema = {"group": GROUP, "config": String("What the guest runs."), **INTERFACE}
    attributes = {"config": Attribute("string", "The config's content.", read=_stored_content)}

    def check(self, properties: Json) -> Iterator[str]:
        if is_known(inputs := properties.get("inputs", [])):
            try:
                declared_inputs(inputs)
            except ValueError as error:
                yield str(error)

    def identity(self, recorded: Object) -> tuple[str | None, ...]:
        return SoftwareConfig.name, recorded.physical_id

    def content(self, context: Context) -> Any:
        return context.properties.get("config")

    def group(self, context: Context) -> str:
        return str(context.properties.get("group", UNGROUPED))

    def settle(self, context: Context) -> Steps:
        try:
            inputs = declared_inputs(context.properties.get("inputs", []))
        except ValueError as error:
            raise Failure(str(error), "ValueError") from error
        yield Keep(
            Config(
                id=context.id,
                project_id=context.stack.project_id,
                name=context.object.name,
                group=self.group(context),
                config=self.content(context),
                inputs=inputs,
                outputs=context.properties.get("outputs", []),
                options=context.properties.get("options"),
                created_at=context.now,
            )
        )

    def delete(self, context: Context) -> Steps:
        if config := _stored(context):
            yield Discard(config)

    def attribute(self, context: Context, name: str, path: Sequence[Any]) -> Any:
        if name != "show":
            return super().attribute(context, name, path)
        config = _stored(context)
        return select(config and show_config(config), path)


class StructuredConfig(SoftwareConfig):
    """A config whose content is a map, into which a structured deployment puts its inputs."""

    name = "OS::Heat::StructuredConfig"
    properties = {"group": GROUP, "config": Map("What the guest applies."), **INTERFACE}


class SoftwareComponent(SoftwareConfig):
    """One piece of software, with a config for each action in its life."""

    name = "OS::Heat::SoftwareComponent"
    properties = {
        "configs": List(
            "At most one config for each action.",
            required=True,
            constraints=[Length(min=1)],
            of=Map(
                of={
                    "actions": List(
                        "The actions that run it.",
                        default=["CREATE", "UPDATE"],
                        constraints=[Length(min=1)],
                        of=String(),
                    ),
                    "config": String("What the guest runs."),
                    "tool": String("The hook that runs it, such as script.", required=True),
                }
            ),
        ),
        **INTERFACE,
    }

    def check(self, properties: Json) -> Iterator[str]:
        yield from super().check(properties)
        configs = properties.get("configs")
        known = (each for each in configs if is_known(each)) if isinstance(configs, list) else ()
        uses = Counter(action for each in known for action in set(each["actions"]))
        for action in sorted(action for action, count in uses.items() if count > 1):
            yield f"More than one configuration is defined for the same action, {action}"

    def content(self, context: Context) -> Json:
        return {"configs": [{"config": None, **each} for each in context.properties["configs"]]}

    def group(self, context: Context) -> str:
        return "component"


class CloudConfig(SoftwareConfig):
    """A cloud-config document for cloud-init, to use as user data or as one part of it."""

    name = "OS::Heat::CloudConfig"
    properties = {"cloud_config": Map("The document, without its first line.")}

    def content(self, context: Context) -> str:
        return "#cloud-config\n" + yaml.safe_dump(context.properties.get("cloud_config") or {})


class MultipartMime(SoftwareConfig):
    """Several configs joined into one multipart message, to use as user data."""

    name = "OS::Heat::MultipartMime"
    properties = {
        "group": GROUP,
        "parts": List(
            "The parts, in order.",
            default=[],
            of=Map(
                of={
                    "config": String("A config's id, or the text itself.", required=True),
                    "filename": String("The part's file name."),
                    "type": String(
                        "With multipart, the config's own parts are added.",
                        default="text",
                        choices=("text", "multipart"),
                    ),
                    "subtype": String("The MIME subtype. By default the file name's stem."),
                }
            ),
        ),
    }

    def content(self, context: Context) -> str:
        parts = []
        for part in context.properties["parts"]:
            text, filename = config_text(context.library, part["config"]), part.get("filename", "")
            subtype = part.get("subtype") or PurePosixPath(filename).stem or "plain"
            if not (subtype + filename).isprintable():
                raise Failure("A part's filename and subtype must be printable text on one line")
            if part["type"] == "multipart":
                parts += parts_of(text)
            else:
                parts.append(text_part(text, subtype, filename))
        return multipart(parts)
