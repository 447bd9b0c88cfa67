"""The crawler, tested only against loopback servers that each test starts."""

import gzip
import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import featsift
from featsift.io.web import fetching
from featsift.io.web.links import Link, read_links
from featsift.io.web.urls import get_url_host, normalize_url


class MockSiteHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requested_paths.append(self.path)
        reply = self.server.pages.get(self.path, (404, {}, b""))
        with suppress(OSError):
            if callable(reply):
                return reply(self.wfile)
            status, headers, body = (200, {}, reply.encode()) if isinstance(reply, str) else reply
            self.send_response(status)
            for name, value in ({"Content-Type": "text/html"} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)
        return None

    def log_message(self, *_):
        pass


@pytest.fixture
def start_server(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    servers = []

    def start(pages):
        server = ThreadingHTTPServer(("127.0.0.1", 0), MockSiteHandler)
        server.pages = pages
        server.requested_paths = []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def run_crawl(cli):
    """Return a function that crawls `urls` and returns the site records, with their `text`."""

    def run(urls, *flags, status=0):
        Path("links.csv").write_text("url,label\n" + "".join(f"{url},a\n" for url in urls))
        arguments = ["links.csv", "-o", "out", "--delay", 0, "--json", *flags]
        sites = json.loads(cli("crawl", *arguments, status=status).stdout)["sites"]
        return [
            site | {"text": site["file"] and Path("out", site["file"]).read_text()}
            for site in sites
        ]

    return run


def make_page(text, *links):
    return f"<p>{text}</p>" + "".join(f'<a href="{link}"></a>' for link in links)


def make_redirect(location):
    return 302, {"Location": location}, b""


def test_first_five_pages_are_concatenated_in_breadth_first_order(start_server, run_crawl):
    server = start_server(
        {
            "/": make_page("home", "a#top", "a", "gone", "index.html", "logo.png", "file", "b"),
            "/index.html": make_page("home"),
            "/file": (200, {"Content-Type": "application/pdf"}, b"%PDF-"),
            "/a": make_page("a<script>code</script>", "a1", "/"),
            "/b": '<frameset><frame src="b1"></frameset>',
            "/a1": make_page("a1", "a2"),
            "/b1": (200, {"Content-Type": "text/html; charset=koi8-r"}, "мир".encode("koi8-r")),
            "/a2": make_page("a2", "a3"),
            "/a3": make_page("a3"),
        }
    )
    (site,) = run_crawl([server.url])
    assert (site["text"].split(), site["pages"]) == (["home", "a", "a1", "мир", "a2"], 5)
    assert len(server.requested_paths) == len(set(server.requested_paths))
    assert not {"/a3", "/logo.png"} & set(server.requested_paths)


def test_links_and_redirects_outside_the_site_are_not_followed(start_server, run_crawl, tmp_path):
    other_server = start_server({"/": make_page("other")})
    local = tmp_path / "local.html"
    local.write_text("local")
    links = [
        other_server.url,
        "/~bob/",
        "%2e%2e/~bob/",
        "away",
        "next-door",
        "disk",
        local.as_uri(),
        "old",
    ]
    server = start_server(
        {
            "/~ann": make_redirect("/~ann/"),
            "/~ann/": make_page("ann", *links),
            "/~ann/away": make_redirect(other_server.url),
            "/~ann/next-door": make_redirect("/~bob/"),
            "/~ann/disk": make_redirect(local.as_uri()),
            "/~ann/old": make_redirect("new"),
            "/~ann/new": make_page("new"),
            "/~bob/": make_page("bob"),
            "/sold": make_redirect(other_server.url),
        }
    )
    ann, redirected, local_file = run_crawl(
        [f"{server.url}/~ann", f"{server.url}/sold", local.as_uri()]
    )
    assert ann["text"].split() == ["ann", "new"]
    assert redirected["problem"] == f"redirects off the site, to {other_server.url}"
    assert local_file["problem"] == "not an http or https address"
    assert other_server.requested_paths == []
    assert "/~bob/" not in server.requested_paths


def test_robots_txt_applies_to_links_and_redirects(start_server, run_crawl):
    server = start_server(
        {
            "/robots.txt": "\ufeffUser-agent: *\nDisallow: /private\n",
            "/": make_page("home", *(f"private/{n}" for n in range(30)), "door", "open"),
            "/door": make_redirect("/private/1"),
            "/open": make_page("open"),
        }
    )
    home, private = run_crawl([server.url, f"{server.url}/private/"])
    assert home["text"].split() == ["home", "open"]
    assert private["problem"] == "forbidden by robots.txt"
    assert server.requested_paths == ["/robots.txt", "/", "/door", "/open"]


def test_robots_txt_supports_wildcards_and_longest_match_precedence(start_server, run_crawl):
    rules = "User-agent: *\nAllow: /\nDisallow: /*?\nDisallow: /*.php$\n"
    server = start_server(
        {"/robots.txt": rules, "/": make_page("home", "a?sort=1", "a.php", "a.php5")}
    )
    run_crawl([server.url])
    assert server.requested_paths == ["/robots.txt", "/", "/a.php5"]


@pytest.mark.parametrize(
    "robots",
    [
        (500, {}, b""),
        (403, {}, b""),
        "User-agent: featsift\nDisallow: /",
        "User-agent: *\nCrawl-delay: 600",
    ],
)
def test_no_page_is_fetched_if_robots_txt_fails_or_disallows_it(start_server, run_crawl, robots):
    server = start_server({"/robots.txt": robots, "/": make_page("home")})
    assert "robots.txt" in run_crawl([server.url], status=2)[0]["problem"]
    assert server.requested_paths == ["/robots.txt"]


@pytest.mark.parametrize(("rule", "expected_delay"), [("", 2), ("Crawl-delay: 7.5", 7.5)])
def test_requests_to_one_host_are_separated_by_the_delay(
    start_server, run_crawl, monkeypatch, rule, expected_delay
):
    class FakeClock:
        delays = ()

        def monotonic(self):
            return sum(self.delays)

        def sleep(self, seconds):
            self.delays += (seconds,)

    monkeypatch.setattr(fetching, "time", clock := FakeClock())
    server = start_server(
        {"/robots.txt": f"User-agent: *\n{rule}", "/a/": make_page("a"), "/b/": make_page("b")}
    )
    run_crawl([f"{server.url}/a/", f"{server.url}/b/"], "--delay", 2)
    assert clock.delays == (0, expected_delay, expected_delay)


def test_robots_txt_follows_cross_host_redirects_and_matches_the_full_user_agent(
    start_server, run_crawl
):
    rules = "User-agent: feat\nDisallow: /\n\nUser-agent: *\nDisallow: /private\n"
    other_server = start_server({"/robots.txt": rules})
    home = make_page("home", "private")
    server = start_server(
        {"/robots.txt": make_redirect(other_server.url + "/robots.txt"), "/": home}
    )
    assert run_crawl([server.url])[0]["text"] == "home\n"
    assert server.requested_paths == ["/robots.txt", "/"]


def test_utf_8_location_header_is_percent_encoded_once(start_server, run_crawl):
    server = start_server(
        {"/": make_redirect("/café".encode().decode("latin-1")), "/caf%C3%A9": make_page("here")}
    )
    assert run_crawl([server.url])[0]["text"] == "here\n"


@pytest.mark.parametrize(
    ("headers", "request_count"),
    [
        ({"Retry-After": "0"}, 2),
        ({"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}, 2),
        ({"Retry-After": "3600"}, 1),
        ({}, 1),
    ],
)
def test_http_429_stops_requests_after_at_most_one_retry(
    start_server, run_crawl, headers, request_count
):
    server = start_server(
        {"/": make_page("home", *"abcdef"), "/a": (429, headers, b""), "/z/": make_page("z")}
    )
    first, second = run_crawl([server.url, server.url + "/z/"], "--jobs", 1)
    assert server.requested_paths == ["/robots.txt", "/", *["/a"] * request_count]
    assert (first["status"], second["status"]) == ("partial", "dead")


def test_partial_site_is_completed_on_resume(start_server, run_crawl):
    server = start_server(
        {"/": make_page("home", "a", "b"), "/a": (503, {}, b""), "/b": make_page("b")}
    )
    (site,) = run_crawl([server.url])
    assert (site["status"], site["text"].split()) == ("partial", ["home", "b"])
    server.pages["/a"] = make_page("a")
    (site,) = run_crawl([server.url])
    assert (site["status"], site["text"].split()) == ("fetched", ["home", "a", "b"])
    assert len(list(Path("out/a").iterdir())) == 1


def test_directory_name_escapes_windows_device_names():
    directory_names = [
        Link("", label).directory_name for label in ("con", "NUL.txt", "com1", "console")
    ]
    assert directory_names == ["con_", "NUL_.txt", "com1_", "console"]


def make_endless_response(start, chunk, delay_seconds):
    def reply(stream):
        stream.write(b"HTTP/1.0 200 OK\r\n" + start)
        for _ in range(10_000):
            stream.write(chunk)
            time.sleep(delay_seconds)

    return reply


def test_max_bytes_limits_endless_and_decompressed_responses(start_server, run_crawl):
    compressed = 200, {"Content-Encoding": "gzip"}, gzip.compress(b"word " * 500_000)
    server = start_server(
        {"/packed": compressed, "/endless": make_endless_response(b"\r\n", b"word " * 999, 0)}
    )
    sites = run_crawl([server.url + path for path in server.pages], "--max-bytes", 5000)
    assert [site["text"].split() for site in sites] == [["word"] * 1000] * 2


@pytest.mark.parametrize("start", [b"\r\n", b"X-Slow: "])
def test_slow_response_times_out(start_server, run_crawl, start):
    server = start_server({"/": make_endless_response(start, b"x", 0.02)})
    assert "timed out" in run_crawl([server.url], "--timeout", 0.3, status=2)[0]["problem"]


def test_failed_sites_are_reported_and_only_they_are_retried(start_server, run_crawl):
    server = start_server(
        {
            "/good": make_page("good"),
            "/down": (503, {}, b""),
            "/loop": make_redirect("/loop"),
            "/blank": make_page(""),
            "/short": (200, {"Content-Length": "99"}, b"half"),
            "/mute": lambda stream: None,
        }
    )
    urls = [server.url + path for path in server.pages]
    problems = [site.get("problem") for site in run_crawl(urls)]
    assert problems[:5] == [
        None,
        "HTTP 503",
        "too many redirects",
        "no text",
        "incomplete response body",
    ]
    assert "closed connection" in problems[5]
    server.pages["/down"] = make_page("back")
    server.requested_paths = []
    assert [(site["status"], site["text"]) for site in run_crawl(urls[:2])] == [
        ("kept", "good\n"),
        ("fetched", "back\n"),
    ]
    assert server.requested_paths == ["/robots.txt", "/down"]


def test_labels_with_path_characters_produce_a_loadable_corpus(start_server, cli, tmp_path):
    url = start_server({"/a": make_page("one"), "/b": make_page("two")}).url
    Path("links.csv").write_text(f"{url}/a,../up\n{url}/b,Arts/Music\n{url}/c,..\n")
    output = cli("crawl", "links.csv", "-o", "deep/out", "--delay", 0).stdout
    assert f"Dead: {url}/c (HTTP 404)" in output
    data = featsift.load("deep/out")
    assert (data.y.tolist(), data.X) == (["Arts_Music", "_._up"], ["two\n", "one\n"])
    assert data.warnings == []
    assert [path.name for path in (tmp_path / "deep").iterdir()] == ["out"]


@given(st.text(), st.text(min_size=1) | st.text("./\\ :", min_size=1))
def test_relative_path_has_two_non_hidden_components(url, label):
    parts = Link(url, label).relative_path.replace("\\", "/").split("/")
    assert len(parts) == 2
    assert all(part and part[0] != "." and len(part.encode()) < 256 for part in parts)


@pytest.mark.parametrize(
    "text",
    [
        "url,label\nhttp://a.invalid/,sci.med\n",
        "Sites;;\n\nLabel;Note;URL\nsci.med ;x; HTTP://A.invalid:80#top\n;;\n",
        "sci.med\thttp://a.invalid\nsci.med\thttp://a.invalid/\n",
        "Link,Group\na.invalid,sci.med\n",
    ],
)
def test_read_links_detects_common_layouts(tmp_path, text):
    (tmp_path / "links.csv").write_text(text)
    assert read_links(tmp_path / "links.csv", None) == [Link("http://a.invalid/", "sci.med")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n", "needs a column of URLs"),
        ("url,label\nhttp://a.invalid,\n", "line 2"),
        ("url,label\nhttp://a.invalid,a/b\nhttp://b.invalid,a:b\n", "map to the same directory"),
    ],
)
def test_read_links_rejects_invalid_files(tmp_path, text, message):
    (tmp_path / "links.csv").write_text(text)
    with pytest.raises(featsift.InputError, match=message):
        read_links(tmp_path / "links.csv", None)


def test_directory_name_preserves_unicode_labels_in_nfc(tmp_path):
    text = "a.invalid,Cafe\u0301\nb.invalid,खेल\n"
    (tmp_path / "links.csv").write_text(text, encoding="utf-8")
    assert [link.directory_name for link in read_links(tmp_path / "links.csv", None)] == [
        "Café",
        "खेल",
    ]


def test_normalize_url_returns_the_canonical_form_or_none():
    assert normalize_url("../é b?q=1#x", "https://a.invalid:443/x/y/") == (
        "https://a.invalid/x/%C3%A9%20b?q=1"
    )
    assert get_url_host("https://www.a.invalid/") == get_url_host("http://a.invalid/")
    for link in ("mailto:a@b", "http://user@a.invalid/", "http://[", "http://a.invalid:x/", "/"):
        assert normalize_url(link) is None
