"""The services that Heat has types for, and Stoker does not."""

OTHER_SERVICES = (
    "Blazar",
    "Ironic",
    "Magnum",
    "Manila",
    "Mistral",
    "Trove",
    "Vitrage",
    "Zaqar",
    "Zun",
)


def unsupported_service(type_name: str) -> str | None:
    return next((name for name in OTHER_SERVICES if type_name.startswith(f"OS::{name}::")), None)


def is_of_other_service(constraint: str) -> bool:
    return constraint.partition(".")[0].title() in OTHER_SERVICES
