"""Data Docs that open without a network or scripts, and show users' text as text."""

import html
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import quote

import lxml.html
from lxml.html import HtmlElement
from lxml.html import builder as tags

from passagework.workspace.files import compiled_templates, remove_tree, write_text

# The stock pages load scripts, styles and a time-stamped logo from other sites, and have
# controls that work only with those scripts, most of them in the sidebar.
_REMOVED = (
    "//script | //link | //style | //meta[@name = 'viewport'] | //img | //footer | //button"
    " | //form | //input | //*[contains(@class, 'modal')] | //a[starts-with(@href, 'http')]"
    " | //div[contains(@class, 'col-lg-2')] | //div[p/a[@data-toggle = 'collapse']]"
    " | //*[contains(@class, 'navbar-brand')]"
)
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"


class PageView:
    """Great Expectations' own, with its templates compiled once."""

    stock = "DefaultJinjaPageView"

    def render(self, document: Any, **options: Any) -> str:
        from great_expectations.render import view

        stock = getattr(view, self.stock)()
        stock.env.bytecode_cache = compiled_templates()
        return str(stock.render(document, **options))


class IndexView(PageView):
    stock = "DefaultJinjaIndexPageView"


class EscapingView(PageView):
    """Great Expectations' view of a validation writes the values that failed as raw HTML."""

    def render(self, document: Any, **options: Any) -> str:
        document.sections = _escape_cells(document.to_json_dict()["sections"])
        return super().render(document, **options)


def _escape_cells(content: Any, in_table: bool = False) -> Any:
    """A bare string in a table is escaped. Other blocks escape their own parameters."""
    if isinstance(content, dict):
        return {key: _escape_cells(value, key == "table") for key, value in content.items()}
    if isinstance(content, list):
        return [_escape_cells(value, in_table) for value in content]
    return html.escape(content) if in_table and isinstance(content, str) else content


def site_config(folder: Path) -> dict[str, Any]:
    def viewed(view: type) -> dict[str, Any]:
        return {"view": {"module_name": __name__, "class_name": view.__name__}}

    return {
        "class_name": "SiteBuilder",
        "show_how_to_buttons": False,
        "store_backend": {
            "class_name": "TupleFilesystemStoreBackend",
            "base_directory": str(folder),
        },
        "site_section_builders": {
            "validations": viewed(EscapingView),
            "expectations": viewed(PageView),
        },
        "site_index_builder": {"class_name": "DefaultSiteIndexBuilder"} | viewed(IndexView),
    }


def make_offline(folder: Path) -> None:
    remove_tree(folder / "static")
    style = (files("passagework") / "include" / "data_docs.css").read_text("utf-8")
    pages = {
        path.relative_to(folder): lxml.html.document_fromstring(path.read_text("utf-8"))
        for path in sorted(folder.rglob("*.html"))
    }
    for page in pages.values():
        for element in page.xpath(_REMOVED):
            element.drop_tree()
        for icon in page.xpath("//td//i[contains(@class, 'fa-')]"):
            icon.text = "Passed" if "text-success" in icon.classes else "Failed"
        page.head.append(tags.META({"http-equiv": "Content-Security-Policy", "content": _POLICY}))
        page.head.append(tags.META(name="viewport", content="width=device-width, initial-scale=1"))
        page.head.append(tags.STYLE(style))
    # The stock index is an empty table that a script fills.
    pages[Path("index.html")].body[:] = _index(pages)
    for path, page in pages.items():
        (folder / path).write_bytes(lxml.html.tostring(page, doctype="<!DOCTYPE html>"))


def add_verdict(folder: Path, verdict: str, *, passed: bool) -> None:
    """Every check can pass, and the gate still refuse the snapshot."""
    if (path := folder / "index.html").exists():
        page = lxml.html.document_fromstring(path.read_bytes())
        for earlier in page.xpath("//*[@id = 'gate']"):  # Left by a task that was then retried.
            earlier.drop_tree()
        word, tone = ("Passed the gate.", "success") if passed else ("The gate objected.", "danger")
        said = tags.B(word, tags.CLASS(f"text-{tone}")), f" Its verdict: {verdict}"
        page.body.insert(1, tags.P(*said, id="gate"))
        write_text(path, lxml.html.tostring(page, doctype="<!DOCTYPE html>").decode())


def _index(pages: dict[Path, HtmlElement]) -> list[HtmlElement]:
    rows, runs = [], set()
    for path, page in pages.items():
        if path.parts[0] == "validations":
            _, suite, run, *_ = path.parts
            runs.add(run)
            results = page.xpath("//td//i/text()")
            passed = results.count("Passed")
            word, tone = ("Passed", "success") if passed == len(results) else ("Failed", "danger")
            cells = (
                tags.I(word, tags.CLASS(f"text-{tone}")),
                tags.A(suite, href=quote(path.as_posix())),
                f"{passed} of {len(results)}",
                tags.A("Expectations", href=quote(f"expectations/{suite}.html")),
            )
            rows.append(tags.TR(*map(tags.TD, cells)))
    head = tags.TR(*map(tags.TH, ("Status", "Validation", "Checks passed", "Suite")))
    return [
        tags.H1("Data Docs"),
        tags.P(f"Great Expectations’ checks of snapshot {', '.join(sorted(runs))}."),
        tags.DIV(tags.TABLE(tags.THEAD(head), tags.TBODY(*rows)), tags.CLASS("ge-section")),
    ]
