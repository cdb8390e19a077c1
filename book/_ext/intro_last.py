"""Execute the introduction after every chapter, since its table is made from their results."""


def read_root_last(app, env, docnames):
    if docnames:
        docnames[:] = [*sorted(set(docnames) - {app.config.root_doc}), app.config.root_doc]


def setup(app):
    app.connect("env-before-read-docs", read_root_last)
    return {"parallel_read_safe": False}
