"""What templates may use: resource types, template versions and functions."""

from inspect import getdoc

from stoker.api.calls import UserCall
from stoker.api.generated import FORMATS
from stoker.api.routing import PROJECT, Routes
from stoker.api.wire import bad_request
from stoker.hot.versions import VERSIONS, functions_of
from stoker.model.records import Json
from stoker.model.schema import Attribute, Property, Schema
from stoker.model.types import ResourceType
from stoker.service import catalog
from stoker.service.errors import Refusal

routes = Routes()

TYPE = PROJECT + "/resource_types/{type_name}"
_STATUSES = ("UNKNOWN", "SUPPORTED", "DEPRECATED", "UNSUPPORTED", "HIDDEN")


@routes.on("GET", PROJECT + "/resource_types", "stacks:list_resource_types")
def list_types(call: UserCall) -> Json:
    query = call.query
    status, described = query.text("support_status"), query.flag("with_description")
    if status not in (None, *_STATUSES):
        raise Refusal(f"Invalid support status and should be one of {_STATUSES}", "Invalid")
    if query.text("version"):  # the release of Heat that brought a type, which none here has
        return {"resource_types": []}
    usable = catalog.usable_types(call.service, call.caller, query.text("name"))
    return {
        "resource_types": [
            {"resource_type": name, "description": _description(kind)} if described else name
            for name, kind in usable.items()
            if status in (None, kind.support)
        ]
    }


@routes.on("GET", TYPE, "stacks:resource_schema")
def show_type(call: UserCall) -> Json:
    name, described = call.path["type_name"], call.query.flag("with_description")
    kind = catalog.usable_type(call.service, call.caller, name)
    shown = {
        "resource_type": name,
        "properties": _show_schema(_published(kind)),
        "attributes": {key: _show_attribute(each) for key, each in _attributes(kind).items()},
        "support_status": {
            "status": kind.support,
            "message": kind.caution(),
            "version": None,
            "previous_status": None,
        },
    }
    return shown | ({"description": _description(kind)} if described else {})


@routes.on("GET", TYPE + "/template", "stacks:generate_template")
def generate_template(call: UserCall) -> Json:
    name, wanted = call.path["type_name"], call.query.text("template_type") or "cfn"
    if wanted.lower() not in FORMATS:
        raise bad_request(
            f'Template type is not supported: Invalid template type "{wanted}", '
            "valid types are: cfn, hot."
        )
    kind = catalog.permitted_type(call.service, call.caller, name)
    return FORMATS[wanted.lower()](name, _published(kind), _attributes(kind))


@routes.on("GET", PROJECT + "/template_versions", "stacks:list_template_versions")
def list_versions(call: UserCall) -> Json:
    return {
        "template_versions": [
            {
                "version": f"{version.key}.{version.date}",
                "type": "cfn" if version.is_cfn else "hot",
                "aliases": [f"{version.key}.{alias}" for alias in version.aliases],
            }
            for version in VERSIONS
        ]
    }


@routes.on(
    "GET", PROJECT + "/template_versions/{version}/functions", "stacks:list_template_functions"
)
def list_functions(call: UserCall) -> Json:
    functions = functions_of(call.path["version"], call.query.flag("with_condition_func"))
    listed = [{"functions": name, "description": text} for name, text in functions.items()]
    return {"template_functions": listed}


def _description(kind: ResourceType) -> str:
    return getdoc(kind) or "No description available"


def _published(kind: ResourceType) -> Schema:
    return {key: it for key, it in kind.properties.items() if it.implemented and not it.hidden}


def _attributes(kind: ResourceType) -> dict[str, Attribute]:
    shown = {key: each for key, each in kind.attributes.items() if not each.hidden}
    return shown | {"show": Attribute("map", "All that the cloud says of it.")}


def _show_attribute(declared: Attribute) -> Json:
    typed = {} if declared.type == "any" else {"type": declared.type}
    return {"description": declared.description} | typed


def _show_schema(schema: Schema) -> Json:
    return {name: _show_property(declared) for name, declared in schema.items()}


def _show_property(declared: Property) -> Json:
    inner = {"*": declared.of} if isinstance(declared.of, Property) else declared.of
    shown = {
        "type": declared.type,
        "description": declared.description or None,
        "default": declared.default,
        "schema": _show_schema(inner) if inner else None,
        "required": declared.required,
        "constraints": [each.as_dict() for each in declared.all_constraints] or None,
        "update_allowed": declared.update,
        "immutable": declared.immutable,
    }
    return {key: value for key, value in shown.items() if value is not None}
