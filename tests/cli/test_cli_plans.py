"""Saved plans, and what stops `up`."""

import os
import pty
import stat
import subprocess
from pathlib import Path

import pytest
from support.commands import ECHO, HEADER, STOKER, outputs, read_until, stoker, stoker_json, write

pytestmark = pytest.mark.usefixtures("served")


def volume(name, size=1):
    return (
        f"{HEADER}resources:\n  {name}: {{type: OS::Cinder::Volume, properties: {{size: {size}}}}}"
    )


def test_a_saved_plan_is_private_and_is_applied_once():
    write({"t.yaml": ECHO, "next.plan": "readable by all"})
    stoker("up saved -t t.yaml --yes")
    stoker("plan saved -t t.yaml --detailed-exitcode")
    wanted = "saved -t t.yaml -P text=two -P secret=hunter22"
    said = stoker(f"plan {wanted} --out next.plan --detailed-exitcode", expect=3).output
    assert "from parameter text (t.yaml:9)" in said and "from -P text" in said
    assert "hunter22" not in said
    assert stat.S_IMODE(Path("next.plan").stat().st_mode) == 0o600

    Path("t.yaml").unlink()
    assert "not for other" in stoker("up other --plan next.plan", expect=2).stderr
    assert "whole request" in stoker("up --plan next.plan -P text=3", expect=2).stderr
    assert outputs(stoker_json("up --plan next.plan")["stack"]) == {"text": "two"}
    assert "The stack saved has changed" in stoker("up saved --plan next.plan", expect=1).stderr


def test_bad_files_and_options_are_named():
    write({"t.yaml": ECHO, "odd.plan": '{"format": "stoker-plan/1", "request": []}'})
    for name in ("t.yaml", "odd.plan"):
        assert f"{name} is not a plan" in stoker(f"up --plan {name}", expect=1).stderr
    assert "Cannot read absent" in stoker("up --plan absent", expect=1).stderr
    assert "Cannot write no/where" in stoker("plan bad -t t.yaml --out no/where", expect=1).stderr
    assert "two paths" in stoker("plan bad -t t.yaml --move a", expect=2).stderr
    assert "--template" in stoker("up bad", expect=2).stderr


def test_data_is_lost_unasked_only_with_the_flag_and_a_move_keeps_it():
    write({"old.yaml": volume("old"), "new.yaml": volume("new")})
    stoker("up data -t old.yaml --yes")
    refused = stoker("up data -t new.yaml --yes", expect=1)
    assert "Data loss: old." in refused.stdout and "--move old=new" in refused.stdout
    assert "--allow-data-loss" in refused.stderr
    moved = stoker("up data -t new.yaml --yes --move old=new").stdout
    assert "moved from old" in moved and "1 to move." in moved
    stoker("up data -t old.yaml --yes --allow-data-loss")
    assert "Data loss: old." in stoker("down data --yes").stdout


def test_up_stops_at_the_quota_unless_forced():
    write({"t.yaml": volume("huge", 10**6)})
    assert "Over quota: needs" in stoker("plan huge -t t.yaml").stdout
    assert "GiB of volumes, the quota allows" in stoker("up huge -t t.yaml -y", expect=1).stderr
    stoker("show huge", expect=1)
    assert "CREATE_FAILED" in stoker("up huge -t t.yaml -y --force", expect=1).stderr


@pytest.mark.slow
def test_up_asks_again_if_the_stack_moves_while_its_plan_is_read():
    write({"t.yaml": ECHO})
    stoker("up raced -t t.yaml --yes")
    keyboard, terminal = pty.openpty()
    command = [STOKER, "up", "raced", "-t", "t.yaml", "-P", "text=mine"]
    with subprocess.Popen(command, stdin=terminal, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert '"one" → "mine"' in read_until(process, "1 to update")
            stoker("up raced -t t.yaml -P text=theirs --yes")
            os.write(keyboard, b"y\n")
            again = read_until(process, "1 to update")
            assert "Planning again" in again and '"theirs" → "mine"' in again
            assert stoker_json("show raced -o text") == "theirs"
            os.write(keyboard, b"y\n")
            read_until(process, "Updated raced")
        finally:
            process.kill()
            os.close(keyboard)
            os.close(terminal)
