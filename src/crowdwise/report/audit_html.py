"""An audit as HTML: one file with no scripts, which asks for nothing from anywhere."""

from __future__ import annotations

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from crowdwise.analysis.audit import Findings
from crowdwise.core.version import __version__
from crowdwise.report.drawing import draw
from crowdwise.report.shortening import harmless


def audit_page(findings: Findings) -> str:
    """A whole document."""
    return _render("page.html", findings, in_notebook=False)


def audit_fragment(findings: Findings) -> str:
    """For a notebook: its styles apply only within it, and its sections start folded."""
    return _render("audit.html", findings, in_notebook=True)


def _render(template: str, findings: Findings, *, in_notebook: bool) -> str:
    environment = Environment(
        loader=PackageLoader("crowdwise.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["drawn"] = lambda chart: Markup(draw(chart))
    return environment.get_template(template).render(
        findings=findings, version=__version__, in_notebook=in_notebook
    )


def _shown(value: Any) -> Any:
    return value if isinstance(value, Markup) else harmless(value)
