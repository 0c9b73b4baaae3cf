"""A request's files, from a Swift container of the caller's."""

from stoker.cloud.api import segment
from stoker.cloud.errors import Refused
from stoker.model.caller import Caller
from stoker.service.core import Service
from stoker.service.errors import Refusal


def files_in_container(service: Service, caller: Caller, name: str, limit: int) -> dict[str, str]:
    swift, path = service.tenancy.for_caller(caller).api("object-store"), f"/{segment(name)}"
    try:
        listing = swift.send("GET", path, params={"format": "json"})
        listed = listing.json() if listing.content else []
        if sum(each["bytes"] for each in listed) > limit:
            message = f"The files in the container {name} are larger than {limit} bytes."
            raise Refusal(message, "DownloadLimitExceeded")
        return {
            each["name"]: swift.send("GET", f"{path}/{segment(each['name'])}").content.decode()
            for each in listed
        }
    except (Refused, UnicodeDecodeError) as error:
        message = f"Could not fetch files from container {name}, reason: {error}."
        raise Refusal(message, "NotFound") from error
