"""Feature selection and model search by cross-validation, with confidence intervals."""

from importlib import import_module
from typing import TYPE_CHECKING

from featsift.errors import DataWarning, InputError
from featsift.version import __version__

# Imported on first use, so that `featsift --help` loads neither Numba nor scikit-learn.
_MODULE_BY_NAME = {
    "C45Classifier": "api.c45",
    "PCAReducer": "api.pca",
    "RawColumns": "learners.sklearn_adapter",
    "RipperClassifier": "api.ripper",
    "WrapperSelector": "api.wrapper",
    "FilterSelector": "api.selector",
    "SiftClassifier": "api.classifier",
    "SiftRegressor": "api.regressor",
    "compare": "api.comparison",
    "load": "workflows.loading",
    "load_model": "api.model_loading",
    "outlier_count": "api.scoring",
    "score_features": "api.scoring",
}

__all__ = [
    "C45Classifier",
    "DataWarning",
    "FilterSelector",
    "InputError",
    "PCAReducer",
    "RawColumns",
    "RipperClassifier",
    "SiftClassifier",
    "SiftRegressor",
    "WrapperSelector",
    "__version__",
    "compare",
    "load",
    "load_model",
    "outlier_count",
    "score_features",
]

if TYPE_CHECKING:
    from featsift.api.c45 import C45Classifier
    from featsift.api.classifier import SiftClassifier
    from featsift.api.comparison import compare
    from featsift.api.model_loading import load_model
    from featsift.api.pca import PCAReducer
    from featsift.api.regressor import SiftRegressor
    from featsift.api.ripper import RipperClassifier
    from featsift.api.scoring import outlier_count, score_features
    from featsift.api.selector import FilterSelector
    from featsift.api.wrapper import WrapperSelector
    from featsift.learners.sklearn_adapter import RawColumns
    from featsift.workflows.loading import load
else:  # hidden from type checkers, which would accept any attribute

    def __getattr__(name: str) -> object:
        if name not in _MODULE_BY_NAME:
            raise AttributeError(f"module 'featsift' has no attribute {name!r}")
        return getattr(import_module(f"featsift.{_MODULE_BY_NAME[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
