"""Plans and changes stacks in the sandbox, then plays four failures that Heat's users reported."""

import time

from stoker.cli.demo.stage import Program, Stage, eventually, open_stage
from stoker.cli.terminal import Terminal

WEB = "web -t examples/web/stack.yaml"


def a_stacks_life(stage: Stage) -> None:
    stage.act("Create a stack, plan an update, apply it, and delete the stack")
    empty = stage.inventory()
    stage.stoker(f"up {WEB} --yes")
    wiring, addresses = stage.wiring(), stage.objects("floatingips")
    stage.check("two servers have a port each", [len(it) for it in wiring.values()] == [1, 1])
    stage.written()

    stage.terminal.say()
    stage.stoker(f"plan {WEB} -P greeting=Welcome")
    stage.check("planning wrote nothing to the cloud", not stage.written())
    stage.stoker(f"up {WEB} -P greeting=Welcome --yes", quiet=True)
    after = stage.wiring()
    stage.check("both servers are new", after.keys().isdisjoint(wiring))
    stage.check("they took over the old ports", sorted(after.values()) == sorted(wiring.values()))
    stage.check("the public address was not touched", stage.written().isdisjoint(addresses))
    stage.stoker("down web --yes", quiet=True)
    stage.check("nothing is left", stage.inventory() == empty)


def a_rename(stage: Stage) -> None:
    stage.act("Rename a volume, and keep its data")
    stage.stoker("up store -t demo/store.yaml --yes", quiet=True)
    volumes = stage.objects("volumes").keys()
    stage.written()

    rename = "up store -t demo/renamed.yaml --yes"
    stage.stoker(rename, expect=1)
    stage.check("it stopped before any write", not stage.written())
    stage.stoker(f"{rename} --move data=orders", quiet=True)
    kept = len(volumes) == 1 and stage.objects("volumes").keys() == volumes
    stage.check("it is the same volume, and got no write", kept and not stage.written())


def scaling(stage: Stage) -> None:
    stage.act(
        "Report 1: a database cluster that scales",
        "Every scaling event replaced the old members' ports, and a second alarm, "
        "arriving mid-scale, failed the group.",
    )
    stage.stoker("up db -t examples/database/cluster.yaml --yes", quiet=True)
    old, grow = stage.wiring(), stage.output("db", "grow_url")
    stage.written()

    held = stage.control("POST", "faults", method="POST", path="/servers$", kind="hold").json()
    stage.alarm(grow)
    eventually(lambda: len(stage.objects("servers")) == 3, "a third server is asked for")
    stage.alarm(grow)
    stage.control("POST", f"faults/{held['id']}/release")
    eventually(lambda: _members(stage) == 4, "the cluster has 4 nodes")
    stage.check("an alarm, and another mid-scale, took it from 2 to 4", len(stage.wiring()) == 4)
    stage.check("the old members kept their ports", old.items() <= stage.wiring().items())
    theirs = {*old, *(port for ports in old.values() for port in ports)}
    stage.check("and got no write at all", stage.written().isdisjoint(theirs))

    stage.alarm(stage.output("db", "shrink_url"))
    eventually(lambda: len(stage.objects("servers")) == 3, "a node is removed")
    steps = [(it["path"][-1], it["action"]) for it in stage.events("db") if it["path"]]
    in_order = steps.index(("drain", "SIGNAL")) < steps.index(("server", "DELETE"))
    stage.check("on scale-in, the node drained before its server was deleted", in_order)
    stage.stoker("down db --yes", quiet=True)


def _members(stage: Stage) -> int:
    return len(list(filter(None, stage.output("db", "addresses") or ())))


def quota(stage: Stage) -> None:
    stage.act(
        "Report 2: a quota error, then deletions by hand",
        "A group of 7 was updated to 11 against a quota of 10. The user deleted five servers, "
        "updated to 8, and got 10.",
    )
    up = "up pool -t demo/workers.yaml --yes -P size="
    stage.control("PUT", "quotas/demo", instances=10)
    stage.stoker(f"{up}7", quiet=True)
    stage.written()
    stage.stoker(f"{up}11", quiet=True, expect=1)
    stage.check("the plan saw it coming, and nothing was written", not stage.written())
    said = stage.stoker(f"{up}11 --force", quiet=True, expect=1)
    stage.check("forced, the failure is in the cloud's own words", "Quota exceeded" in said)
    eventually(lambda: _statuses(stage) == ["ACTIVE"] * 10, "the servers that fit are built")
    for server in list(stage.objects("servers"))[::2]:
        stage.delete_by_hand(server)
    eventually(lambda: len(_statuses(stage)) == 5, "five servers are gone")
    stage.terminal.say(("  (five servers are deleted by hand)", "dim"))
    survivors = stage.objects("servers").keys()
    stage.stoker(f"{up}8", quiet=True)
    stage.check("there are exactly 8 servers", _statuses(stage) == ["ACTIVE"] * 8)
    stage.check("the five survivors are among them", survivors <= stage.objects("servers").keys())


def _statuses(stage: Stage) -> list[str]:
    return [server["status"] for server in stage.objects("servers").values()]


def late_signals(stage: Stage) -> None:
    up = "up app -t demo/growing.yaml --yes"
    stage.act(
        "Report 3: a deployment added by an update", "It could not be signalled: its guest got 400."
    )
    others = stage.objects("servers").keys()
    stage.stoker(up, quiet=True)
    first = stage.objects("servers").keys() - others
    stage.written()
    stage.stoker(f"{up} -P deploy=true", quiet=True)
    stage.check("the guest's answer arrived", stage.output("app", "exit_status") == 0)
    stage.check("its server was not touched", len(first) == 1 and not stage.written())

    stage.act(
        "Report 4: a wait condition added by an update",
        "Its handle could not be signalled until the update ended, which it therefore never did.",
    )
    stage.stoker(f"{up} -P deploy=true -P wait=true", quiet=True)
    steps = [(it["path"], it["action"]) for it in stage.events("app")]
    during = (["handle"], "SIGNAL") in steps[:-1] and steps[-1] == ([], "UPDATE")
    stage.check("the new server signalled while the update was running", during)
    servers = stage.objects("servers").keys() - others
    stage.check("it stands beside the first", len(servers) == 2 and first < servers)


def play(terminal: Terminal, program: Program) -> None:
    started = time.monotonic()
    with open_stage(terminal, program) as stage:
        for act in (a_stacks_life, a_rename, scaling, quota, late_signals):
            act(stage)
    terminal.say()
    terminal.say((f"Every check passed, in {time.monotonic() - started:.0f} s.", "bold green"))
