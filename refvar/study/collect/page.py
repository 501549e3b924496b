"""Writes the pages that participants fill in: one self-contained file a list, and one that assigns the lists."""

import logging
from pathlib import Path

from refvar.db.study_folders import KEY_FILE, PREVIEW, TOPICS
from refvar.errors import RefvarError
from refvar.files.folders import write_set
from refvar.study.collect.entries import CHOICES, DETAILS, NO_ID
from refvar.study.collect.route import Route
from refvar.study.folder import ENTRY_PAGE, check_is_fit_for_people, rendered
from refvar.study.model import Study, plain_name

log = logging.getLogger("refvar")


def _page_names(study: Study) -> dict[str, str]:
    names = {name: f"{plain_name(name)}.html" for name in study.lists}
    if len({ENTRY_PAGE, *map(str.lower, names.values())}) <= len(names):
        raise RefvarError(
            f"The lists {', '.join(names)} cannot each have a page of their own beside {ENTRY_PAGE}. Rename them."
        )
    return names


def _describe(route: Route, entry: Path, lists: int) -> None:
    if route.counter:
        log.info(
            "%s assigns lists in turn. Set the counter at %s to %d conditions.", entry, route.counter, lists
        )
    else:
        log.info("%s assigns lists by chance, since there is no counter.", entry)
    if route.post_to:
        log.info("Answers are sent to %s. Take the study once yourself before you recruit.", route.post_to)
    else:
        log.info("Answers are not sent: each participant saves a file. To have them sent, use --datapipe.")


def write_pages(study: Study, folder: Path, route: Route) -> list[Path]:
    """Returns the lists' pages."""
    if private := [
        str(path.relative_to(folder))
        for name in (PREVIEW, TOPICS, f"*/{PREVIEW}", f"**/{KEY_FILE}", "*.duckdb")
        for path in folder.glob(name)
    ]:
        raise RefvarError(
            f"{folder} holds {' and '.join(private)}, which participants must not see. Choose another folder for the "
            "pages, or leave out --out."
        )
    check_is_fit_for_people(study)
    names = _page_names(study)
    settings = {
        "design": study.design_id,
        # A redraw changes the design, and the answers that a browser holds stay good.
        "firstDesign": [*study.earlier_designs, study.design_id][0],
        "study": study.name,
        "words": study.words,
        "details": DETAILS,
        "noId": NO_ID,
        "pages": list(names.items()),
        "experiment": route.experiment,
        "postTo": route.post_to,
        "counter": route.counter,
    }
    pages = {ENTRY_PAGE: rendered("page.entry.html", settings=settings, words=study.words)}
    for name, texts in study.lists.items():
        pages[names[name]] = rendered(
            "page.html",
            study=study,
            list=name,
            texts=texts,
            settings=settings,
            route=route,
            words=study.words,
            choices=CHOICES,
        )
    write_set(folder, f"pages of {study.name}", {name: page.encode() for name, page in pages.items()})
    _describe(route, folder / ENTRY_PAGE, len(names))
    return [folder / name for name in names.values()]
