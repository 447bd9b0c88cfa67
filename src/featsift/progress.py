"""The interface for progress reporting."""


class Progress:
    """A receiver of progress events. This base class ignores them."""

    def start_stage(self, step_count: int, description: str) -> None:
        """Begin a stage of `step_count` steps."""

    def advance(self, step_count: int = 1) -> None:
        """Record `step_count` completed steps. Any thread may call this method."""

    def log_message(self, message: str) -> None:
        """Report a status `message` that is not part of the result."""


NULL_PROGRESS = Progress()
