"""Fuzzes one parser: `python trials/fuzz.py template|environment|signal [SECONDS] [FOLDER]`.

Needs the `fuzz` extra. A finding is an error that is not a clean refusal, or a slow input. The
first of each kind is kept in FOLDER/findings, the run goes on, and the exit status is then 1.
"""

import ast
import inspect
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
import traceback
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path

import atheris

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT / "tests"))

# All that a signal's run imports would take minutes to instrument, so it picks its own modules.
with nullcontext() if "signal" in sys.argv else atheris.instrument_imports(include=["stoker"]):
    from stoker.api.wire import answer, decode
    from stoker.app.isolation import IsolatedRunner
    from stoker.hot.blueprint import Identity, bind
    from stoker.hot.environment import Environment, merge_environments
    from stoker.hot.loading import load_yaml
    from stoker.hot.problems import TemplateError
    from stoker.hot.scope import UnknownScope, select
    from stoker.hot.template import parse_template
    from stoker.hot.versions import VERSIONS
    from stoker.model.records import Signal, SignalKind
    from stoker.model.steps import Failure
    from stoker.service.errors import Refusal

SLOW_SECONDS = 1  # of processor time
MEMORY_BYTES = 4 * 2**30
INPUT_BYTES = 8192
CLEAN = (TemplateError, Refusal, Failure)
RUNNER = IsolatedRunner(0.3)
FUNCTIONS = sorted({name for it in VERSIONS for name in (*it.functions, *it.condition_functions)})
ODD = [
    *(None, True, False, 0, -1, 1, 2**64, 10**400, 1.5, 1e308, float("nan"), float("inf"), [], {}),
    *("", " ", "\0", "\ud800", "é☃𝄞", "*", "[", "(?", "a/b", "-1", "1e9", "٣", "9" * 5000, "nan"),
]
SIGNALS = [
    {"status": "SUCCESS", "reason": "up", "data": {"a": [1]}, "id": "1"},
    {"Status": "FAILURE", "Reason": "down", "Data": "text", "UniqueId": "a"},
    {"deploy_stdout": "", "deploy_stderr": "oops", "deploy_status_code": 1, "result": "x"},
    {"alarm_id": "a", "previous": "ok", "current": "alarm", "reason": "high", "state": "alarm"},
    {"unset_hook": "pre-create"},
]
ENVIRONMENTS = [
    "parameters: {text: a, list: [b], map: {c: [d]}, number: 2, flag: true}",
    "parameter_defaults: {list: 'a,b', map: '{\"a\": 1}'}\n"
    "parameter_merge_strategies: {default: merge, map: deep_merge}",
    "resource_registry: {My::*: OS::Heat::*, My::Thing: a.yaml, base_url: x,\n"
    "  resources: {thing: {hooks: [pre-create], restricted_actions: replace, A: B}}}",
    "encrypted_param_names: [text]\nevent_sinks: [{type: zaqar-queue}]",
]
TYPES = {"text": "string", "list": "comma_delimited_list", "map": "json", "number": "number"}
TAKES_VALUES = {
    "heat_template_version": "wallaby",
    "parameters": {name: {"type": kind} for name, kind in (TYPES | {"flag": "boolean"}).items()},
    "resources": {"thing": {"type": "My::Thing", "properties": {"a": {"get_param": "map"}}}},
}


class Built(UnknownScope):
    """A stack in which everything exists."""

    def reference(self, resource):
        return "id"

    def attribute(self, resource, name, path):
        return select({"a": ["b", 1]}, path)


def evaluate(template, environment, required):
    files = {"a": "text"}
    blueprint = bind(
        template, environment, files, Identity(), runner=RUNNER, values_required=required
    )
    answer([blueprint.shown_parameters(), blueprint.described_parameters()])
    expressions = [output.value for output in blueprint.outputs.values()]
    for name, each in blueprint.resources.items():
        expressions += each.properties, each.metadata, each.update_policy
        with suppress(TemplateError):
            environment.hooks(name), environment.restricted_actions(name)
            environment.for_child(name, {}, each.type).as_dict()
    for expression in expressions:
        for scope in UnknownScope(), Built():
            with suppress(TemplateError):
                answer(blueprint.evaluate(expression, scope))


def template_target():
    return lambda data: evaluate(parse_template(data), Environment(), len(data) % 2 == 0)


def environment_target():
    template = parse_template(TAKES_VALUES)

    def merge(data):
        text = data.decode(errors="replace")
        files = [("a", ENVIRONMENTS[len(data) % 4]), ("b", text), ("c", text)][len(data) % 3 :]
        merged = merge_environments(template, None, files, {"text": "given"})
        stored = Environment.from_dict(json.loads(json.dumps(merged.as_dict())))
        evaluate(template, stored.over(merged), True)

    return merge


def instrument(module):
    classes = [it for _, it in inspect.getmembers(module, inspect.isclass)]
    for holder in module, *classes:
        for function in vars(holder).values():
            if inspect.isfunction(function) and function.__module__ == module.__name__:
                atheris.instrument_func(function)


