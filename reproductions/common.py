"""Shared code of the reproductions, which use featsift only through its command line."""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

Result = dict[str, Any]


@dataclass(frozen=True)
class Claim:
    """A claim of a paper, with the published value (`paper`) and the measured one (`here`)."""

    text: str
    paper: str
    here: str
    holds: bool | None
    """Whether the claim holds, or None if this run lacks the data to test it."""

    @property
    def verdict(self) -> str:
        """The value of `holds` as text."""
        return "not tested" if self.holds is None else "holds" if self.holds else "does not hold"


@dataclass(frozen=True)
class Session:
    """The command-line options of a reproduction, and the steps that use them."""

    data_directory: Path
    output_directory: Path
    jobs: int
    quick: bool
    resume: bool

    @classmethod
    def from_command_line(cls, description: str | None) -> Session:
        """Parse `sys.argv` and create the output directory."""
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument(
            "data_directory", metavar="data", type=Path, help="the directory of unpacked data sets"
        )
        parser.add_argument(
            "--out",
            dest="output_directory",
            metavar="OUT",
            type=Path,
            required=True,
            help="the output directory",
        )
        parser.add_argument("--jobs", type=int, default=-1, help="cores to use [all]")
        parser.add_argument("--quick", action="store_true", help="run a subset as a smoke test")
        parser.add_argument(
            "--resume", action="store_true", help="reuse the steps already in --out"
        )
        session = cls(**vars(parser.parse_args()))
        if not session.data_directory.is_dir():
            parser.error(f"{session.data_directory} is not a directory")
        (session.output_directory / "steps").mkdir(parents=True, exist_ok=True)
        return session

    def run_compare(self, step: str, plan: Path, *arguments: object) -> Result:
        """Run `featsift compare` with `plan`.

        `arguments` are the data sets, and any options that override the plan.
        """
        # The papers' folds do not group near duplicates.
        return self.run_command(step, "compare", "--plan", plan, "--group", "none", *arguments)

    def run_command(self, step: str, *arguments: object) -> Result:
        """Return the JSON result of a featsift command, and cache it in steps/STEP.json."""
        file = self.output_directory / "steps" / f"{step}.json"
        command_arguments = list(map(str, arguments))
        plans = [Path(word).read_text() for word in command_arguments if word.endswith(".toml")]
        if self.resume and file.exists():
            cached_step = json.loads(file.read_text())
            if (cached_step["arguments"], cached_step["plans"]) == (command_arguments, plans):
                return cached_step["result"]
        start = time.monotonic()
        command = [
            sys.executable,
            "-m",
            "featsift",
            *command_arguments,
            f"--jobs={self.jobs}",
            "--json",
            "-q",
        ]
        process = subprocess.run(command, stdout=subprocess.PIPE, check=False)
        if process.returncode:
            sys.exit(f"The step {step!r} failed. Add --resume to reuse the completed steps.")
        result = json.loads(process.stdout)
        if failures := [text for text in result["warnings"] if text.startswith("failed-cell")]:
            sys.exit(f"The step {step!r} is incomplete. {failures[0]}")
        temporary_file = file.with_suffix(".tmp")
        temporary_file.write_text(
            json.dumps({"arguments": command_arguments, "plans": plans, "result": result})
        )
        temporary_file.replace(file)
        print(f"{step}: {time.monotonic() - start:.0f} s", file=sys.stderr)
        return result

    def save_figure(self, name: str, caption: str, figure: Figure) -> str:
        """Write `figure` to NAME.png, and return the Markdown that embeds it."""
        figure.savefig(self.output_directory / f"{name}.png", dpi=120, bbox_inches="tight")
        return f"### {caption}\n\n![{caption}]({name}.png)"

    def write_report(self, title: str, claims: Sequence[Claim], sections: Iterable[str]) -> None:
        """Write report.md and claims.json, and print the claims."""
        rows = [[claim.text, claim.paper, claim.here, claim.verdict] for claim in claims]
        claims_table = format_markdown_table(["Claim", "Paper", "Here", "Verdict"], rows)
        caution = [
            "A --quick run uses a subset of the data, so its verdicts are not valid."
        ] * self.quick
        page = "\n\n".join([f"# {title}", *caution, "## Claims", claims_table, *sections]) + "\n"
        (self.output_directory / "report.md").write_text(page, encoding="utf-8")
        (self.output_directory / "claims.json").write_text(
            json.dumps(list(map(asdict, claims)), indent=1)
        )
        print(
            *caution,
            claims_table,
            f"Tables and figures: {self.output_directory / 'report.md'}",
            sep="\n\n",
        )


def format_markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return `header` and `rows` as a Markdown table."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
