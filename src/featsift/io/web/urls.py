"""URL normalization, and the test of whether a URL belongs to a site."""

import re
from urllib.parse import quote, urljoin, urlsplit

_DEFAULT_PORTS = {"http": 80, "https": 443}
_HOST_PATTERN = re.compile(r"[\w.-]+|[0-9a-f:]+")
_SAFE_CHARACTERS = "%/:=&?~+!$,;'@()*[]"


def normalize_url(link: str, base: str = "") -> str | None:
    """Return `link` as an absolute ASCII URL with no fragment or `..` segment.

    Return None if it is malformed, contains credentials or uses a scheme other than HTTP or HTTPS.
    """
    try:
        parts = urlsplit(urljoin(base, link.strip()))
        host = (parts.hostname or "").encode("idna").decode()
        port = parts.port
        path = re.sub("%2[eE]", ".", parts.path.replace("\\", "/")).lstrip("/")
        target = urlsplit(urljoin("http://host/", "./" + path)).path
        target = quote(f"{target}?{parts.query}" if parts.query else target, _SAFE_CHARACTERS)
    except ValueError:
        return None
    if (
        parts.scheme not in _DEFAULT_PORTS
        or "@" in parts.netloc
        or not _HOST_PATTERN.fullmatch(host)
    ):
        return None
    host = f"[{host}]" if ":" in host else host
    port_suffix = "" if port in (None, _DEFAULT_PORTS[parts.scheme]) else f":{port}"
    return f"{parts.scheme}://{host}{port_suffix}{target}"


def get_url_host(url: str) -> str:
    """Return the host and port of `url`, ignoring the scheme and a leading `www.`."""
    return urlsplit(url).netloc.removeprefix("www.")


def get_url_path(url: str) -> str:
    """Return the path component of `url`."""
    return urlsplit(url).path


def get_url_directory(url: str) -> str:
    """Return the path of `url` up to and including its last slash."""
    return get_url_path(url).rpartition("/")[0] + "/"


def is_url_in_scope(url: str, host: str, directory: str) -> bool:
    """Return whether `url` is on `host` and its path starts with `directory`."""
    return get_url_host(url) == host and get_url_path(url).startswith(directory)
