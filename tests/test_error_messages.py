"""Library error messages name command-line flags only through `format_per_interface`."""

import ast
import re
from pathlib import Path

import pytest

import featsift
from featsift.cli.main import main

PACKAGE_DIRECTORY = Path(featsift.__file__).parent
# The crawler in io/web has no public Python interface.
EXEMPT_PREFIXES = ("cli/", "report/", "io/web/")
FLAGS = {
    flag
    for command in main.commands.values()
    for parameter in command.params
    for flag in (*parameter.opts, *parameter.secondary_opts)
    if flag.startswith("--")
}


def is_exempt(node):
    """Return whether `node` is a docstring, a comparison, or a note that a result stores."""
    match node:
        case ast.Expr(value=ast.Constant()) | ast.Compare():
            return True
        case ast.Assign(targets=[ast.Name(id="note")]):
            return True
        case ast.Call(func=function):
            return ast.unparse(function).endswith(("notes.append", ".with_notes"))
    return False


def find_literal_flags(node):
    """Yield (line number, flag) for each flag in a string literal below `node`.

    Exempt nodes and the `cli` argument of `format_per_interface` are skipped. All other literals
    count, because a message may be assembled far from the statement that raises it.
    """
    if is_exempt(node):
        return
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        for flag in re.findall(r"--[a-z][a-z-]*", node.value):
            if flag in FLAGS:
                yield node.lineno, flag
    children = ast.iter_child_nodes(node)
    if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("format_per_interface"):
        children = [keyword for keyword in node.keywords if keyword.arg != "cli"]
    for child in children:
        yield from find_literal_flags(child)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('raise InputError(f"{name} is invalid. Use --jobs 1.")', ["--jobs"]),
        ('hint = "Pass --no-header."', ["--no-header"]),
        ('format_per_interface(cli="--jobs", python="--seed")', ["--seed"]),
        ('"""Like `--jobs`."""', []),
        ('notes.append("See --task.")', []),
        ('is_forced = flag == "--keep"', []),
        ('command = ["spamassassin", "--local"]', []),
    ],
)
def test_scanner_reports_only_unformatted_featsift_flags(source, expected):
    assert [flag for _, flag in find_literal_flags(ast.parse(source))] == expected


def test_library_messages_contain_no_literal_flags():
    violations = [
        f"{relative_path}:{line_number}: {flag}"
        for path in sorted(PACKAGE_DIRECTORY.rglob("*.py"))
        if not (relative_path := path.relative_to(PACKAGE_DIRECTORY).as_posix()).startswith(
            EXEMPT_PREFIXES
        )
        for line_number, flag in find_literal_flags(ast.parse(path.read_text("utf-8")))
    ]
    assert not violations, "\n".join(violations)
