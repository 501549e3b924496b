"""The files of a study that the researcher edits."""

import logging
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import jinja2

from refvar.db.connection import Store
from refvar.db.study_folders import TOPICS, project_folder, save_key, stored_key
from refvar.errors import InputError, RefvarError
from refvar.files.delimited import require_columns
from refvar.files.formats import Table, without_formula_guard
from refvar.files.outputs import write_files
from refvar.files.tables import open_table
from refvar.files.text import ALWAYS_UTF8, lines_of
from refvar.labels.other_languages import are_english
from refvar.study.model import Study, save_setting, settings_of, stored_path, stored_study, studies_in
from refvar.study.page_words import PAGE_WORDS, filled

log = logging.getLogger("refvar")

TEMPLATES = Path(__file__).parent / "templates"
ENTRY_PAGE = "index.html"
TOPIC_COLUMNS = ("document", "subject", "pronouns", "helper")
INFORMATIVE_COLUMNS = ("tag", "list", "gaps", "opening")
WORDING = {
    "instructions": "instructions.txt",
    "llm_instructions": "prompt.txt",
    "consent": "consent.txt",
    "page_words": PAGE_WORDS,
}
# In prompt.txt, this stands for the instructions that people get.
INSTRUCTIONS_MARK = "{instructions}"
# The cells that a researcher added to topics.csv, by heading and then by document.
OwnColumns = dict[str, dict[str, str]]

_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.FileSystemLoader(TEMPLATES), autoescape=True, undefined=jinja2.StrictUndefined
)


def stock_wording(file: str) -> str:
    return (TEMPLATES / file).read_text(encoding="utf-8").strip()


def write_folder(study: Study, own: OwnColumns | None = None) -> None:
    own = own or {}
    rows = [
        (
            text.document,
            text.subject,
            text.pronouns,
            text.helper,
            text.gaps[0].name.rpartition("_")[0],
            list_name,
            len(text.gaps),
            text.text[:200],
            *(cells.get(text.document, "") for cells in own.values()),
        )
        for list_name, texts in study.lists.items()
        for text in texts
    ]
    # The byte-order mark is what makes Excel read the file as UTF-8.
    topics = Table([*TOPIC_COLUMNS, *INFORMATIVE_COLUMNS, *own], rows).csv().encode("utf-8-sig")
    wordings = {name: f"{getattr(study, column)}\n".encode() for column, name in WORDING.items()}
    write_files(Path(study.folder), {TOPICS: topics, **wordings})


def _read_topics(store: Store, study: Study, path: Path, encoding: str | None) -> None:
    table = open_table(path, TOPIC_COLUMNS, encoding=encoding)
    require_columns(path, table.columns, TOPIC_COLUMNS)
    waiting, problems = {text.document for text in study.texts}, []
    rows, lists = (
        table.frame(),
        {text.document: name for name, texts in study.lists.items() for text in texts},
    )
    for number, *cells in rows[list(TOPIC_COLUMNS)].itertuples():
        document, subject, pronouns, helper = (
            " ".join(without_formula_guard(cell).split()) for cell in cells
        )
        if document not in waiting:
            problems.append(
                f"{table.locate(number)}: {document!r} is listed twice, or is no text of {study.name}."
            )
        elif "list" in rows and rows["list"][number] != lists[document]:
            problems.append(f"{table.locate(number)}: a text cannot be moved; its list is {lists[document]}.")
        elif not subject:
            problems.append(f"{table.locate(number)}: the subject is empty.")
        waiting.discard(document)
        store.execute(
            "UPDATE study_texts SET subject = ?, pronouns = ?, helper = ? WHERE study = ? AND document = ?",
            [subject, pronouns, helper, study.name, document],
        )
    if problems or waiting:
        raise InputError(
            problems + [f"{path}: no row for the text {document}." for document in sorted(waiting)]
        )


def _check_is_not_the_originals(store: Store, name: str) -> None:
    """A project that was copied while folders had whole paths still points to the one that it was copied from."""
    stored = Path(store.value("SELECT folder FROM study_records WHERE study = ?", [name]))
    project = project_folder(store)
    if project and stored.is_absolute():
        twins = (project.joinpath(*stored.parts[-depth:]) for depth in range(1, len(stored.parts)))
        twin = next((twin for twin in twins if (twin / TOPICS).is_file()), None)
        if twin and twin.resolve() != stored.resolve():
            raise RefvarError(
                f"The folder of {name} is {stored}, but this project has {twin}, as if it had been copied. "
                f"Say which to use: refvar study folder {name} FOLDER."
            )


