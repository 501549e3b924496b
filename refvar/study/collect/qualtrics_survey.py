"""Writes a study in the two formats that Qualtrics imports: QSF, and the plainer Advanced Format TXT."""

import html
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, Literal

from refvar.files.folders import write_set
from refvar.study.collect.entries import CHOICES
from refvar.study.collect.route import Completion
from refvar.study.folder import check_is_fit_for_people
from refvar.study.model import Gap, Study, Text, plain_name
from refvar.study.page_words import filled

CONTEXT_WORDS = 8

Json = dict[str, Any]

SURVEY_FILES = ("qualtrics.qsf", "qualtrics.txt")
# Qualtrics gives an imported survey ids of its own.
SURVEY_ID, RESPONSE_SET, OWNER = (f"{kind}_{'refvar':0>15}" for kind in ("SV", "RS", "UR"))
# Where Qualtrics's code is not the language's own in capitals.
LANGUAGE_CODES = {
    **{"NB": "NO", "NN": "NO", "ZH": "ZH-S", "ZH-TW": "ZH-T", "ZH-HANT": "ZH-T"},
    **{code: code for code in ("EN-GB", "ES-ES", "FR-CA", "PT-BR")},
}
NO_DATE = "0000-00-00 00:00:00"
QSF_TYPES = {
    "text": {"QuestionType": "DB", "Selector": "TB"},
    "entry": {"QuestionType": "TE", "Selector": "SL"},
    "choice": {"QuestionType": "MC", "Selector": "SAVR", "SubSelector": "TX"},
}
NO_SCORING: Json = {
    "ScoringCategories": [],
    "ScoringCategoryGroups": [],
    **dict.fromkeys(("ScoringSummaryAfterQuestions", "ScoringSummaryAfterSurvey"), 0),
    **dict.fromkeys(("ScoringSummaryCategory", "DefaultScoringCategory", "AutoScoringCategory")),
}
TXT_TYPES = {"text": "DB", "entry": "TE:SingleLine", "choice": "MC:SingleAnswer:Vertical"}


@dataclass(frozen=True)
class Question:
    """`tag` heads its column in an export. `wording` is HTML on one line."""

    kind: Literal["text", "entry", "choice"]
    tag: str
    wording: str
    is_required: bool = False
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Block:
    name: str
    pages: list[list[Question]]


def _escaped(text: str) -> str:
    """Qualtrics would also act on ${piped text} and [[tags]]. In ASCII, no encoding can garble the rest."""
    escaped = re.sub(r"[^ -~\n]|[$\[\]{}]", lambda found: f"&#{ord(found[0])};", html.escape(text))
    return escaped.replace("\n", "<br>")


def _blank(number: int) -> str:
    return f"<b>({number})&nbsp;______</b>"


def _in_context(pieces: list[str | Gap], place: int, number: int) -> str:
    """A gap between its neighbouring words, since its box cannot stand in the text."""
    before, after = (
        "".join(piece if isinstance(piece, str) else "___" for piece in side)
        for side in (pieces[:place], pieces[place + 1 :])
    )
    left, right = before.split(" "), after.split(" ")
    return "".join(
        [
            "&hellip; " * (len(left) > CONTEXT_WORDS),
            _escaped(" ".join(left[-CONTEXT_WORDS:]).replace("\n", " ")),
            _blank(number),
            _escaped(" ".join(right[:CONTEXT_WORDS]).replace("\n", " ")),
            " &hellip;" * (len(right) > CONTEXT_WORDS),
        ]
    )


def _shown(wording: str, words: Mapping[str, str]) -> str:
    return f'<div lang="{words["language"]}" dir="{words["direction"]}">{wording}</div>'


def _survey_language(tag: str) -> str:
    parts = tag.upper().split("-")
    return next(
        (code for length in (2, 1) if (code := LANGUAGE_CODES.get("-".join(parts[:length])))), parts[0]
    )


def _text_page(text: Text, heading: str, tag: str, words: Mapping[str, str]) -> list[Question]:
    pieces = list(text.pieces())
    numbers = {gap: number for number, gap in enumerate(text.gaps, 1)}
    body = "".join(_escaped(piece) if isinstance(piece, str) else _blank(numbers[piece]) for piece in pieces)
    about = f"{_escaped(words['subject'])}: <b>{_escaped(text.subject_line)}</b>"
    about += f"<br>{_escaped(text.helper)}" if text.helper else ""
    return [
        Question("text", tag, _shown(f"<h2>{_escaped(heading)}</h2><p>{about}</p><br><p>{body}</p>", words)),
        *(
            Question("entry", gap.name, _shown(_in_context(pieces, pieces.index(gap), number), words), True)
            for gap, number in numbers.items()
        ),
    ]


