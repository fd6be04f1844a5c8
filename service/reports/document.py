"""A report as a page that needs nothing else, or as text."""

import base64
import hashlib
from functools import cache
from html import escape

from service import assets
from service.documents import to_json
from service.reports.parts import Report, Table
from service.text import printable

FAILED = "This fit failed its checks, so do not rely on it."


def _table(table: Table) -> str:
    def line(tag: str, row: list[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) + "</tr>"

    header, *rows = table.rows
    more = f'<p class="caption">And {table.left_out:,} more.</p>' * bool(table.left_out)
    return (
        f'<section class="card"><h2>{escape(table.title)}</h2><div class="scroll" tabindex="0">'
        f"<table><thead>{line('th', header)}</thead>"
        f"<tbody>{''.join(line('td', row) for row in rows)}</tbody></table></div>{more}</section>"
    )


def _listed(kind: str, lead: str, items: list[str]) -> str:
    lines = "".join(f"<li>{escape(item)}</li>" for item in items)
    return f'<div class="notice {kind}">{lead}<ul>{lines}</ul></div>' if items else ""


def body(report: Report) -> str:
    """All that is the report's own. The first figure goes above the tables, and the rest below."""
    figures = to_json(report.figures).decode().replace("<", "\\u003c")
    return (
        f'<title>{escape(report.title)}</title><main class="report"><h1>{escape(report.title)}</h1>'
        f'<p class="lead">{escape(report.summary)}</p>'
        + _listed("bad", f"<strong>{FAILED}</strong>", report.warnings)
        + _listed("", "", report.notes)
        + f'<div id="first"></div>{"".join(map(_table, report.tables))}<div id="rest"></div></main>'
        + f'<script type="application/json" id="figures">{figures}</script>'
    )


def _scripts() -> list[str]:
    return [assets.read(name).decode() for name in ("plotly.js", "charts.js", "report.js")]


@cache
def script_hashes() -> str:
    """A report's scripts, as a content security policy names them."""
    digests = (hashlib.sha256(script.encode()).digest() for script in _scripts())
    return " ".join(f"'sha256-{base64.b64encode(digest).decode()}'" for digest in digests)


@cache
def _frame() -> tuple[str, str]:
    policy = "default-src 'none'; style-src 'unsafe-inline'; img-src data: blob:; script-src "
    policy += script_hashes()
    head = (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
        f"<style>{assets.read('style.css').decode()}</style>"
    )
    return head, "".join(f"<script>{each}</script>" for each in _scripts()) + "</html>"


def page(report_body: str) -> str:
    """A body with its styles and scripts."""
    head, tail = _frame()
    return head + report_body + tail


def _aligned(rows: list[list[str]]) -> str:
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def text(report: Report) -> str:
    """For a terminal."""
    remarks = [FAILED] * bool(report.warnings) + report.warnings + report.notes
    blocks = [
        "\n".join(printable(line) for line in (report.title, report.summary, *remarks) if line)
    ]
    for table in report.tables:
        title = f"{table.title}\n" * (table.title != "Changes")  # the headline has said so
        more = f"\nand {table.left_out:,} more" * bool(table.left_out)
        blocks.append(title + _aligned(table.rows) + more)
    return "\n\n".join(blocks)
