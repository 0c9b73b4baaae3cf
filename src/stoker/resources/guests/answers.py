"""What a guest's answer means for a deployment."""

from dataclasses import replace
from typing import Any

from stoker.model.records import Config, Deployment, Status
from stoker.model.steps import Failure

STANDARD_OUTPUTS = ("deploy_stdout", "deploy_stderr", "deploy_status_code")
STDERR_SHOWN = 400  # characters
CREDENTIALS = ("deploy_signal_id", "deploy_password")


def check_answer(body: Any) -> None:
    if body is not None and not isinstance(body, dict):
        raise Failure("A deployment's signal must be a JSON object", "Invalid")


def answered(deployment: Deployment, config: Config, body: Any, now: float) -> Deployment:
    check_answer(body)
    body = body or {}
    outputs = [output for output in config.outputs if output["name"] in body]
    errors = {out["name"]: body[out["name"]] for out in outputs if out.get("error_output")}
    if (code := body.get("deploy_status_code")) and str(code) != "0":
        exited = f"Deployment exited with non-zero status code: {code}"
        errors = {"deploy_status_code": exited, **errors}
    values = {output["name"]: body[output["name"]] for output in outputs}
    values |= {name: body.get(name) for name in STANDARD_OUTPUTS}
    return replace(
        deployment,
        status=Status.FAILED if errors else Status.COMPLETE,
        reason=", ".join(f"{key} : {text}" for key, text in errors.items()) or "Outputs received",
        output_values=(deployment.output_values or {}) | values,
        updated_at=now,
    )


def failure_of(deployment: Deployment, config: Config | None) -> Failure:
    stderr = str((deployment.output_values or {}).get("deploy_stderr") or "").strip()
    for item in config.inputs if config else ():
        if item["name"] in CREDENTIALS and item.get("value"):  # a traced script prints its inputs
            stderr = stderr.replace(str(item["value"]), f"${item['name']}")
    if len(stderr) > STDERR_SHOWN:
        # A secret that was cut in two would no longer be recognised, and so not be masked.
        tail = stderr[-STDERR_SHOWN:]
        stderr = "..." + tail.partition("\n" if "\n" in tail else " ")[2]
    ending = f". Its stderr ends: {stderr}" if stderr else ""
    return Failure(f"Deployment to server failed: {deployment.reason}{ending}")
