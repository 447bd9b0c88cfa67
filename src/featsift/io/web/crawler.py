"""Breadth-first crawling that saves the text of each site's first pages as one document."""

import re
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed

from featsift.io.corpora.markup import (
    decode_document,
    extract_html_links,
    extract_html_text,
    looks_like_html,
)
from featsift.io.decoding import Decoder
from featsift.io.output.atomic import check_writable, write_files
from featsift.io.source import is_binary
from featsift.io.web.fetching import (
    CrawlLimits,
    HostClient,
    PageUnavailableError,
    Response,
    ServerBusyError,
)
from featsift.io.web.links import Link
from featsift.io.web.urls import (
    get_url_directory,
    get_url_host,
    get_url_path,
    is_url_in_scope,
    normalize_url,
)
from featsift.progress import Progress

MAX_ATTEMPTS_PER_PAGE = 4
_NON_HTML_SUFFIX_PATTERN = re.compile(
    r"\.(jpe?g|png|gif|svg|webp|ico|css|js|pdf|ps|zip|gz|tar|exe|mp[34]|docx?|xlsx?|pptx?)$", re.I
)


@dataclass(frozen=True)
class _CrawledSite:
    """The page texts of one site, and the error that stopped or interrupted its crawl."""

    url: str
    texts: list[str]
    problem: str | None = None


def crawl_links(
    links: list[Link], output_directory: Path, limits: CrawlLimits, n_jobs: int, progress: Progress
) -> list[dict[str, Any]]:
    """Crawl `links` into `output_directory` and return one status record per link.

    A link whose document already exists is not fetched again.
    """
    pending_links: dict[str, list[Link]] = {}
    for link in links:
        check_writable(output_directory / link.relative_path)
        if not (output_directory / link.relative_path).exists():
            pending_links.setdefault(link.url, []).append(link)
    clients = {get_url_host(url): HostClient(limits) for url in pending_links if normalize_url(url)}
    progress.start_stage(len(pending_links), "Crawling")
    tasks = (delayed(_crawl_site)(url, clients, limits.pages) for url in pending_links)
    outcomes: dict[Link, dict[str, Any]] = {}
    for site in Parallel(n_jobs, "threading", return_as="generator_unordered")(tasks):
        outcomes |= {
            link: _save_site(site, link, output_directory) for link in pending_links[site.url]
        }
        progress.advance()
    return [
        {"url": link.url, "label": link.label, "file": link.relative_path}
        | outcomes.get(link, {"status": "kept"})
        for link in links
    ]


def _save_site(site: _CrawledSite, link: Link, output_directory: Path) -> dict[str, Any]:
    """Write the document of `site`, if it has any text, and return its status fields."""
    if not site.texts:
        return {"status": "dead", "file": None, "problem": site.problem}
    relative_path = link.partial_relative_path if site.problem else link.relative_path
    document = "\n\n".join(site.texts) + "\n"
    write_files({output_directory / relative_path: document.encode(errors="replace")})
    outcome = {"status": "fetched", "file": relative_path, "pages": len(site.texts)}
    if site.problem:
        return outcome | {"status": "partial", "problem": site.problem}
    (output_directory / link.partial_relative_path).unlink(missing_ok=True)
    return outcome


def _crawl_site(url: str, clients: dict[str, HostClient], max_page_count: int) -> _CrawledSite:
    if not normalize_url(url):
        return _CrawledSite(url, [], "not an http or https address")
    client = clients[get_url_host(url)]
    try:
        with client.lock:
            return _fetch_pages(url, client, max_page_count)
    except PageUnavailableError as error:
        return _CrawledSite(url, [], str(error))


def _fetch_pages(start_url: str, client: HostClient, max_page_count: int) -> _CrawledSite:
    first_page = client.fetch_page(start_url)
    scope = _resolve_scope(start_url, first_page.url)
    frontier = deque([first_page.url])
    discovered_urls = {start_url, first_page.url}
    texts: list[str] = []
    problem = None
    for _ in range(MAX_ATTEMPTS_PER_PAGE * max_page_count):
        if not frontier or len(texts) == max_page_count:
            break
        url = frontier.popleft()
        try:
            page = first_page if url == first_page.url else client.fetch_page(url, scope)
        except ServerBusyError as error:
            problem = problem or f"{error} at {url}"
            continue
        except PageUnavailableError:
            continue
        text, links = _extract_text_and_links(page)
        if text and text not in texts:
            texts.append(text)
        for link in links:
            is_in_scope = is_url_in_scope(link, get_url_host(start_url), scope)
            if (
                is_in_scope
                and link not in discovered_urls
                and not _NON_HTML_SUFFIX_PATTERN.search(get_url_path(link))
            ):
                discovered_urls.add(link)
                if client.is_allowed_by_cached_robots(link):
                    frontier.append(link)
    return _CrawledSite(start_url, texts, problem if texts else problem or "no text")


def _resolve_scope(start_url: str, final_url: str) -> str:
    """Return the path prefix that delimits the site.

    One host may serve many sites, so this is the directory of `start_url`. It is that of
    `final_url` if a redirect added a trailing slash or left that directory.
    """
    start_directory = get_url_directory(start_url)
    final_path = get_url_path(final_url)
    has_added_slash = final_path == get_url_path(start_url) + "/"
    is_relocated = has_added_slash or not final_path.startswith(start_directory)
    return get_url_directory(final_url) if is_relocated else start_directory


def _extract_text_and_links(page: Response) -> tuple[str, list[str]]:
    text = decode_document(page.body, Decoder(), page.charset)
    if is_binary(text):
        return "", []
    if "html" not in page.content_type and not looks_like_html(text):
        return text.strip(), []
    base_url, links = extract_html_links(text)
    base_url = normalize_url(base_url, page.url) or page.url
    urls = [url for link in links if (url := normalize_url(link, base_url))]
    return extract_html_text(text), urls
