"""Sphinx's settings for `make site`.

The source folder is the repository itself, so a link that works on GitHub works in the site.
"""

import shutil
from pathlib import Path
from typing import Any

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.util.logging import getLogger

from clutrr_lib.course.sources import as_bytes, read
from clutrr_lib.course.student import student_copy

project = html_title = "CLUTRR course"
author = "the CLUTRR course contributors"
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx.ext.viewcode"]

root_doc = "README"
CONTENTS = {
    "Lessons": ["notebooks/*.ipynb"],
    "Manual": ["docs/installing.md", "docs/teaching.md", "docs/*.md"],
    "Reference": ["docs/site/*.rst", "figures/*.md", "CHANGELOG.md", "CONTRIBUTING.md"],
}
include_patterns = ["README.md", *(pattern for patterns in CONTENTS.values() for pattern in patterns)]
exclude_patterns = [".*", "build"]

nb_execution_mode = "off"  # show the stored outputs
nb_render_markdown_format = "myst"  # a cell's Markdown output may hold tables and links
nb_merge_streams = True
myst_enable_extensions = ["dollarmath"]
myst_dmath_double_inline = True
myst_heading_anchors = 4

default_role = "literal"  # docstrings put code in single backticks
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
python_maximum_signature_line_length = 90
napoleon_use_ivar = True

html_theme = "sphinx_book_theme"
html_theme_options = {"use_download_button": False, "home_page_in_toc": True, "navbar_persistent": []}
html_context = {"default_mode": "auto"}  # light or dark, as the reader's system is
html_static_path = ["static"]
html_css_files = ["site.css"]
html_math_renderer = "mathml"
html_show_copyright = False
html_copy_source = False  # the lessons' sources hold the solutions


def contents(root: Path) -> str:
    """The sidebar's list of pages."""
    text = ""
    for caption, patterns in CONTENTS.items():
        paths = dict.fromkeys(path for pattern in patterns for path in sorted(root.glob(pattern)))
        pages = "\n".join(path.relative_to(root).as_posix() for path in paths)
        text += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{pages}\n```\n"
    return text


def lesson_page(path: Path) -> str:
    """The student's copy, with each picture's alt text moved to where myst-nb looks for it."""
    notebook = student_copy(read(path))
    for cell in notebook.cells:
        described = [output.get("metadata", {}).get("image/png", {}) for output in cell.get("outputs", [])]
        if alt := " ".join(picture["alt"] for picture in described if "alt" in picture):
            cell.metadata["mystnb"] = {"image": {"alt": alt}}
    return as_bytes(notebook).decode()


def edit_source(app: Any, name: str, source: list[str]) -> None:
    path = Path(app.env.doc2path(name))
    if path.suffix == ".ipynb":
        source[0] = lesson_page(path)
    elif name == root_doc:
        source[0] += contents(Path(app.srcdir))


def write_formula(writer: Any, node: nodes.Element) -> None:
    """Write LaTeX as MathML, which browsers draw with no script and no download."""
    block = isinstance(node, nodes.math_block)
    latex = node.astext().replace("{aligned}", "{split}")  # the converter has only the second
    mathml = convert(latex, display="block" if block else "inline")
    if "\\" in mathml or "<mi>&</mi>" in mathml:  # it passes on whatever it does not know
        getLogger(__name__).warning(f"Unknown LaTeX command in {node.astext()}", location=node)
    writer.body.append(f'<div class="formula">{mathml}</div>' if block else mathml)
    raise nodes.SkipNode


def add_index(app: Any, error: Exception | None) -> None:
    """Web servers look for index.html."""
    if error is None:
        shutil.copy(app.outdir / f"{root_doc}.html", app.outdir / "index.html")


def setup(app: Any) -> None:
    app.add_html_math_renderer("mathml", (write_formula, None), (write_formula, None))
    app.connect("source-read", edit_source)
    app.connect("build-finished", add_index)
