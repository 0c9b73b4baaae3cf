"""What is known of a stack's drift, and whether it heals itself."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True, kw_only=True)
class Sighting:
    """The sum of one look at the cloud."""

    at: float
    generation: int  # the stack's: a later request makes this outdated
    counts: dict[str, int] = field(default_factory=dict)  # by kind of drift
    unknown: int = 0  # how many objects could not be read


@dataclass(frozen=True, slots=True, kw_only=True)
class Healing:
    """A stack's wish to heal itself, and how that is going. Members go by their paths."""

    every: int  # seconds between rounds
    at_once: int = 1
    looked_at: float | None = None  # by the last round
    mending: tuple[str, ...] = ()  # the members that the last round set out to replace
    failing: tuple[str, ...] = ()  # those whose latest replacement failed
    failures: int = 0  # replacements in a row that failed
    blind_rounds: int = 0  # rounds in a row that could not read the cloud
    changed: tuple[str, ...] = ()  # resources whose dependents are yet to be resolved again
    note: str = ""  # what holds it up, or why it stopped
    stopped: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Watch:
    id: str  # the stack's
    root_id: str
    project_id: str
    due_at: float | None = None  # of the next round of healing; none if it does not heal itself
    drift: Sighting | None = None
    healing: Healing | None = None
