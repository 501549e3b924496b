"""A study written straight into its tables, so that tests of collecting do not depend on how texts are chosen."""

import re

from refvar.study.folder import write_folder
from refvar.study.model import stored_study

TEXT = "___ flew north. Then ___ landed, and the crew thanked ___.\nLater ___ slept, and ___ woke at six."


def add_study(database, folder, lists=1, text=TEXT):
    """The study `s`. List N has one text about Ines, with the gaps tN_1, tN_2 and so on."""
    store = database._session.keep_open(create=True)
    with store.transaction():
        store.execute(
            "INSERT INTO study_records VALUES ('s', NULL, ?, '{}', 'Fill the gaps.', '', 'Do you agree?', 'key')",
            [str(folder)],
        )
        for n in range(1, lists + 1):
            store.execute(
                "INSERT INTO study_texts VALUES ('s', ?, ?, ?, ?, 'Ines', 'she/her', '', ?)",
                [f"d{n}", f"list{n}", n, str(n), text],
            )
            for place, gap in enumerate(re.finditer("___", text), 1):
                store.execute(
                    """INSERT INTO study_slots (
                        source, slot, gap_name, gap_number, document, start_char, end_char,
                        grammatical_role, previous_form, animacy, sentence_recency, paragraph_recency
                    ) VALUES ('s', $1, $1, $2, $3, $4, $5, 'subject', 'unknown', 'human', 'unknown', 'unknown')""",
                    [f"t{n}_{place}", place, f"d{n}", *gap.span()],
                )
    write_folder(stored_study(store, "s"))
    return database
