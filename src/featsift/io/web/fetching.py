"""An HTTP client for one host that obeys robots.txt and limits size, duration and request rate."""

import queue
import re
import string
import threading
import time
import zlib
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http.client import HTTPException, HTTPResponse
from urllib import request
from urllib.parse import quote, urljoin

from protego import Protego

from featsift.io.web.urls import get_url_host, is_url_in_scope, normalize_url
from featsift.version import __version__

USER_AGENT = "featsift"
MAX_REDIRECTS = 5
MAX_CRAWL_DELAY_SECONDS = 30
_MAX_ROBOTS_BYTES = 512_000
_HEADERS = {"User-Agent": f"{USER_AGENT}/{__version__}", "Accept-Encoding": "gzip"}
_BUSY_STATUSES = (429, 502, 503, 504)
_USER_AGENT_PATTERN = re.compile(r"^[ \t]*user[- ]?agent[ \t]*:[ \t]*(\*|[a-z_-]*).*", re.I | re.M)
_TEXT_CONTENT_TYPES = ("text/html", "application/xhtml+xml", "text/plain")


class PageUnavailableError(Exception):
    """A page cannot be fetched. The message gives the reason."""


class ServerBusyError(PageUnavailableError):
    """A page is temporarily unavailable, so a later crawl may succeed."""


@dataclass(frozen=True)
class CrawlLimits:
    """The pages per site, request delay and timeout in seconds, and bytes per page of a crawl."""

    pages: int
    delay: float
    timeout: float
    max_bytes: int


@dataclass(frozen=True)
class Response:
    """The status, relevant headers and decompressed body of an HTTP response."""

    url: str
    status: int
    location: str
    content_type: str
    charset: str | None
    body: bytes
    retry_after: float | None
    """The delay that the Retry-After header requests, in seconds."""


