"""The arguments that a model was fitted with, as the built-in values that its file can hold."""

from os import PathLike, fspath
from typing import Any

from featsift.features.featurizer import FeatureOptions
from featsift.methods import Method
from featsift.search.options import PYTHON_PARAMETER_NAMES, SearchOptions
from featsift.search.subset_sizes import SubsetSize


def serialize_parameters(
    search_options: SearchOptions, feature_options: FeatureOptions
) -> dict[str, Any]:
    """Return the options under the estimators' parameter names, without `n_jobs` or a splitter."""
    parameters = {
        parameter: _serialize_value(getattr(search_options, name))
        for name, parameter in PYTHON_PARAMETER_NAMES.items()
    }
    defaults = vars(FeatureOptions())
    features = {
        name: _serialize_value(value)
        for name, value in vars(feature_options).items()
        if value != defaults[name]
    }
    if "stop_words" in features:
        features["language"] = feature_options.language  # which would otherwise follow the list
    return parameters | {
        "keep": list(search_options.keep) or None,
        "adjust": list(search_options.adjust) or None,
        "features": features or None,
    }


def _serialize_value(value: Any) -> Any:
    if isinstance(value, list):
        return [_serialize_value(item) for item in value]
    if isinstance(value, Method):
        return value.name
    if isinstance(value, SubsetSize):
        return str(value)
    return fspath(value) if isinstance(value, PathLike) else value


def is_builtin_value(value: Any) -> bool:
    """Return whether `value` consists only of built-in types that a model file can store."""
    if isinstance(value, dict):
        return is_builtin_value(list(value.items()))
    if isinstance(value, list | tuple):
        return all(map(is_builtin_value, value))
    return value is None or isinstance(value, str | int | float)
