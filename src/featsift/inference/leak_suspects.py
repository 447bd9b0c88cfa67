"""The record of columns that a leakage rule proposes, and the possible actions on them."""

from dataclasses import dataclass
from enum import Enum, auto


class LeakAction(Enum):
    """The treatment of columns that reproduce the target."""

    KEEP = auto()
    WARN = auto()
    ASK = auto()
    EXCLUDE = auto()


@dataclass(frozen=True)
class LeakSuspect:
    """One column, or two in combination, that reproduces the target."""

    columns: tuple[str, ...]
    evidence: str
    """A predicate that follows the column names in a message."""
    action: LeakAction
    action_if_sole_signal: LeakAction | None = None
    """The action if no other column predicts the target; None if that makes no difference.

    A column that is computed from the target makes real predictors redundant. If there are none,
    the column is as likely to be the cause of the target, as in a calibration or a simulation.
    """
