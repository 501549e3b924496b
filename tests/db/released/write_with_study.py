"""Writes a file with invented corpora, feature sets, a study and results. Run it with the release to be kept:

python write_with_study.py format_N_study.duckdb
"""

import os
import sys
import tempfile
from pathlib import Path

import pandas as pd

import refvar

# id, word, tag, features, head, relation, entity
SENTENCES = [
    "1 Ines PROPN _ 2 nsubj (e1-person-1); 2 met VERB _ 0 root _; 3 Tomas PROPN _ 2 obj (e2-person-1)",
    "0.1 _ PRON PronType=Prs _ nsubj (e1-person-1); 1 Thanked VERB _ 0 root _; 2 him PRON PronType=Prs 1 obj (e2)",
    "1 She PRON PronType=Prs 2 nsubj (e1); 2 saw VERB _ 0 root _; 3 me PRON Person=1|PronType=Prs 2 obj (e2)",
    "1 Tomas PROPN _ 2 nsubj (e2); 2 thanked VERB _ 0 root _; 3 Duarte PROPN _ 2 obj (e1)",
]
SPOKEN = {
    "document": "d",
    "entity": "e",
    "sentence": [1, 2, 3, 4],
    "form": ["name", "empty", "pronoun", "demonstrative"],
    "speaker": ["A", "A", "B", "B"],
    "number": [9, 10, 11, 2],
}


def conllu():
    lines = ["# newdoc id = d1", "# global.Entity = eid-etype-head-other"]
    for sentence in SENTENCES:
        for token in sentence.split(";"):
            number, word, tag, features, head, relation, entity = token.split()
            basic, enhanced = ("_", f"1:{relation}") if "." in number else (relation, "_")
            misc = entity if entity == "_" else f"Entity={entity}"
            lines.append("\t".join((number, word, "_", tag, "_", features, head, basic, enhanced, misc)))
        lines.append("")
    return "\n".join(lines) + "\n"


def write(database):
    Path("story.conllu").write_text(conllu())
    database.load("story.conllu", "story")
    database.load("story.conllu", "story_with_zeros", keep=["zero"])
    database.load(pd.DataFrame(SPOKEN), "spoken")
    database.add_features("voices", "speaker, number > 9 AS many, genre", forms="two")
    database.add_features("five", forms="five")
    database.study.design("pilot", "story", referents={"human": 1}, lists=1, min_gaps=2)
    answers = ["Ines,She,her", "Ines Duarte,the pilot,Ines", "and,She,Duarte"]
    Path("answers.csv").write_text(
        "AssignmentId,WorkerId,AssignmentStatus,Answer.t1_1,Answer.t1_2,Answer.t1_3\n"
        + "".join(f"a{number},w{number},Approved,{row}\n" for number, row in enumerate(answers))
    )
    database.study.import_answers("pilot", "answers.csv")
    database.train("story", splits=2, training="counts", features="five")
    database.explain("pilot_human", "pronoun ~ 1", where="participant <> 'w0'", name="some")
    database.explain("pilot_human", "pronoun ~ 1", name="all")
    database.report("story", "pilot_human", splits=1)
    database.sql("UPDATE study_records SET folder = 'pilot'")


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch, refvar.connect(target) as opened:
        os.chdir(scratch)
        write(opened)