def encoding_of_topics(store: Store, study: Study, given: str | None) -> str | None:
    """An encoding that was given once holds for every command, until the file is saved as UTF-8."""
    path, remembered = Path(study.folder, TOPICS), settings_of(store, study.name).get("topics_encoding")
    if remembered and given in (None, ALWAYS_UTF8) and path.is_file():
        try:
            path.read_bytes().decode()
        except UnicodeDecodeError:
            return remembered
    return given


def read_study(store: Store, name: str, topics_encoding: str | None = ALWAYS_UTF8) -> Study:
    """The study, after taking in the edits in its folder."""
    study = stored_study(store, name)
    _check_is_not_the_originals(store, name)
    folder = Path(study.folder)
    if (folder / TOPICS).is_file() and not (folder / PAGE_WORDS).exists():
        with suppress(RefvarError, OSError):
            write_files(folder, {PAGE_WORDS: f"{study.page_words}\n".encode()})
    if missing := [file for file in (TOPICS, *WORDING.values()) if not (folder / file).is_file()]:
        log.warning(
            "%s has no %s, so the wording that was last read is used. If it has moved, see `refvar study folder`.",
            folder,
            ", ".join(missing),
        )
    with store.transaction():
        if TOPICS not in missing:
            encoding = encoding_of_topics(store, study, topics_encoding)
            _read_topics(store, study, folder / TOPICS, encoding)
            if encoding not in (None, ALWAYS_UTF8):
                save_setting(store, name, "topics_encoding", encoding)
        for column, file in WORDING.items():
            if file not in missing:
                wording = "".join(lines_of(folder / file)).strip()
                store.execute(f"UPDATE study_records SET {column} = ? WHERE study = ?", [wording, name])
    study = stored_study(store, name)
    return replace(
        study, llm_instructions=study.llm_instructions.replace(INSTRUCTIONS_MARK, study.instructions)
    )


def check_is_fit_for_people(study: Study) -> None:
    folder = Path(study.folder)
    if not any(map(str.isalnum, study.consent)):
        raise RefvarError(
            f"{folder / WORDING['consent']} is empty, so participants would agree to nothing. Write its text."
        )
    still_english = [
        WORDING[column]
        for column in ("consent", "instructions")
        if getattr(study, column) == stock_wording(WORDING[column])
    ]
    language = study.words["language"]
    if language.lower().partition("-")[0] != "en":
        if still_english:
            raise RefvarError(
                f"The study's language is {language}, but participants would meet English. "
                f"Translate {', '.join(still_english)} in {folder}."
            )
    elif not are_english((text.text for text in study.texts), (text.pronouns for text in study.texts)):
        log.warning(
            "The texts seem not to be English, and the page's own words are. Translate %s in %s.",
            *(", ".join([PAGE_WORDS, *still_english]), folder),
        )


def check_is_not_a_site(folder: Path) -> None:
    if (folder / ENTRY_PAGE).exists() and not (folder / TOPICS).exists():
        raise RefvarError(
            f"{folder} has {ENTRY_PAGE}, so it may be public. Choose a private folder for the study's own files."
        )


def point_to(store: Store, name: str, folder: Path, topics_encoding: str | None) -> None:
    """Files that are there must be this study's, and are never replaced."""
    stored_study(store, name)
    check_is_not_a_site(folder)
    key = stored_key(store, name)
    if others := [study for study in studies_in(store, folder) if study != name]:
        raise RefvarError(f"{folder} is the folder of the study {others[0]}. Choose another.")
    with store.transaction():
        store.execute(
            "UPDATE study_records SET folder = ? WHERE study = ?", [stored_path(store, folder), name]
        )
        if any((folder / file).exists() for file in (TOPICS, *WORDING.values())):
            read_study(store, name, topics_encoding)
        else:
            write_folder(stored_study(store, name))
            log.info("Wrote the wording that was last read to %s.", folder)
        if key:
            save_key(store, name, key)


def rendered(template: str, **values: object) -> str:
    return _ENVIRONMENT.get_template(template).render(values, filled=filled)
