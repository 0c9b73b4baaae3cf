"""The template versions, and what each allows."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import accumulate

from stoker.hot.expressions import Function
from stoker.hot.functions import cfn, containers, logic, queries, references, repeat, strings, urls
from stoker.hot.problems import Problem, TemplateError

HOT_KEY = "heat_template_version"


@dataclass(frozen=True, slots=True, eq=False)
class Version:
    key: str  # the top-level key that states the version
    date: str
    aliases: tuple[str, ...] = ()
    functions: Mapping[str, Function] = field(default_factory=dict, repr=False)
    condition_functions: Mapping[str, Function] = field(default_factory=dict, repr=False)

    @property
    def is_cfn(self) -> bool:
        return self.key != HOT_KEY

    @property
    def has_conditions(self) -> bool:
        return bool(self.condition_functions)

    def since(self, date: str) -> bool:
        """Whether this is HOT of that date or later."""
        return not self.is_cfn and self.date >= date

    def spell(self, word: str) -> str:
        """A HOT keyword in this format: depends_on is DependsOn in CloudFormation's."""
        return word.title().replace("_", "") if self.is_cfn else word


_EARLY_CFN_FUNCTIONS = {
    "Ref": cfn.REF,
    "Fn::Base64": cfn.BASE64,
    "Fn::GetAZs": cfn.GET_AZS,
    "Fn::Join": strings.JOIN_STRINGS,
    "Fn::MemberListToMap": cfn.MEMBER_LIST_TO_MAP,
    "Fn::Replace": cfn.REPLACE,
    "Fn::ResourceFacade": cfn.RESOURCE_FACADE,
    "Fn::Select": cfn.SELECT,
    "Fn::Split": cfn.SPLIT,
}
_CFN_FUNCTIONS = _EARLY_CFN_FUNCTIONS | {
    "Fn::FindInMap": cfn.FIND_IN_MAP,
    "Fn::GetAtt": references.FN_GET_ATT,
}
_CFN_CONDITION_FUNCTIONS = {
    "Ref": cfn.PARAMETER_REF,
    "Fn::And": logic.AND,
    "Fn::Equals": logic.EQUALS,
    "Fn::FindInMap": cfn.FIND_IN_MAP,
    "Fn::Not": logic.FN_NOT,
    "Fn::Or": logic.OR,
}

# Each entry holds only what its version added or changed.
_HOT_CHANGES = (
    Version(
        HOT_KEY,
        "2013-05-23",
        functions=_EARLY_CFN_FUNCTIONS
        | {
            "get_attr": references.GET_ATTR_THEN_SELECT,
            "get_file": references.GET_FILE,
            "get_param": references.GET_PARAM,
            "get_resource": references.GET_RESOURCE,
            "list_join": strings.JOIN_STRINGS,
            "resource_facade": references.RESOURCE_FACADE,
            "str_replace": strings.STR_REPLACE_SCALARS,
        },
    ),
    Version(
        HOT_KEY,
        "2014-10-16",
        functions={
            "get_attr": references.GET_ATTR,
            "Ref": cfn.removed("Use get_param or get_resource."),
            "Fn::Base64": cfn.removed("Give the text as it is."),
            "Fn::GetAZs": cfn.removed("Use a parameter."),
            "Fn::Join": cfn.removed("Use list_join."),
            "Fn::MemberListToMap": cfn.removed("Use a parameter of type json."),
            "Fn::Replace": cfn.removed("Use str_replace."),
            "Fn::ResourceFacade": cfn.removed("Use resource_facade."),
            "Fn::Split": cfn.removed("Use str_split, from version 2015-10-15."),
        },
    ),
    Version(
        HOT_KEY,
        "2015-04-30",
        functions={"digest": strings.DIGEST, "repeat": repeat.REPEAT_OVER_LISTS},
    ),
    Version(
        HOT_KEY,
        "2015-10-15",
        functions={
            "get_attr": references.GET_ATTR_OR_ALL,
            "list_join": strings.LIST_JOIN,
            "str_replace": strings.STR_REPLACE,
            "str_split": strings.STR_SPLIT,
            "Fn::Select": cfn.removed("Give get_param or get_attr a path."),
        },
    ),
    Version(HOT_KEY, "2016-04-08", functions={"map_merge": containers.MAP_MERGE}),
    Version(
        HOT_KEY,
        "2016-10-14",
        ("newton",),
        functions={
            "if": logic.IF,
            "map_replace": containers.MAP_REPLACE,
            "repeat": repeat.REPEAT_OVER_MAPS,
            "yaql": queries.YAQL,
        },
        condition_functions={
            "and": logic.AND,
            "equals": logic.EQUALS,
            "get_param": references.GET_PARAM,
            "not": logic.NOT,
            "or": logic.OR,
        },
    ),
    Version(
        HOT_KEY,
        "2017-02-24",
        ("ocata",),
        functions={"filter": containers.FILTER, "str_replace_strict": strings.STR_REPLACE_STRICT},
    ),
    Version(
        HOT_KEY,
        "2017-09-01",
        ("pike",),
        functions={
            "contains": containers.CONTAINS,
            "list_concat": containers.LIST_CONCAT,
            "list_concat_unique": containers.LIST_CONCAT_UNIQUE,
            "make_url": urls.MAKE_URL,
            "repeat": repeat.REPEAT,
            "str_replace_vstrict": strings.STR_REPLACE_VSTRICT,
        },
        condition_functions={"contains": containers.CONTAINS, "yaql": queries.YAQL},
    ),
    Version(HOT_KEY, "2018-03-02", ("queens",)),
    Version(HOT_KEY, "2018-08-31", ("rocky",)),
    Version(HOT_KEY, "2021-04-16", ("wallaby",), functions={"if": logic.IF_WITH_OPTIONAL_ELSE}),
)


def _inherit(earlier: Version, changes: Version) -> Version:
    return replace(
        changes,
        functions={**earlier.functions, **changes.functions},
        condition_functions={**earlier.condition_functions, **changes.condition_functions},
    )


VERSIONS = (
    Version(
        "AWSTemplateFormatVersion",
        "2010-09-09",
        functions=_CFN_FUNCTIONS | {"Fn::If": logic.IF},
        condition_functions=_CFN_CONDITION_FUNCTIONS,
    ),
    Version("HeatTemplateFormatVersion", "2012-12-12", functions=_CFN_FUNCTIONS),
    *accumulate(_HOT_CHANGES, _inherit),
)
VERSION_KEYS = tuple(dict.fromkeys(version.key for version in VERSIONS))


def find_version(name: str) -> Version | None:
    """By date or release name, alone or after its key: heat_template_version.rocky."""
    key, _, label = name.rpartition(".")
    for version in VERSIONS:
        if key in ("", version.key) and label in (version.date, *version.aliases):
            return version
    return None


def functions_of(version: str | Version, with_conditions: bool = False) -> dict[str, str]:
    found = find_version(version) if isinstance(version, str) else version
    if found is None:
        raise TemplateError(Problem(f"Template with version {version} not found.", kind="NotFound"))
    functions = {**(found.condition_functions if with_conditions else {}), **found.functions}
    # Removed functions have no description.
    return {name: entry.description for name, entry in functions.items() if entry.description}
