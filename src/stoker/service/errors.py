"""Why a request is turned down. Faults in templates are TemplateErrors instead."""


class Refusal(Exception):
    """Nothing was changed. `kind` is the error type that Heat's clients expect."""

    def __init__(self, message: str, kind: str = "NotSupported") -> None:
        super().__init__(message)
        self.kind = kind


def not_found(entity: str, name: str) -> Refusal:
    return Refusal(f"The {entity} ({name}) could not be found.", "EntityNotFound")
