"""Plans, asked for and applied through the API."""

import uuid


class Planner:
    """For one stack, which need not exist yet."""

    def __init__(self, api):
        self.api, self.name, self.url = api, f"test-{uuid.uuid4().hex[:8]}", None

    def plan(self, template, **body):
        self.body = {"stack_name": self.name, "template": template, **body}
        plan = self.api.call("POST", "/plans", self.body)["plan"]
        self.body["digest"] = plan["digest"]
        return plan

    def apply(self, expect=None, **more):
        """The last plan."""
        begun = self.api.call("POST", "/plans/apply", self.body | more, 202)["stack"]
        expect = expect or ("UPDATE_COMPLETE" if self.url else "CREATE_COMPLETE")
        self.url = f"/stacks/{self.name}/{begun['id']}"
        return self.api.wait(self.url, expect)

    def refusal(self, **more):
        return self.api.error("POST", "/plans/apply", self.body | more)

    def up(self, template, **body):
        self.plan(template, **body)
        return self.apply()

    def id_of(self, name):
        return self.api.get(f"{self.url}/resources/{name}")["resource"]["physical_resource_id"]


def rows(plan):
    """By path."""

    def walk(level):
        for row in level:
            yield row["path"], row
            yield from walk(row["children"] or ())

    return dict(walk(plan["resources"]))


def chains(row):
    """Each as texts such as "parameter image @ member.yaml:7"."""
    return [
        [
            it["text"] + (f" @ {it['file']}:{it['line']}" if it["line"] else "")
            for it in cause["chain"]
        ]
        for cause in row["causes"]
    ]


def growth(plan, name):
    """How much more of a quota it needs at its peak."""
    return next((it["needed"] - it["used"] for it in plan["quota"] if it["name"] == name), 0)
