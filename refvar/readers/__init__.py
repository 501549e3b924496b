"""Reads files into the database."""

# Each module has a READER. The first signature that fits decides; failing that, the last reader with the ending.
READERS = {
    "stanza": "refvar.readers.stanza",
    "conllu": "refvar.readers.conllu",
    "conll2012": "refvar.readers.conll2012",
    "jsonlines": "refvar.readers.jsonlines",
    "litbank": "refvar.readers.litbank",
    "booknlp": "refvar.readers.booknlp",
    "webanno": "refvar.readers.webanno",
    "graid": "refvar.readers.graid",
    "grec": "refvar.readers.grec",
    "webnlg": "refvar.readers.webnlg",
    "xml": "refvar.readers.vareg",
    "table": "refvar.readers.tables.reader",
}