class HostClient:
    """A rate-limited client for one host. Callers hold `lock` while they use it."""

    def __init__(self, limits: CrawlLimits) -> None:
        self.lock = threading.Lock()
        self._limits = limits
        self._delay_seconds = limits.delay
        self._last_request_time = float("-inf")
        self._robots_cache: dict[str, Protego | str] = {}
        self._refusal_reason = ""  # If set, no further request is sent to this host.
        # Unlike urlopen's, this opener follows no redirect and opens no file: or ftp: URL.
        self._opener = request.OpenerDirector()
        for handler in (request.ProxyHandler, request.HTTPHandler, request.HTTPSHandler):
            self._opener.add_handler(handler())

    def fetch_page(self, url: str, scope: str = "/") -> Response:
        """Return the page at `url`, following redirects on this host to paths under `scope`."""
        response = self._follow_redirects(url, True, scope)
        if response.status in _BUSY_STATUSES:
            raise ServerBusyError(f"HTTP {response.status}")
        if response.status >= 300:
            raise PageUnavailableError(f"HTTP {response.status}")
        if response.content_type not in _TEXT_CONTENT_TYPES:
            raise PageUnavailableError(f"unsupported content type {response.content_type}")
        return response

    def is_allowed_by_cached_robots(self, url: str) -> bool:
        """Return whether the cached robots.txt rules allow `url`, without sending a request."""
        rules = self._robots_cache.get(urljoin(url, "/robots.txt"))
        return not isinstance(rules, Protego) or rules.can_fetch(url, USER_AGENT)

    def _follow_redirects(self, url: str, is_page: bool, scope: str = "/") -> Response:
        for _ in range(MAX_REDIRECTS + 1):
            if is_page:
                self._check_robots(url)
            response = self._request_with_retry(url, is_page)
            if response.status // 100 != 3 or not response.location:
                return response
            redirect_url = normalize_url(response.location, url)
            # RFC 9309, 2.3.1.2: robots.txt is followed to other hosts too.
            if not redirect_url or (
                is_page and not is_url_in_scope(redirect_url, get_url_host(url), scope)
            ):
                raise PageUnavailableError(f"redirects off the site, to {response.location[:200]}")
            url = redirect_url
        raise PageUnavailableError("too many redirects")

    def _check_robots(self, url: str) -> None:
        robots_url = urljoin(url, "/robots.txt")
        if robots_url not in self._robots_cache:
            try:
                self._robots_cache[robots_url] = self._fetch_robots(robots_url)
            except (PageUnavailableError, ValueError) as error:
                self._robots_cache[robots_url] = f"{error} (at robots.txt)"
        rules = self._robots_cache[robots_url]
        if isinstance(rules, str):
            raise PageUnavailableError(rules)
        if not rules.can_fetch(url, USER_AGENT):
            raise PageUnavailableError("forbidden by robots.txt")

    def _fetch_robots(self, robots_url: str) -> Protego:
        """Return the rules at `robots_url`.

        A missing file allows every URL. Denied access or a server error raises
        PageUnavailableError, which disallows every URL.
        """
        response = self._follow_redirects(robots_url, is_page=False)
        if response.status in (401, 403, 429) or response.status >= 500:
            raise PageUnavailableError(f"HTTP {response.status}")
        # urllib.robotparser supports neither wildcards nor longest-match precedence.
        rules = Protego.parse(
            _mask_other_user_agents(response.body.decode("utf-8-sig", errors="replace"))
        )
        crawl_delay = rules.crawl_delay(USER_AGENT) or 0
        if crawl_delay > max(MAX_CRAWL_DELAY_SECONDS, self._delay_seconds):
            raise PageUnavailableError(f"Crawl-delay requires --delay {crawl_delay:g}")
        self._delay_seconds = max(self._delay_seconds, crawl_delay)
        return rules

    def _request_with_retry(self, url: str, is_page: bool) -> Response:
        """Request `url`, and retry once if the server sends a short Retry-After delay.

        Any other rate-limit response stops all further requests to this host.
        """
        for can_retry in (True, False):
            if self._refusal_reason:
                break
            response = self._request_with_timeout(url, is_page)
            retry_after = response.retry_after
            if response.status != 429 and (response.status != 503 or retry_after is None):
                return response
            if (
                can_retry
                and retry_after is not None
                and retry_after <= max(MAX_CRAWL_DELAY_SECONDS, self._delay_seconds)
            ):
                time.sleep(retry_after)
            else:
                detail = f", with Retry-After of {retry_after:,.0f} s" if retry_after else ""
                self._refusal_reason = f"HTTP {response.status}{detail}"
        raise ServerBusyError(self._refusal_reason)

    def _request_with_timeout(self, url: str, is_page: bool) -> Response:
        """Request `url` after the crawl delay, with a timeout on the whole request.

        A socket timeout restarts with every byte, so the request runs in a daemon thread that can
        be abandoned.
        """
        time.sleep(max(self._last_request_time + self._delay_seconds - time.monotonic(), 0))
        result_queue: queue.SimpleQueue[Response | str] = queue.SimpleQueue()
        threading.Thread(
            target=lambda: result_queue.put(self._send_request(url, is_page)), daemon=True
        ).start()
        try:
            result = result_queue.get(timeout=self._limits.timeout)
        except queue.Empty:
            result = "timed out"
        self._last_request_time = time.monotonic()
        if isinstance(result, str):
            raise ServerBusyError(result) if result == "timed out" else PageUnavailableError(result)
        return result

    def _send_request(self, url: str, is_page: bool) -> Response | str:
        """Return the response to a GET request for `url`, or an error message."""
        timeout = self._limits.timeout
        deadline = time.monotonic() + timeout
        try:
            with self._opener.open(
                request.Request(url, headers=_HEADERS), timeout=timeout
            ) as http_response:
                headers = http_response.headers
                content_type = http_response.headers.get_content_type()
                should_read_body = http_response.status < 300 and (
                    content_type in _TEXT_CONTENT_TYPES or not is_page
                )
                max_bytes = self._limits.max_bytes if is_page else _MAX_ROBOTS_BYTES
                body = _read_body(http_response, max_bytes, deadline) if should_read_body else b""
                charset = headers.get_content_charset()
                # http.client reads each byte of a header as one Latin-1 character.
                location = quote(headers["Location"] or "", string.punctuation + " ", "latin-1")
                retry_after = _parse_retry_after(headers["Retry-After"] or "")
                return Response(
                    url, http_response.status, location, content_type, charset, body, retry_after
                )
        except (OSError, HTTPException, ValueError, zlib.error) as error:
            reason = getattr(error, "reason", error)
            return str(getattr(reason, "strerror", None) or reason or type(error).__name__)[:200]


def _mask_other_user_agents(robots_text: str) -> str:
    """Return `robots_text` with the names of all other user agents replaced by a placeholder.

    RFC 9309 matches the whole name, whereas Protego also matches a substring of USER_AGENT.
    """

    def replace_user_agent(match: re.Match[str]) -> str:
        return f"User-agent: {match[1] if match[1].lower() in ('*', USER_AGENT) else 'another'}"

    return _USER_AGENT_PATTERN.sub(replace_user_agent, "\n".join(robots_text.splitlines()))


def _parse_retry_after(retry_after: str) -> float | None:
    """Return the seconds that a Retry-After header specifies, or None if it is invalid."""
    if retry_after.strip().isdecimal():
        return float(retry_after)
    try:
        retry_time = parsedate_to_datetime(retry_after)
    except ValueError, OverflowError:
        return None
    return max(
        (retry_time.replace(tzinfo=retry_time.tzinfo or UTC) - datetime.now(UTC)).total_seconds(), 0
    )


def _read_body(http_response: HTTPResponse, max_bytes: int, deadline: float) -> bytes:
    """Return the body, limited to `max_bytes` both before and after decompression."""
    body = bytearray()
    while len(body) < max_bytes and (
        chunk := http_response.read1(min(max_bytes - len(body), 1 << 16))
    ):
        body += chunk
        if time.monotonic() > deadline:
            raise TimeoutError("timed out")
    if len(body) < max_bytes and http_response.length:
        raise OSError("incomplete response body")
    content_encoding = http_response.headers.get("Content-Encoding", "").lower()
    if content_encoding in ("gzip", "x-gzip", "deflate"):
        return zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(body, max_bytes)
    return bytes(body)
