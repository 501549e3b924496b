"""A study written straight into its tables, so that tests of collecting do not depend on how texts are chosen."""

import re

from refvar.db.study_folders import save_key
from refvar.study.folder import write_folder
from refvar.study.model import stored_study

TEXT = "___ flew north. Then ___ landed, and the crew thanked ___.\nLater ___ slept, and ___ woke at six."


def add_study(database, folder, lists=1, text=TEXT):
    """The study `s`. List N has one text about Ines, with the gaps tN_1, tN_2 and so on."""
    store = database._session.keep_open(create=True)
    with store.transaction():
        store.execute(
            "INSERT INTO study_records (study, folder, settings, instructions, llm_instructions, consent, folder_mark)"
            " VALUES ('s', ?, '{}', 'Fill the gaps.', '', 'Do you agree?', 'mark')",
            [str(folder)],
        )
        save_key(store, "s", "key")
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


def translate(folder):
    """Every word that a participant of `s` reads becomes Arabic letters."""
    path, lines = folder / "page_words.txt", ["language = ar", "direction = RTL"]
    for number, (name, text) in enumerate(re.findall(r"(?m)^(\w+) = (.*)", path.read_text("utf-8"))[2:]):
        lines.append(f"{name} = كلمة{number} {' '.join(re.findall('{.*?}', text))}")
    path.write_text("\r\n".join(lines), "utf-8-sig")
    for name in ("consent.txt", "instructions.txt"):
        (folder / name).write_text("نص", "utf-8")
    (folder / "topics.csv").write_text("document,subject,pronouns,helper\nd1,إيناس,هي,طيارة\n", "utf-8")
