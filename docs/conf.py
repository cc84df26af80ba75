"""Sphinx settings. scripts/build_book.py gathers the sources."""

from docutils import nodes

project = "shapelab"
copyright = "2027, the shapelab contributors"
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx-mathjax-offline"]
html_theme = "furo"
html_title = "shapelab"
myst_enable_extensions = ["dollarmath"]
nb_execution_mode = "off"
nb_code_prompt_show = "Show the solution"
nb_code_prompt_hide = "Hide the solution"
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_google_docstring = False
napoleon_use_ivar = True  # so that an attribute is not indexed twice, as a member too
napoleon_use_rtype = False
default_role = "literal"

html_static_path = ["static"]
html_css_files = ["book.css"]

# The search must not give the solutions away: they are not indexed, and no excerpt of a page is shown.
html_show_search_summary = False
html_copy_source = False


def unlist_solutions(app, doctree, name):
    for cell in doctree.findall(nodes.container):
        if "tag_hide-cell" in cell["classes"]:
            cell["classes"].append("no-search")


def setup(app):
    app.connect("doctree-resolved", unlist_solutions)
