"""Rebuild the tables and figures of Janecek and Gansterer, and check their conclusions.

The data directory contains mail/rules.csv.gz and pgp/descriptors.csv.
See docs/evidence/reproduction-tables.md.
"""

import sys
from pathlib import Path

from common import Result, Session
from tables import claims, figures, tables
from tables.results import Results

PLAN_DIRECTORY = Path(__file__).parent / "tables"
DATA_FILES = {"Mail": "mail/rules.csv.gz", "Molecules": "pgp/descriptors.csv"}
FIGURE_REDUCERS = {"ig": "information gain", "pca1": "pca1"}
QUICK_OPTIONS = ["--folds=2", "--levels=10,2,all"]
QUICK_RACE_OPTIONS = [
    "--folds=2",
    "--reducers=race:rows=200:shortlist=3:folds=2",
    "--learners=svm:C=1:scaling=range,1nn,bagging,c45,forest:trees=10,ripper",
]


def run_experiments(session: Session, title: str) -> Results:
    """Run every plan on the data set called `title`."""

    def run_step(plan: str, *overrides: str) -> Result:
        name = f"{title.lower()}-{plan}"
        data = session.data_directory / DATA_FILES[title]
        return session.run_compare(name, PLAN_DIRECTORY / f"{plan}.toml", data, *overrides)

    if session.quick:
        grid = run_step("grid", *QUICK_OPTIONS)
        return Results(title, grid, grid, [run_step("race-trees", *QUICK_RACE_OPTIONS)])
    races = [run_step("race-kernels"), run_step("race-trees")]
    return Results(title, run_step("grid"), run_step("neighbours"), races)


def main() -> None:
    session = Session.from_command_line(__doc__)
    if missing := [
        name for name in DATA_FILES.values() if not (session.data_directory / name).is_file()
    ]:
        path = session.data_directory / missing[0]
        sys.exit(f"There is no file {path}. See docs/evidence/reproduction-tables.md.")
    mail, molecules = (run_experiments(session, title) for title in DATA_FILES)
    figure_inputs = [
        (results, reducer) for results in (mail, molecules) for reducer in FIGURE_REDUCERS
    ]
    figure_sections = [
        session.save_figure(
            f"figure-{number}",
            f"Figure {number}. {results.title}: {FIGURE_REDUCERS[reducer]}",
            figures.draw_figure(results, reducer),
        )
        for number, (results, reducer) in enumerate(figure_inputs, start=1)
    ]
    session.write_report(
        "Wrappers, Filters and PCA, reproduced on substitute data",
        list(claims.check_claims(mail, molecules)),
        [
            "## Tables",
            *tables.format_tables(mail, 1),
            *tables.format_tables(molecules, 4),
            "## Figures",
            *figure_sections,
        ],
    )


if __name__ == "__main__":
    main()
