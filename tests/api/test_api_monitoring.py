import json
import logging
from collections import Counter

from prometheus_client.parser import text_string_to_metric_families
from support.templates import autoscaling, dummy, hot
from support.world import eventually

from stoker.app.logs import logging_to_stderr

SIGNAL = "/v1/{project_id}/stacks/{stack_name}/{stack_id}/resources/{resource_name}/signal"


def stranger_gets(api, path):
    return api.send("GET", api.base_url + path, headers={"X-Auth-Token": None})


def scraped(api):
    families = text_string_to_metric_families(stranger_gets(api, "/metrics").text)
    samples = (sample for family in families for sample in family.samples)
    return Counter(
        {(it.name, *dict(sorted(it.labels.items())).values()): it.value for it in samples}
    )


def test_probes_need_no_token(api):
    assert stranger_gets(api, "/healthz").json() == {"status": "alive"}
    assert eventually(lambda: stranger_gets(api, "/readyz")).json() == {"status": "ready"}


def test_metrics_count_the_work_and_name_nothing_of_a_users(api):
    before = scraped(api)
    url = api.create(hot(autoscaling(dummy(), 0)), name="telltale")
    api.call("POST", url + "/resources/shrink/signal")
    api.call("POST", url + "/resources/grow/signal")
    api.create(hot({"it": dummy(fail=True)}), expect="CREATE_FAILED")
    api.send("GET", api.base_url + "/telltale")
    eventually(lambda: (scraped(api) - before)["stoker_signals_total", "data", "applied"])
    now = scraped(api)
    new = now - before
    assert new["stoker_requests_total", "POST", SIGNAL, "200"] == 2
    assert new["stoker_request_seconds_count", "POST", SIGNAL] == 2
    assert new["stoker_requests_total", "GET", "other", "404"] == 1
    assert new["stoker_operations_total", "CREATE", "root", "COMPLETE"] == 1
    assert new["stoker_operations_total", "CREATE", "root", "FAILED"] == 1
    assert new["stoker_signals_total", "data", "ignored"] == 1
    assert new["stoker_cloud_calls_total", "keystone", "201"]
    assert now["stoker_ready",] == 1 and now["process_resident_memory_bytes",]
    assert ("stoker_active_loops",) in now
    assert "telltale" not in str(now) and api.project_id not in str(now)


def test_each_request_and_operation_has_its_line_with_its_ids(api, capsys):
    said = []

    def lines(**wanted):
        said.extend(capsys.readouterr().err.splitlines())
        return [line for line in map(json.loads, said) if wanted.items() <= line.items()]

    with logging_to_stderr("json", "info"):
        stranger_gets(api, "/healthz")
        url = api.create(hot({"it": dummy()}))
        stack_id, reply = url.rpartition("/")[2], api.send("GET", url + "?Signature=telltale")
        (line,) = eventually(lambda: lines(request_id=reply.headers["X-Openstack-Request-Id"]))
    assert line["message"] == f"GET {url.removeprefix(api.base_url)}"
    assert (line["stack_id"], line["status"], line["level"]) == (stack_id, 200, "INFO")
    states = [it["state"] for it in lines(logger="stoker.operations", stack_id=stack_id)]
    assert states == ["CREATE_IN_PROGRESS", "CREATE_COMPLETE"]
    assert not lines(route="/healthz") and "telltale" not in str(said)


def test_the_text_log_holds_no_values_of_errors_and_cannot_be_forged(capsys):
    value = "tell" + "tale"
    with logging_to_stderr("text", "debug"):
        logging.getLogger("urllib3").debug("GET /%s", value)
        logging.getLogger("urllib3").warning("Retrying /?Signature=%s", value)
        try:
            int(value)
        except ValueError:
            logging.getLogger("stoker.test").exception("a\x1b[2J\nforged")
    text = capsys.readouterr().err
    assert value not in text and "\x1b" not in text and "\nforged" not in text
    assert "WARNING urllib3: Retrying /?Signature=******" in text
    assert "int(value)" in text and "ValueError" in text
