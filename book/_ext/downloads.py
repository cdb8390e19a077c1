"""Serve each notebook's download as it was executed, in a form that reads well alone."""

import re
from pathlib import Path

import nbformat

LINK_INTO_BOOK = re.compile(r"\[([^\]]+)\]\((?!https?:|#)[^)\s]+\)")


def standalone(notebook):
    """Captions become cells, links to other pages become words, and hidden code is folded."""
    cells = []
    for cell in notebook.cells:
        cells.append(cell)
        if cell.cell_type == "markdown":
            cell.source = LINK_INTO_BOOK.sub(r"\1", cell.source)
            continue
        cell.metadata.pop("execution", None)
        cell.outputs = [x for x in cell.outputs if x.get("name") != "stderr"]
        for output in cell.outputs:
            data = output.get("data", {})
            if "text/markdown" in data:
                data["text/markdown"] = LINK_INTO_BOOK.sub(r"\1", data["text/markdown"])
        if {"hide-input", "remove-input"} & set(cell.metadata.get("tags", ())):
            cell.metadata["jupyter"] = {"source_hidden": True}
        if caption := cell.metadata.get("mystnb", {}).get("figure", {}).get("caption"):
            cells.append(nbformat.v4.new_markdown_cell(f"*{caption}*"))
    notebook.cells = cells
    notebook.nbformat_minor = 5  # the first whose cells have ids, as the new ones do
    _, normalized = nbformat.validator.normalize(notebook)
    return normalized


def replace_sources(app, error):
    if error or app.builder.format != "html":
        return
    sources = Path(app.outdir, "_sources")
    for path in sources.rglob("*.ipynb"):
        executed = Path(app.env.mystnb_config.output_folder, path.relative_to(sources))
        nbformat.write(standalone(nbformat.read(executed, as_version=4)), path)


def setup(app):
    app.connect("build-finished", replace_sources)
    return {"parallel_read_safe": True}
