"""The `featsift crawl` command."""

import json
import math
import shlex
from collections import Counter
from pathlib import Path
from typing import Any

import click

from featsift.cli.console import open_progress_display
from featsift.cli.options import PATH_TYPE, output_options
from featsift.errors import InputError, escape_control_characters, format_count
from featsift.version import RESULT_FORMAT_VERSION

_POSITIVE_INTEGER = click.IntRange(1)


@click.command(context_settings={"show_default": True})
@click.argument("links", type=PATH_TYPE)
@click.option(
    "--output", "--out", "-o", type=PATH_TYPE, required=True, help="Output directory of the corpus."
)
@click.option(
    "--pages", type=_POSITIVE_INTEGER, default=5, help="Maximum number of pages per site."
)
@click.option(
    "--delay",
    type=click.FloatRange(0, 3600),
    default=0.5,
    help="Seconds between requests to a host.",
)
@click.option(
    "--timeout",
    type=click.FloatRange(0.01, 3600),
    default=15,
    help="Timeout in seconds for a complete response.",
)
@click.option(
    "--max-bytes",
    type=_POSITIVE_INTEGER,
    default=1_000_000,
    help="Truncate each page to this many bytes.",
)
@click.option("--jobs", "-j", type=int, default=8, help="Number of hosts to crawl concurrently.")
@click.option("--encoding", help="Character encoding of LINKS. [detected]")
@output_options
def crawl(
    links: Path,
    output: Path,
    jobs: int,
    encoding: str | None,
    as_json: bool,
    quiet: bool,
    **limits: Any,
) -> None:
    """Build a corpus from a CSV file with `url` and `label` columns: one document per website.

    Rerun the command to resume, or to retry failed and partially fetched sites.

    \b
    Example:
      featsift crawl links.csv -o sites/
    """
    from featsift.io.web.crawler import crawl_links
    from featsift.io.web.fetching import CrawlLimits
    from featsift.io.web.links import read_links

    if not jobs or any(math.isnan(limit) for limit in limits.values()):
        raise InputError("--jobs must not be 0, and --delay and --timeout must be numbers.")
    with open_progress_display(quiet) as progress:
        sites = crawl_links(
            read_links(links, encoding), output, CrawlLimits(**limits), jobs, progress
        )
    status_counts = Counter(site["status"] for site in sites)
    if as_json:
        click.echo(
            json.dumps({"format": RESULT_FORMAT_VERSION, "kind": "crawl", "sites": sites}, indent=2)
        )
    else:
        failed_sites = [site for site in sites if "problem" in site]
        lines = [
            f"{site['status'].title()}: {site['url']} ({site['problem']})" for site in failed_sites
        ]
        partial_text = f"{status_counts['partial']:,} partial, " if status_counts["partial"] else ""
        lines.append(
            f"Of {format_count(len(sites), 'site')}: {status_counts['fetched']:,} fetched, "
            f"{partial_text}{status_counts['kept']:,} already there, "
            f"{status_counts['dead']:,} dead."
        )
        click.echo("\n".join(map(escape_control_characters, lines)))
    if status_counts["dead"] == len(sites):
        raise InputError("No site gave a page. Check the addresses and the network, then repeat.")
    if not as_json:
        click.echo(escape_control_characters(f"Next: featsift run {shlex.quote(str(output))}"))
