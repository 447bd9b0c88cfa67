"""The registry of reducers by name, used by the CLI, the manual and the common tests."""

from featsift.methods import find_method
from featsift.reducers.base import Reducer
from featsift.reducers.embedded.boosted import BoostedElimination
from featsift.reducers.embedded.elimination import RecursiveElimination, RidgeElimination
from featsift.reducers.embedded.evidence import EvidenceSelection
from featsift.reducers.embedded.importance import Boruta, ForestImportance
from featsift.reducers.embedded.lasso import LassoReducer, LeastSquaresLassoReducer
from featsift.reducers.embedded.reference import ReferenceSelection
from featsift.reducers.embedded.stepwise import StepwiseSelection
from featsift.reducers.embedded.svm_weights import SVMWeightReducer
from featsift.reducers.filters.correlation import SpearmanCorrelation
from featsift.reducers.filters.ranking import FilterReducer
from featsift.reducers.filters.score_functions import FILTERS
from featsift.reducers.filters.soft_gain import SoftInformationGain
from featsift.reducers.multivariate.correlation import CFS, FCBF
from featsift.reducers.multivariate.greedy import CMIM, JMI, MRMR
from featsift.reducers.multivariate.relief import ReliefF
from featsift.reducers.projections.linear_projection import PROJECTIONS
from featsift.reducers.projections.pls import PartialLeastSquares
from featsift.reducers.wrappers.wrapper import WRAPPERS

_ALL_REDUCERS: list[Reducer] = [
    *map(FilterReducer, FILTERS),
    SoftInformationGain(),
    SpearmanCorrelation(),
    MRMR(),
    JMI(),
    CMIM(),
    FCBF(),
    CFS(),
    ReliefF(),
    LassoReducer().with_variant(LeastSquaresLassoReducer()),
    ForestImportance(),
    SVMWeightReducer(),
    RecursiveElimination().with_variant(RidgeElimination()),
    BoostedElimination(),
    ReferenceSelection(),
    EvidenceSelection(),
    StepwiseSelection(),
    Boruta(),
    *WRAPPERS,
    *PROJECTIONS,
    PartialLeastSquares(),
]

REDUCERS = {reducer.name: reducer for reducer in _ALL_REDUCERS}


def find_reducer(choice: str | Reducer) -> Reducer:
    """Return the reducer that the string `choice` specifies, or `choice` if it is a `Reducer`."""
    return choice if isinstance(choice, Reducer) else find_method(choice, REDUCERS, "reducer")