def opening_block(study: Study) -> Block:
    words = study.words

    def shown(text: str) -> str:
        return _shown(_escaped(text), words)

    # The only way past the first page is to agree.
    consent = Question("choice", "refvar_consent", shown(study.consent), True, (_escaped(words["agree"]),))
    details = [
        Question("text", "refvar_about", shown(f"{words['about_you']}\n{words['optional']}")),
        Question("entry", "age", shown(words["age"])),
        *(
            Question(
                "choice", name, shown(words[name]), choices=tuple(_escaped(words[one]) for one in choices)
            )
            for name, choices in CHOICES.items()
        ),
    ]
    return Block(
        "Opening", [[consent], details, [Question("text", "refvar_task", shown(study.instructions))]]
    )


def list_blocks(study: Study) -> list[Block]:
    return [
        Block(
            plain_name(name),
            [
                _text_page(
                    text,
                    filled(study.words["text_heading"], number=number, total=len(texts)),
                    f"refvar_l{list_number}t{number}",
                    study.words,
                )
                for number, text in enumerate(texts, 1)
            ],
        )
        for list_number, (name, texts) in enumerate(study.lists.items(), 1)
    ]


def _element(kind: str, primary: str, payload: object, secondary: str | None = None) -> Json:
    return {
        "SurveyID": SURVEY_ID,
        "Element": kind,
        "PrimaryAttribute": primary,
        "SecondaryAttribute": secondary,
        "TertiaryAttribute": None,
        "Payload": payload,
    }


def _question(question: Question, id: str) -> Json:
    forced = {"ForceResponse": "ON" if question.is_required else "OFF", "ForceResponseType": "ON"}
    payload: Json = {
        "QuestionID": id,
        "QuestionText": question.wording,
        "QuestionDescription": question.tag,
        "DataExportTag": question.tag,
        **QSF_TYPES[question.kind],
        "Configuration": {"QuestionDescriptionOption": "UseText"},
        "Validation": {"Settings": {"Type": "None", **({} if question.kind == "text" else forced)}},
        "Language": [],
        "NextChoiceId": len(question.choices) + 1,
        "NextAnswerId": 1,
    }
    if question.choices:
        payload["Choices"] = {str(n): {"Display": choice} for n, choice in enumerate(question.choices, 1)}
        payload["ChoiceOrder"] = list(payload["Choices"])
    return _element("SQ", id, payload, question.tag)


def _block(block: Block, number: int, question_ids: dict[str, str]) -> Json:
    elements: list[Json] = []
    for page in block.pages:
        elements += [{"Type": "Page Break"}] * bool(elements)
        elements += [{"Type": "Question", "QuestionID": question_ids[question.tag]} for question in page]
    return {
        "Type": "Standard" if number else "Default",
        "Description": block.name,
        "ID": f"BL_{number + 1:015}",
        "BlockElements": elements,
    }


def _embedded(field: str, value: str | None = None) -> Json:
    """Without a value, Qualtrics takes the field from the link."""
    source = {"Type": "Recipient"} if value is None else {"Type": "Custom", "Value": value}
    return {
        "Description": field,
        "Field": field,
        **source,
        "VariableType": "String",
        "DataVisibility": [],
        "AnalyzeText": False,
    }


def _flow(study: Study, block_ids: Sequence[str], completion: Completion) -> Json:
    numbers = count(2)

    def step(kind: str, **settings: object) -> Json:
        return {"Type": kind, "FlowID": f"FL_{next(numbers)}", **settings}

    opening, *lists = block_ids
    steps = [
        step(
            "EmbeddedData",
            EmbeddedData=[_embedded("PROLIFIC_PID"), _embedded("refvar_design", study.design_id)],
        ),
        step("Block", ID=opening, Autofill=[]),
        step(
            "BlockRandomizer",
            SubSet=1,
            EvenPresentation=True,
            Flow=[step("Standard", ID=id, Autofill=[]) for id in lists],
        ),
    ]
    if completion.address:
        ending = {"Advanced": "true", "SurveyTermination": "Redirect", "EOSRedirectURL": completion.address}
        steps.append(step("EndSurvey", EndingType="Advanced", Options=ending))
    return {"Type": "Root", "FlowID": "FL_1", "Flow": steps, "Properties": {"Count": next(numbers) - 1}}


