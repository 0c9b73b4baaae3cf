"""From a plan to its end: show it, ask, submit it and follow it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from stoker.cli.client import Client
from stoker.cli.commands.arguments import Consent
from stoker.cli.errors import CommandFailed
from stoker.cli.plan_view import show_plan
from stoker.cli.progress import follow
from stoker.cli.terminal import Terminal, counted

Json = dict[str, Any]

# By a plan's action: how to ask for it, and how to say that it is done.
WORDS = {
    "create": ("Create", "Created"),
    "update": ("Update", "Updated"),
    "delete": ("Delete", "Deleted"),
    "repair": ("Repair", "Repaired"),
    "rollback": ("Roll back", "Rolled back"),
}


def carry_out(
    client: Client,
    terminal: Terminal,
    plan: Json,
    submit: Callable[[], object],
    consent: Consent,
    *,
    verbose: bool = False,
    ends_as: str = "UPDATE_COMPLETE",
) -> None:
    """For a stack that exists. Raises CommandFailed unless it ends well, or is settled already."""
    if is_wanted(terminal, plan, consent, verbose=verbose):
        with resumable(client):
            submit()
    if not plan["settled"]:
        wait(client, terminal, plan, plan["stack_id"], ends_as)


def is_wanted(terminal: Terminal, plan: Json, consent: Consent, *, verbose: bool) -> bool:
    """Shows the plan and asks. False if nothing need be submitted; raises if it is turned down."""
    if plan["under_way"]:
        return False
    show_plan(terminal, plan, verbose=verbose)
    agree(terminal, plan, consent)
    return not plan["settled"]


def approval(plan: Json, consent: Consent) -> Json:
    """So that exactly the plan that was shown is carried out."""
    return {"digest": plan["digest"], "force": consent.force, "despite_scaling": True}


def agree(terminal: Terminal, plan: Json, consent: Consent) -> None:
    """Returns if the plan, which has been shown, may go ahead."""
    stop_if_impossible(plan, force=consent.force)
    losses = plan["data_loss"]
    if consent.yes and losses and not consent.allow_data_loss:
        raise CommandFailed(
            f"This would lose the data of {counted(len(losses), 'resource')}, so nothing was "
            "changed.\nTo go ahead, give --allow-data-loss.",
            result={"plan": plan},
        )
    if not consent.yes and (plan["counts"] or plan["supersedes"] or plan["action"] == "delete"):
        cost = ", and lose that data" if losses else ""
        if not terminal.confirm(f"{WORDS[plan['action']][0]} {plan['stack_name']}{cost}?"):
            raise CommandFailed("Nothing was changed.")


def stop_if_impossible(plan: Json, *, force: bool) -> None:
    if refused := plan["counts"].get("refuse"):
        message = f"{counted(refused, 'resource')} would fail. Nothing was changed."
        raise CommandFailed(message, result={"plan": plan})
    if not force and (short := [it["message"] for it in plan["quota"] if it["exceeded"]]):
        raise CommandFailed(
            f"{plan['stack_name']} {'; '.join(short)}. Nothing was changed.\n"
            "Free some or raise the quota, or give --force to try all the same.",
            result={"plan": plan},
        )


def wait(client: Client, terminal: Terminal, plan: Json, stack_id: str, ends_as: str) -> None:
    name, action = plan["stack_name"], plan["action"]
    with resumable(client):
        if plan["under_way"]:
            terminal.say(f"This {action} of {name} is already under way. Following it.")
        terminal.say()
        stack, seconds = follow(client, terminal, stack_id)
    if (status := stack["stack_status"]) != ends_as:
        message = f"{name} is {status}: {stack['stack_status_reason']}"
        raise CommandFailed(message, result={"plan": plan, "stack": stack})
    terminal.say()
    terminal.say((f"{WORDS[action][1]} {name}", "bold green"), f" in {seconds:.1f} s.")


@contextmanager
def resumable(
    client: Client, advice: str = "run the same command again to see it through"
) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        state = "The server carries on" if client.outlasts_command else "Nothing is lost"
        raise CommandFailed(f"Interrupted. {state}: {advice}.") from None
