"""Takes every resource type through its whole life. The cases are in the folder `cases`."""

import os
import re
from urllib.parse import urlsplit

import pytest
from support.lifecycle import Case, CloudObject, all_cases
from support.templates import hot

from stoker.resources.neutron.base import has_extension


class Life:
    """One stack, in which the subject comes, changes and goes while its siblings stay."""

    def __init__(self, world, case: Case):
        self.world, self.case = world, case
        self.in_cloud = case.kind.service is not None
        self.stack = world.create(hot(case.others))

    def apply(self, properties, **options):
        """Returns the writes that it took. No properties means no subject."""
        template = hot(self.case.others)
        if properties is not None:
            subject = {"type": self.case.type, "properties": properties}
            outputs = {"given": properties}
            template = hot({**self.case.others, "subject": subject}, outputs)
        with self.world.recording() as writes:
            self.stack.update(template, **options)
        return list(writes)

    def subject(self) -> CloudObject:
        physical_id, given = self.stack.id_of("subject"), self.stack.output("given")
        return CloudObject.of(self.case, self.world.cloud, physical_id, given or {})

    def settled(self, properties) -> CloudObject:
        """The subject, once it is known to be there and to need nothing more."""
        subject = self.subject()
        assert self.apply(properties, converge=True) == [], "an identical update wrote"
        assert self.stack.id_of("subject") == subject.record.physical_id
        assert not self.in_cloud or subject.is_present()
        return subject

    def assert_gone(self, subject: CloudObject):
        assert not self.in_cloud or not subject.is_present()


def world_for(request, case: Case):
    if not case.sandbox and not os.environ.get("STOKER_TEST_CLOUD"):
        pytest.skip("runs only on a real cloud")
    world = request.getfixturevalue("admin_world" if case.admin else "world")
    service, extension = case.kind.service, case.extension or case.kind.extension
    if service and not world.cloud.offers(service):
        pytest.skip(f"this cloud has no {service} service")
    if extension and not has_extension(world.cloud, extension):
        pytest.skip(f"this cloud's Neutron lacks {extension}")
    return world


@pytest.mark.parametrize("case", all_cases(), ids=str)
def test_lifecycle(request, case: Case):
    life = Life(world_for(request, case), case)
    properties = case.properties

    creation = life.apply(properties)
    subject = life.settled(properties)

    if case.update is not None:
        properties = properties | case.update
        writes = life.apply(properties)
        assert life.stack.id_of("subject") == subject.record.physical_id, "it was replaced"
        assert writes or not life.in_cloud, "the update wrote nothing"
        subject = life.settled(properties)

    if case.replace is not None:
        properties = properties | case.replace
        life.apply(properties)
        former, subject = subject, life.settled(properties)
        assert subject.record.physical_id != former.record.physical_id, "it was not replaced"
        life.assert_gone(former)

    if life.in_cloud and case.removable:
        subject.remove()
        life.apply(properties, converge=case.kind.keeps_data)
        subject = life.settled(properties)

    life.apply(None)
    life.assert_gone(subject)

    if creation:
        method, url = creation[0]
        # Only a POST can make a second object, and only its URL is sure to be the same again.
        is_post = method == "POST"
        life.world.lose_reply(method, re.escape(urlsplit(url).path) + "$" if is_post else ".")
        writes = life.apply(case.properties)
        if is_post:
            assert writes.count((method, url)) == creation.count((method, url)), "made twice"
        subject = life.settled(case.properties)

    life.stack.delete()
    life.assert_gone(subject)
