import pytest
from support.templates import attr, hot, resource

from stoker.hot.problems import TemplateError
from stoker.resources.elsewhere import unsupported_service
from stoker.resources.placeholders import SUCCESSORS
from stoker.resources.registry import all_types
from stoker.service import plans
from stoker.service.drafts import StackRequest


def warnings(world, kind):
    request = StackRequest(template=hot({"old": resource(kind)}))
    plan = plans.plan_create(world.service, world.caller, "old", request)
    return " ".join(problem.message for problem in plan.draft.problems)


def test_placeholders_take_anything_and_create_nothing(world):
    kinds = [kind for kind in SUCCESSORS if "Aodh" not in kind]

    def template(size):
        resources = {kind: resource(kind, anything={"size": size}) for kind in kinds}
        return hot(resources, {"vip": attr("OS::Neutron::Pool", "vip", "address")})

    with world.recording() as writes:
        stack = world.create(template(1))
        before = stack.id_of("OS::Glance::Image")
        stack.update(template(2))
        assert (stack.id_of("OS::Glance::Image"), stack.output("vip")) == (before, None)
        stack.delete()
    assert writes == []


@pytest.mark.parametrize(
    ("kind", "advice"),
    [
        ("OS::Neutron::LBaaS::Pool", "Use OS::Octavia::Pool."),
        ("OS::Sahara::Job", "no successor"),
        ("OS::Magnum::Bay", "needs Magnum"),
    ],
)
def test_a_placeholder_warns(world, kind, advice):
    said = warnings(world, kind)
    assert "nothing will be created" in said and advice in said


def test_each_successor_is_a_real_type():
    named = filter(None, SUCCESSORS.values())
    assert [it for it in named if it not in all_types() and not unsupported_service(it)] == []


@pytest.mark.parametrize(
    ("kind", "error", "message"),
    [
        ("OS::Manila::Share", "ResourceTypeUnavailable", "needs Manila"),
        ("OS::Manila::ShareType", "Forbidden", "for administrators"),
        ("OS::Keystone::Project", "Forbidden", "for administrators"),
        ("OS::Manila::Shaer", "StackValidationFailed", "Did you mean.*OS::Manila::Share"),
    ],
)
def test_a_type_that_a_member_cannot_have_says_why(world, kind, error, message):
    with pytest.raises(TemplateError, match=message) as refusal:
        world.create(hot({"it": resource(kind)}))
    assert [problem.kind for problem in refusal.value.problems] == [error]


def test_an_admin_hears_that_the_service_is_left_out(admin_world):
    with pytest.raises(TemplateError, match="needs Blazar"):
        admin_world.create(hot({"it": resource("OS::Blazar::Host")}))
