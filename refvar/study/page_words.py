"""The words of a study's pages and survey, which the researcher translates in page_words.txt."""

import re
from pathlib import Path

from refvar.errors import InputError

PAGE_WORDS = "page_words.txt"
ENGLISH = (Path(__file__).parent / "templates" / PAGE_WORDS).read_text(encoding="utf-8").strip()
_PLACEHOLDER = re.compile(r"\{(\w*)\}")
_SETTINGS = {
    "language": (r"[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8})*", "a tag such as nb or pt-BR"),
    "direction": ("(?i)ltr|rtl", "ltr or rtl"),
}


def _entries(content: str) -> list[tuple[int, str, str]]:
    lines = ((number, *line.partition("=")) for number, line in enumerate(content.split("\n"), 1))
    return [
        (number, name.strip().lower(), text.strip())
        for number, name, _, text in lines
        if name.strip() and not name.lstrip().startswith("#")
    ]


def read_page_words(content: str, path: Path) -> dict[str, str]:
    english = {name: text for _, name, text in _entries(ENGLISH)}
    words, problems = dict[str, str](), []
    for line, name, text in _entries(content):
        needed = sorted(set(_PLACEHOLDER.findall(english.get(name, ""))))
        if name not in english:
            problems.append(
                f"{path}:{line}: unknown name {name[:40]!r}. Each entry is one line: name = text."
            )
        elif name in words or not text:
            problems.append(f"{path}:{line}: {name} is {'given twice' if text else 'empty'}.")
        elif name in _SETTINGS and not re.fullmatch(_SETTINGS[name][0], text):
            problems.append(f"{path}:{line}: {name} takes {_SETTINGS[name][1]}, not {text!r}.")
        elif sorted(set(_PLACEHOLDER.findall(text))) != needed:
            problems.append(f"{path}:{line}: in braces, {name} must have {', '.join(needed) or 'nothing'}.")
        words[name] = text
    problems += [
        f"{path}: add the line `{name} = {text}`." for name, text in english.items() if name not in words
    ]
    if problems:
        raise InputError(problems)
    return words | {"direction": words["direction"].lower()}


def filled(text: str, **values: object) -> str:
    return _PLACEHOLDER.sub(lambda found: str(values[found[1]]), text)
