import subprocess
import sys

from support.commands import ROOT, stoker, stoker_json


def test_types_are_listed_searched_and_described():
    assert "OS::Nova::Server" in [each["name"] for each in stoker_json("types")["types"]]
    assert "OS::Nova" not in stoker("types neutron").stdout
    properties = {each["name"]: each for each in stoker_json("types server")["properties"]}
    assert {"required", "updates in place"} <= set(properties["flavor"]["notes"])
    assert "networks[].port" in stoker("types OS::Nova::Server").stdout
    assert 'mean "OS::Nova::Server"' in stoker("types OS::Nova::Sever", expect=1).stderr


def test_the_type_reference_is_current():
    command = [sys.executable, ROOT / "tools" / "type_reference.py", "--check"]
    checked = subprocess.run(command, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stderr
