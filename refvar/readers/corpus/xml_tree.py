"""Reads XML into elements that know their line."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lxml import etree

from refvar.errors import InputError
from refvar.files.text import open_bytes, open_text, reading

MAX_BYTES = 200_000_000


@dataclass
class Element:
    """Tags and attribute names are in upper case. `content` holds text and children in document order."""

    tag: str
    attributes: dict[str, str]
    line: int
    content: list["Element | str"] = field(default_factory=list)

    def children(self, tag: str) -> list["Element"]:
        return [child for child in self.content if isinstance(child, Element) and child.tag == tag]

    def text(self) -> str:
        return "".join(part if isinstance(part, str) else part.text() for part in self.content)

    def tidy_text(self) -> str:
        return " ".join(self.text().split())


class _NoOtherFiles(etree.Resolver):
    """For the defaults of attributes, lxml would open the DTD that a file names."""

    def resolve(self, _url: str, _id: str, context: Any) -> Any:
        return self.resolve_string("", context)


def _element(node: Any, path: Path) -> Element:
    if not isinstance(node.tag, str):
        raise InputError(
            f"{path}:{node.getparent().sourceline}: the entity {node.text} is not declared in this file."
        )
    attributes = {name.upper(): value for name, value in node.attrib.items()}
    parts = [node.text, *(part for child in node for part in (_element(child, path), child.tail))]
    return Element(
        etree.QName(node).localname.upper(), attributes, node.sourceline, [part for part in parts if part]
    )


def read_xml(path: Path, encoding: str | None) -> Element:
    """Without an `encoding`, the file's own declaration holds. lxml bounds depth and entities."""
    with reading(path, encoding), open_text(path, encoding) if encoding else open_bytes(path) as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: over {MAX_BYTES:,} bytes of XML. Split it into one file a text.")
    parser = etree.XMLParser(
        encoding=encoding and "utf-8",
        resolve_entities="internal",
        remove_comments=True,
        remove_pis=True,
        attribute_defaults=True,
    )
    parser.resolvers.add(_NoOtherFiles())
    try:
        return _element(etree.fromstring(data.encode() if isinstance(data, str) else data, parser), path)
    except etree.XMLSyntaxError as error:
        hint = " If it is not in UTF-8, name its encoding with --encoding." * ("encod" in error.msg)
        raise InputError(f"{path}:{error.lineno}: broken XML: {error.msg}.{hint}") from error