def signal_target():
    """Each type that takes signals, in a real stack on the sandbox. No effect is applied."""
    from support.templates import autoscaling, dummy, hot, ref, resource, server
    from support.world import World, eventually

    from stoker.api import wire
    from stoker.cloud.connection import load_settings
    from stoker.resources.groups import policy
    from stoker.resources.guests import answers, deployments, handles
    from stoker.sandbox.server import Sandbox

    for module in wire, policy, answers, deployments, handles:
        instrument(module)
    sandbox = Sandbox()
    sandbox.start()
    settings = partial(load_settings, **sandbox.cloud_config("sandbox"))
    world = World(Path(tempfile.mkdtemp(dir=".")), settings, sandbox).start()
    outputs = [{"name": "result"}, {"name": "error", "error_output": True}]
    resources = autoscaling(dummy(), 1) | {
        "native": resource("OS::Heat::WaitConditionHandle"),
        "cfn": resource("AWS::CloudFormation::WaitConditionHandle"),
        "renewed": resource("OS::Heat::UpdateWaitConditionHandle"),
        "host": server(user_data_format="SOFTWARE_CONFIG"),
        "config": resource("OS::Heat::SoftwareConfig", config="true", outputs=outputs),
        "run": resource("OS::Heat::SoftwareDeployment", config=ref("config"), server=ref("host")),
    }
    stack = world.create(hot(resources), wait=False)
    eventually(lambda: stack.view.context_of("host") and stack.metadata("host").get("deployments"))
    names = "grow", "native", "cfn", "renewed", "run"
    eventually(lambda: all(map(stack.view.context_of, names)))
    contexts = list(map(stack.view.context_of, names))
    where = {"root_id": stack.id, "stack_id": stack.id, "resource": "", "received_at": 0}

    def send(data):
        body = decode(data, any_text=True)
        json.dumps(body, ensure_ascii=False, allow_nan=False).encode()
        for context in contexts:
            with suppress(Failure):
                context.kind.check_signal(context, body)
                bound = {"object_id": context.object.id, "ticket": context.data.get("ticket", "")}
                signal = Signal(kind=SignalKind.DATA, body=body, **where, **bound)
                context.kind.signal(context, signal).outcome.encode()

    return send


def seeds(target):
    if target != "template":
        return ENVIRONMENTS if target == "environment" else list(map(json.dumps, SIGNALS))
    found = [
        path.read_text() for top in ("examples", "src") for path in ROOT.glob(f"{top}/**/*.yaml")
    ]
    for path in ROOT.glob("tests/hot/*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if (
                isinstance(node, ast.Constant)
                and isinstance(text := node.value, str)
                and ":" in text
            ):
                with suppress(TemplateError):
                    if isinstance(data := load_yaml(text, ""), dict):
                        if not data.keys() & {"parameters", "resources", "outputs", "Resources"}:
                            data = {"outputs": {"o": {"value": data}}}
                        version = (
                            {} if "Resources" in data else {"heat_template_version": "wallaby"}
                        )
                        found.append(json.dumps(version | data))
    return found


def parts(value):
    yield value
    if isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from parts(item)


def mutate(donors, data, most, seed):
    """Bytes seldom stay valid YAML, so most changes are made to the parsed document."""
    rng, holders = random.Random(seed), []
    with suppress(TemplateError):
        document = load_yaml(data, "")
        holders = [part for part in parts(document) if isinstance(part, dict | list) and part]
    if not holders or rng.random() < 0.25:
        return atheris.Mutate(data, most)
    holder = rng.choice(holders)
    key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
    new = json.loads(json.dumps(rng.choice(rng.choice([ODD, donors]))))
    match rng.randrange(7):
        case 0:
            del holder[key]
        case 1:
            holder[key] = {rng.choice(FUNCTIONS): rng.choice([holder[key], [holder[key], new]])}
        case 2 if isinstance(holder, dict):
            holder[str(rng.choice(donors))[:40]] = rng.choice([holder[key], new])
        case _:
            holder[key] = new
    return json.dumps(document).encode()[:most]


def watch(findings, attempt, data):
    started, kind = time.thread_time(), None
    try:
        attempt(data)
    except CLEAN:
        pass
    except Exception as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        kind = f"{type(error).__name__}-{Path(last.filename).stem}-{last.lineno}"
        if not (findings / kind).exists():
            traceback.print_exc()
    if time.thread_time() - started > SLOW_SECONDS:
        kind = f"slow-{len(data) // 1024}k"
    if kind and not (findings / kind).exists():
        (findings / kind).write_bytes(data)


def fuzz(target, seconds):
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    donors = []
    for number, text in enumerate(seeds(target)):
        Path(f"corpus/seed-{number}").write_text(text)
        with suppress(TemplateError):
            donors += parts(load_yaml(text, ""))
    attempt = partial(watch, Path("findings"), TARGETS[target]())
    flags = [f"-max_total_time={seconds}", f"-max_len={INPUT_BYTES}", "-timeout=120"]
    flags += ["-print_final_stats=1", "-artifact_prefix=findings/", "-len_control=0"]
    atheris.Setup([target, *flags, "corpus"], attempt, custom_mutator=partial(mutate, donors))
    atheris.Fuzz()


def main(target, seconds="600", folder=None):
    """libFuzzer ends the process that it runs in, so it gets its own."""
    folder = Path(folder or tempfile.mkdtemp(prefix="fuzz-"))
    for name in "corpus", "findings":
        (folder / name).mkdir(parents=True, exist_ok=True)
    command = [sys.executable, Path(__file__).absolute(), "--worker", target, seconds]
    failed = subprocess.run(command, cwd=folder).returncode
    findings = list((folder / "findings").iterdir())
    print(f"{len(findings)} findings", *findings, sep="\n")
    return 1 if findings or failed else 0


TARGETS = {"template": template_target, "environment": environment_target, "signal": signal_target}

if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--worker", target, seconds]:
            fuzz(target, seconds)
        case [target, *more] if target in TARGETS and len(more) <= 2:
            sys.exit(main(target, *more))
        case _:
            sys.exit(__doc__)
