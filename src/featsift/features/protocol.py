"""The protocol setting: the procedure of the published papers, or featsift's own defaults."""

from enum import Enum


class ExperimentProtocol(Enum):
    """The defaults of featurization, encoding and tuning. A workflow sets it, never the user.

    Code reads the properties and does not compare members.
    """

    PAPER = "paper"
    """The published procedure, which `compare` follows. Also the default of every component."""
    RANKING = "ranking"
    """Features are scored without a search, so every token is kept."""
    SEARCH = "search"
    """The search of `run`, over reducers that the planner chooses."""
    SEARCH_SPECIFIED_REDUCERS = "search-specified-reducers"
    """The search of `run`, over reducers that the user named. Their rankings stay unchanged."""

    @property
    def keeps_all_tokens(self) -> bool:
        """Whether stop words, numbers and punctuation are terms by default.

        Each term is then labeled in `Features.term_kinds`, so that later steps can filter by kind.
        """
        return self is not ExperimentProtocol.PAPER

    @property
    def uses_full_param_grid(self) -> bool:
        """Whether a learner tunes over the papers' full hyperparameter range."""
        return self is ExperimentProtocol.PAPER

    @property
    def searches_text_representation(self) -> bool:
        """Whether rare terms and n-grams are extracted, for the search to choose among."""
        return self._is_search

    @property
    def requires_text_evidence(self) -> bool:
        """Whether a matrix needs more evidence than many zeros to be read as term counts."""
        return self._is_search

    @property
    def uses_adaptive_encoding(self) -> bool:
        """Whether encoding adapts to the data, as by log transforms and missing indicators."""
        return self._is_search

    @property
    def demotes_collinear_features(self) -> bool:
        """Whether near duplicates of higher-ranked features move to the end of a ranking."""
        return self is ExperimentProtocol.SEARCH

    @property
    def _is_search(self) -> bool:
        return self in (ExperimentProtocol.SEARCH, ExperimentProtocol.SEARCH_SPECIFIED_REDUCERS)
