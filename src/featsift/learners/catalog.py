"""The registry of learners by name, used by the CLI, the manual and the common tests."""

from typing import Any

from featsift.learners.base import Learner
from featsift.learners.bayes import NaiveBayes
from featsift.learners.blend import Blend, RegressionBlend
from featsift.learners.discriminant import LinearDiscriminant
from featsift.learners.knn import KNeighborsClassification, OneNeighborClassification
from featsift.learners.logistic import LogisticLearner
from featsift.learners.rbf import RBFKernelSVM
from featsift.learners.regression.forest import RegressionForest
from featsift.learners.regression.knn import KNeighborsRegression, OneNeighborRegression
from featsift.learners.regression.lasso import RelaxedLasso
from featsift.learners.regression.rbf import KernelRidge
from featsift.learners.regression.ridge import RidgeRegression
from featsift.learners.ridge import RidgeClassification
from featsift.learners.sklearn_adapter import SklearnLearner
from featsift.learners.svm import LinearSVM
from featsift.learners.svm_squared import SquaredHingeSVM
from featsift.learners.trees.boosting import GradientBoosting
from featsift.learners.trees.c45 import C45, Bagging
from featsift.learners.trees.forest import RandomForest
from featsift.learners.trees.ripper import Ripper
from featsift.methods import find_method

_ALL_LEARNERS: list[Learner] = [
    LinearSVM(),
    SquaredHingeSVM(),
    RBFKernelSVM().with_variant(KernelRidge()),
    KNeighborsClassification().with_variant(KNeighborsRegression()),
    OneNeighborClassification().with_variant(OneNeighborRegression()),
    C45(),
    Ripper(),
    Bagging(),
    RandomForest().with_variant(RegressionForest()),
    GradientBoosting(),
    Blend().with_variant(RegressionBlend()),
    LogisticLearner(),
    LinearDiscriminant(),
    RidgeClassification().with_variant(RidgeRegression()),
    RelaxedLasso(),
    NaiveBayes(),
]

LEARNERS = {learner.name: learner for learner in _ALL_LEARNERS}


def find_learner(choice: Any) -> Learner:
    """Return the learner for `choice`: a name with options, a `Learner` or an estimator."""
    if isinstance(choice, str):
        return find_method(choice, LEARNERS, "learner")
    return choice if isinstance(choice, Learner) else SklearnLearner(choice)
