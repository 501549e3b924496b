from pathlib import Path

from refvar.store.loading import Source, loading

ROOT = Path(__file__).resolve().parent.parent
FORMS = ("description", "name", "pronoun")


def rows(database, sql, parameters=None):
    return database._store().rows(sql, parameters)


def column(database, sql, parameters=None):
    return database._store().column(sql, parameters)


def value(database, sql, parameters=None):
    return database._store().value(sql, parameters)


def add_corpus(database, name, mentions, **options):
    with loading(database._store(create=True), Source(name), **options) as load:
        load.add("mention_records", mentions)
