"""Other people's work does not hold up an alarm."""

from support.templates import autoscaling, hot, policy, port
from support.world import eventually

from stoker.sandbox.faults import Fault

STACKS, PORTS = 12, 10


def test_an_alarm_overtakes_the_calls_that_other_stacks_have_queued(world):
    world.sandbox.set_quota(port=-1)
    small = world.create(hot(autoscaling(port(name="urgent"), 0)))
    flood = autoscaling(port(name="flood"), 0) | {"grow": policy(PORTS)}
    others = [world.create(hot(flood)) for _ in range(STACKS)]
    held = world.sandbox.inject(Fault(None, "/network", kind="hold", times=None))
    for other in others:
        other.signal("grow")
    held.reached.wait(30)

    assert small.signal("grow") == "Applied (0 to 1)"  # though every call to Neutron is stuck
    world.sandbox.inject(Fault("POST", "/ports", kind="lag", seconds=1, times=None))
    held.release()

    def names():
        made = [each["name"] for each in world.sandbox.objects("ports")]
        return "urgent" in made and made

    assert eventually(names).count("flood") < STACKS * PORTS
    world.sandbox.clear_faults()
