"""A report as a page that needs nothing else, or as text."""

import base64
import hashlib
from functools import cache
from html import escape

from service import assets
from service.documents import to_json
from service.reports.parts import Report, Table

FAILED = "This fit failed its checks, so do not rely on it."


def _table(table: Table) -> str:
    header, *rows = (
        ["".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) for tag in ("th", "td")]
        for row in table.rows
    )
    more = f'<p class="caption">And {table.left_out:,} more.</p>' * bool(table.left_out)
    lines = "".join(f"<tr>{row[1]}</tr>" for row in rows)
    return (
        f'<section class="card"><h2>{escape(table.title)}</h2><div class="scroll" tabindex="0">'
        f"<table><thead><tr>{header[0]}</tr></thead><tbody>{lines}</tbody></table></div>{more}</section>"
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


@cache
def _frame() -> tuple[str, str]:
    scripts = [assets.read(name).decode() for name in ("plotly.js", "charts.js", "report.js")]
    hashes = (base64.b64encode(hashlib.sha256(each.encode()).digest()).decode() for each in scripts)
    policy = (
        "default-src 'none'; style-src 'unsafe-inline'; img-src data: blob:; script-src "
        + " ".join(f"'sha256-{each}'" for each in hashes)
    )
    head = (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
        f"<style>{assets.read('style.css').decode()}</style>"
    )
    return head, "".join(f"<script>{each}</script>" for each in scripts) + "</html>"


def page(report_body: str) -> str:
    """A body with its styles and scripts."""
    head, tail = _frame()
    return head + report_body + tail


def aligned(rows: list[list[str]]) -> str:
    """Rows of cells in columns. A user's control characters are shown, never sent to a terminal."""
    cells = [[cell if cell.isprintable() else repr(cell)[1:-1] for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def text(report: Report) -> str:
    """For a terminal."""
    remarks = [FAILED] * bool(report.warnings) + report.warnings + report.notes
    blocks = [aligned([[line] for line in (report.title, report.summary, *remarks)])]
    for table in report.tables:
        more = f"\nand {table.left_out:,} more" * bool(table.left_out)
        blocks.append(f"{table.title}\n{aligned(table.rows)}{more}")
    return "\n\n".join(blocks)
