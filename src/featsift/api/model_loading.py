"""The `load_model` function, which restores an estimator from a model file."""

from copy import deepcopy
from os import PathLike
from pathlib import Path

from featsift.api.classifier import SiftClassifier
from featsift.api.regressor import SiftRegressor
from featsift.data.task_inference import CLASSIFICATION, REGRESSION
from featsift.model.file import read_model

_ESTIMATORS: dict[str, type[SiftClassifier | SiftRegressor]] = {
    CLASSIFICATION: SiftClassifier,
    REGRESSION: SiftRegressor,
}


def load_model(path: str | PathLike[str]) -> SiftClassifier | SiftRegressor:
    """Load a fitted `SiftClassifier` or `SiftRegressor`. No code from the file is executed.

    Args:
        path (str or Path): The model file, or a result directory that contains one.
    """
    model = read_model(Path(path))
    estimator_class = _ESTIMATORS[model.target.task]
    parameter_names = estimator_class().get_params()
    stored_parameters = deepcopy(model.parameters)
    parameters = {
        name: stored_parameters[name] for name in parameter_names if name in stored_parameters
    }
    return estimator_class(**parameters)._set_fitted_model(model)