def _qsf(study: Study, blocks: Sequence[Block], completion: Completion) -> Json:
    questions = [question for block in blocks for page in block.pages for question in page]
    ids = {question.tag: f"QID{number}" for number, question in enumerate(questions, 1)}
    block_payload = [_block(block, number, ids) for number, block in enumerate(blocks)]
    trash = {
        "Type": "Trash",
        "Description": "Trash / Unused Questions",
        "ID": f"BL_{0:015}",
        "BlockElements": [],
    }
    options = {
        "BackButton": "false",
        "SaveAndContinue": "true",
        "SurveyProtection": "PublicSurvey",
        "BallotBoxStuffingPrevention": "false",
        "NoIndex": "Yes",
        "SecureResponseFiles": "true",
        "SurveyExpiration": "None",
        "SurveyTermination": "DefaultMessage",
        "Header": "",
        "Footer": "",
        "ProgressBarDisplay": "None",
        "PartialData": "+1 week",
        "ValidationMessage": "",
        "PreviousButton": "",
        "NextButton": "",
        "SurveyTitle": study.words["title"],
        "NewScoring": 1,
    }
    return {
        "SurveyEntry": {
            "SurveyID": SURVEY_ID,
            "SurveyName": study.name,
            "SurveyDescription": None,
            "SurveyOwnerID": OWNER,
            "SurveyBrandID": "refvar",
            "DivisionID": None,
            "SurveyLanguage": _survey_language(study.words["language"]),
            "SurveyActiveResponseSet": RESPONSE_SET,
            "SurveyStatus": "Inactive",
            "CreatorID": OWNER,
            "Deleted": None,
            **dict.fromkeys(
                ("SurveyStartDate", "SurveyExpirationDate", "LastAccessed", "LastActivated"), NO_DATE
            ),
            **dict.fromkeys(("SurveyCreationDate", "LastModified"), "2000-01-01 00:00:00"),
        },
        "SurveyElements": [
            _element("BL", "Survey Blocks", [*block_payload, trash]),
            _element("FL", "Survey Flow", _flow(study, [block["ID"] for block in block_payload], completion)),
            _element("SO", "Survey Options", options),
            _element("SCO", "Scoring", NO_SCORING),
            _element("PROJ", "CORE", {"ProjectCategory": "CORE", "SchemaVersion": "1.1.0"})
            | {"TertiaryAttribute": "1.1.0"},
            _element("STAT", "Survey Statistics", {"MobileCompatible": True, "ID": "Survey Statistics"}),
            _element("QC", "Survey Question Count", None, str(len(questions))),
            _element("RS", RESPONSE_SET, None, "Default Response Set"),
            *(_question(question, ids[question.tag]) for question in questions),
        ],
    }


def _txt_paragraphs(study: Study, blocks: Sequence[Block]) -> Iterator[str]:
    yield "[[AdvancedFormat]]"
    yield f"[[ED:PROLIFIC_PID]]\n[[ED:refvar_design:{study.design_id}]]"
    for block in blocks:
        yield f"[[Block:{block.name}]]"
        for number, page in enumerate(block.pages):
            if number:
                yield "[[PageBreak]]"
            for question in page:
                head = [
                    f"[[Question:{TXT_TYPES[question.kind]}]]",
                    f"[[ID:{question.tag}]]",
                    question.wording,
                ]
                yield "\n".join([*head, *["[[Choices]]"] * bool(question.choices), *question.choices])


def write_survey(study: Study, folder: Path, completion: Completion) -> list[Path]:
    check_is_fit_for_people(study)
    blocks = [opening_block(study), *list_blocks(study)]
    contents = json.dumps(_qsf(study, blocks, completion)), "\n\n".join(_txt_paragraphs(study, blocks)) + "\n"
    write_set(
        folder, f"survey of {study.name}", dict(zip(SURVEY_FILES, map(str.encode, contents), strict=True))
    )
    return [folder / name for name in SURVEY_FILES]
