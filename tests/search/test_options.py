"""`SearchOptions` validates each option, and every interface agrees with its fields."""

import inspect

import click
import pandas as pd
import pytest
from sklearn.base import clone
from support.datasets import make_classification_data, make_regression_data

from featsift import InputError, SiftClassifier, SiftRegressor, compare
from featsift.cli.main import main
from featsift.errors import render_for_cli
from featsift.features.featurizer import FeatureOptions
from featsift.search.options import PYTHON_PARAMETER_NAMES, SearchOptions, parse_search_options
from featsift.workflows.run.parameters import serialize_parameters

RUN_ONLY_OPTIONS = {
    *("adjust", "max_features", "time_limit", "effort", "validation"),
    *("tolerance", "threshold", "costs"),
}
INVALID_VALUES = [
    ("reducers", "igg", "Did you mean 'ig'"),
    ("levels", "0", "such as 20"),
    ("learners", [], "at least one"),
    ("weighting", 5, "from 0 to 4"),
    ("metric", "acuracy", "Did you mean 'accuracy'"),
    ("folds", 1, "at least 2"),
    ("repeats", True, "at least 1"),
    ("seed", -1, "at least 0"),
    ("term_weights", None, "'tfidf'"),
    ("max_features", 2.5, "an integer"),
    ("time_limit", 0, "above 0"),
    ("effort", "quik", "Did you mean 'quick'"),
    ("validation", "holdout", "'nested'"),
    ("tolerance", float("nan"), "from 0 to 1"),
    ("threshold", 1, "above 0 and below 1"),
    ("costs", "1", "two positive numbers"),
]


@pytest.mark.parametrize(("name", "value", "expected"), INVALID_VALUES)
def test_error_names_parameter_range_and_value(name, value, expected):
    with pytest.raises(InputError, match=expected) as raised:
        parse_search_options(**{name: value})
    assert f"`{'random_state' if name == 'seed' else name}`" in str(raised.value)
    assert str(value) in str(raised.value)
    assert "--" + name.replace("_", "-") in render_for_cli(raised.value.template)


@pytest.mark.parametrize(
    ("function", "unsupported"),
    [(SiftClassifier, set()), (SiftRegressor, {"threshold", "costs"}), (compare, RUN_ONLY_OPTIONS)],
)
def test_python_signature_matches_search_options(function, unsupported):
    parameters = inspect.signature(function).parameters
    defaults = {
        name: parameters[parameter].default
        for name, parameter in PYTHON_PARAMETER_NAMES.items()
        if parameter in parameters
    }
    assert set(PYTHON_PARAMETER_NAMES) - set(defaults) == unsupported
    assert parse_search_options(**defaults) == SearchOptions()
    assert [name for name in parameters if f" {name} (" not in function.__doc__] == []


@pytest.mark.parametrize(
    ("command", "unsupported"), [("run", set()), ("compare", RUN_ONLY_OPTIONS)]
)
def test_cli_flags_match_search_options(command, unsupported):
    flags = {parameter.name: parameter.opts[0] for parameter in main.commands[command].params}
    names = set(PYTHON_PARAMETER_NAMES) & set(flags)
    assert set(PYTHON_PARAMETER_NAMES) - names == unsupported
    assert all(flags[name] == "--" + name.replace("_", "-") for name in names)
    context = click.Context(main.commands[command])
    context.command.parse_args(context, ["data.csv"])
    assert all(context.params[name] in (None, ()) for name in names)


def test_stored_parameters_match_estimator_parameters():
    stored = serialize_parameters(SearchOptions(), FeatureOptions())
    assert stored | {"n_jobs": 1, "positive_label": None} == SiftClassifier().get_params()


def test_estimator_subclass_can_define_its_own_parameters():
    class QuickClassifier(SiftClassifier):
        def __init__(self, metric="auc"):
            super().__init__(metric, effort="quick")

    assert clone(QuickClassifier("f1")).get_params() == {"metric": "f1"}


def test_metric_of_other_task_suggests_other_estimator_or_task(cli):
    X, y = make_classification_data()
    with pytest.raises(InputError, match=r"metric='r2' is not valid.*use SiftRegressor"):
        SiftClassifier(metric="r2").fit(X, y)
    with pytest.raises(InputError, match=r"metric='auc' is not valid.*use SiftClassifier"):
        SiftRegressor(metric="auc").fit(*make_regression_data())
    pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv("data.csv", index=False)
    assert "set --task regression" in cli("run", "data.csv", "--metric", "r2", status=2).stderr
