"""Fills in the templates of a study's pages and preview."""

import jinja2

from refvar.study.folder import TEMPLATES

_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.FileSystemLoader(TEMPLATES), autoescape=True, undefined=jinja2.StrictUndefined
)


def rendered(template: str, **values: object) -> str:
    return _ENVIRONMENT.get_template(template).render(values)
