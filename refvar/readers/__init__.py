"""Reads files into the database."""

# Each module has a READER. Of those that share a file ending, the last takes what no signature claims.
READERS = {
    "conllu": "refvar.readers.coreference.conllu",
    "conll2012": "refvar.readers.coreference.conll2012",
    "graid": "refvar.readers.coreference.graid",
    "xml": "refvar.readers.coreference.vareg",
    "table": "refvar.readers.tables.reader",
}
