"""Rebuild the tables and figures of Gabrilovich and Markovitch (ICML 2004), and check its claims.

docs/evidence/reproduction-text.md lists the contents of the data directory.
"""

import sys
from pathlib import Path

import pandas as pd
from common import Session
from text import claims, figures, tables
from text.results import CORPORA, SAMPLE_TASKS, Grid, Results

PLAN_DIRECTORY = Path(__file__).parent / "text"
QUICK_OPTIONS = ["--levels", "0.5%,2%,50%,all", "--folds", "2"]


def run_experiments(session: Session) -> Results:
    """Run every plan, and compute the information gain curves of the example tasks."""
    tasks = sorted(
        path for path in (session.data_directory / "techtc100").glob("Exp_*") if path.is_dir()
    )
    example_paths = {
        f"Task {number}": session.data_directory / "techtc100" / name
        for number, name in SAMPLE_TASKS.items()
    }
    corpora = {
        name: session.data_directory / corpus.directory_name for name, corpus in CORPORA.items()
    }
    if session.quick:
        tasks = list(example_paths.values())[1:]
        corpora = {"Movie Reviews": corpora["Movie Reviews"]}
        example_paths = {"Task 46": example_paths["Task 46"]}
    else:
        example_paths["20 Newsgroups"] = corpora["20 Newsgroups"]
    if missing := [
        path for path in [*example_paths.values(), *corpora.values()] if not path.is_dir()
    ]:
        sys.exit(f"There is no directory {missing[0]}. See docs/evidence/reproduction-text.md.")

    def run_grid(plan: str, *data: Path) -> Grid:
        overrides = QUICK_OPTIONS * session.quick
        return Grid(session.run_compare(plan, PLAN_DIRECTORY / f"{plan}.toml", *data, *overrides))

    curves = {
        name: session.run_command(f"rank-{path.name}", "rank", path, "--top", 1)["ig_curve"]
        for name, path in example_paths.items()
    }
    published_file = session.data_directory / "techtc100_table.csv"
    return Results(
        words=run_grid("filters", *tasks),
        rbf=run_grid("rbf", *tasks),
        ablation=run_grid("ablation", *tasks),
        wordnet=run_grid("wordnet", *tasks),
        wordnet_and_words=run_grid("wordnet-and-words", *tasks),
        corpora={name: run_grid(CORPORA[name].plan, path) for name, path in corpora.items()},
        curves=curves,
        published=pd.read_csv(published_file, index_col="name")
        if published_file.exists()
        else None,
    )


def main() -> None:
    session = Session.from_command_line(__doc__)
    results = run_experiments(session)
    figure_sections = [
        session.save_figure(f"figure-{number}", f"Figure {number}. {caption}", figure)
        for number, (caption, figure) in enumerate(figures.draw_figures(results), start=1)
    ]
    session.write_report(
        "Text Categorization with Many Redundant Features, reproduced",
        list(claims.check_claims(results)),
        ["## Tables", *tables.format_tables(results), "## Figures", *figure_sections],
    )


if __name__ == "__main__":
    main()
