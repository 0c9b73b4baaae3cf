"""Requests that each go past one limit."""

import json

from support.templates import dummy, hot, resource

HEADER = "heat_template_version: wallaby\n"
LARGE = {"get_param": "large"}
ENDLESS_QUERY = "range(199).select(range(199).select(range(199).select($ + {}).sum()).sum()).sum()"


def valued(*expressions):
    return hot(
        {f"r{at}": resource("OS::Heat::Value", value=it) for at, it in enumerate(expressions)}
    )


def group(count, member):
    return resource("OS::Heat::ResourceGroup", count=count, resource_def=member)


def aliases():
    levels = [f"  - &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12)]
    return "\n".join([f"{HEADER}description:", "  - &a0 [x]", *levels])


def repeats():
    lists = {f"<{n}>": list("abcdefghij") for n in range(9)}
    return valued(*[{"repeat": {"for_each": lists, "template": "".join(lists)}}] * 50)


def replacements():
    text = "x" * 100
    for _ in range(6):
        text = {"str_replace": {"template": "x" * 100, "params": {"x": text}}}
    return valued(*[text] * 50)


def searches():
    params = {f"<{n}>": "" for n in range(20_000)}
    return valued({"str_replace": {"template": "<" * 2**20, "params": params}})


def patterns():
    rules = {"type": "string", "constraints": [{"allowed_pattern": "(a+)+$"}]}
    return hot(
        {}, parameters={f"p{n}": rules | {"default": "a" * (50 + n) + "!"} for n in range(20)}
    )


def queries():
    return valued(*({"yaql": {"expression": ENDLESS_QUERY.format(n)}} for n in range(20)))


def conditions():
    asks = {f"c{n}": {"yaql": {"expression": ENDLESS_QUERY.format(-n - 1)}} for n in range(20)}
    return hot({f"r{name}": dummy() | {"condition": name} for name in asks}, conditions=asks)


def copies(definition):
    large = {"large": {"type": "string", "default": "x" * 2**22}}
    return hot({f"r{n}": definition for n in range(1100)}, parameters=large)


def recursion():
    template = hot({f"r{n}": {"type": "self.yaml"} for n in range(10)})
    return {"template": template, "files": {"self.yaml": json.dumps(template)}}


def _of(make):
    return lambda: {"template": make()}


# By case: the words by which the refusal names the limit, and what makes the body.
EXCESSES = {
    "request size": ("max_request_bytes", lambda: {"files": {"a": "x" * 33 * 2**20}}),
    "values in the body": ("template_values", lambda: {"parameters": {"a": [[]] * 7_000_000}}),
    "template size": ("template_bytes", _of(lambda: HEADER + "#" * 17 * 2**20)),
    "values in YAML": ("template_values", _of(lambda: f"{HEADER}a: [{'1,' * 7_000_000}]")),
    "values in JSON": ("template_values", _of(lambda: f"[{'[],' * 5_000_000}1]")),
    "depth": ("template_depth", _of(lambda: f"{HEADER}a: {'[' * 2_000_000}")),
    "aliases": ("template_values", _of(aliases)),
    "repeat": ("function_output_bytes", _of(repeats)),
    "str_replace output": ("function_output_bytes", _of(replacements)),
    "str_replace searches": ("function_output_bytes", _of(searches)),
    "allowed_pattern": ("query_seconds", _of(patterns)),
    "yaql in properties": ("query_seconds", _of(queries)),
    "yaql in conditions": ("query_seconds", _of(conditions)),
    "copies of a value": ("bytes_per_tree", _of(lambda: copies(dummy(value=LARGE)))),
    "errors that quote it": ("text of errors", _of(lambda: copies(dummy(wait_secs=LARGE)))),
    "nesting": ("Recursion depth", recursion),
    "one group": ("at most 100000 members", _of(lambda: hot({"g": group(10**9, dummy())}))),
    "groups of groups": (
        "resources_per_tree",
        _of(lambda: hot({"g": group(1000, group(1000, dummy()))})),
    ),
    "one template": (
        "resources_per_tree",
        _of(lambda: hot({f"r{n}": {"type": "OS::Heat::None"} for n in range(100_001)})),
    ),
}
