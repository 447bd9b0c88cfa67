"""Properties of a reducer that the search derives from its family and options."""

from featsift.reducers.base import Reducer


def appends_components(reducer: Reducer) -> bool:
    """Return whether `reducer` keeps the original features beside its components."""
    return reducer.options.get("originals") == "keep"


def handles_collinearity(reducer: Reducer) -> bool:
    """Return whether `reducer` ranks by a fitted model, which already accounts for redundancy."""
    return reducer.family == "embedded"


def enable_swaps(reducer: Reducer, round_count: int) -> Reducer:
    """Return `reducer` with `round_count` rounds of swap refinement, if it supports them."""
    if "swaps" not in reducer.option_specs:
        return reducer
    return reducer.with_options([f"swaps={round_count}"])
