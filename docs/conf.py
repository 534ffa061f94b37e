"""Sphinx configuration. The source directory is the repository's root, so that the pages can link to the README."""

from sphinx.application import Sphinx

import lacunet

project = "Lacunet"
release = lacunet.__version__

root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "docs/*"]
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_click"]

myst_heading_anchors = 3
default_role = "code"  # docstrings and help texts put names in single backticks
autodoc_member_order = "bysource"
autodoc_typehints = "none"  # the Parameters sections have the types
napoleon_use_ivar = True
strip_signature_backslash = True  # or `scores_` loses its underscore
smartquotes = False  # or `--set` in a help text becomes a dash
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"Lacunet {release}"
html_show_copyright = False


def setup(app: Sphinx) -> None:
    app.connect("sphinx-click-process-options", restore_metavar_bracket)


def restore_metavar_bracket(app: Sphinx, context: object, lines: list[str]) -> None:
    """sphinx-click strips the opening bracket of the metavar `[TYPE=]TABLE`."""
    lines[:] = [line.replace("<TYPE=]", "<[TYPE=]") for line in lines]
