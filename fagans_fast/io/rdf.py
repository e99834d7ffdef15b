"""An XMP packet as a tree, read by expat. Names keep their prefixes and know their namespaces."""

import codecs
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from xml.parsers import expat

from fagans_fast.errors import ImageError

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
# Lightroom's masks are about 15 deep, and Photoshop's lists of ancestors reach 100,000 items.
DEEPEST, MAX_NODES, LONGEST = 100, 2**17, 2**25
MAX_FAULTS, MAX_UNCLOSED, LONGEST_URI = 16, 4096, 512
HEADER = '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>'
TRAILER = '<?xpacket end="w"?>'
EMPTY = f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{RDF}"/></x:xmpmeta>'.encode()
ROOT = re.compile(r"<(?:\w{1,64}:)?(?:x[am]pmeta|RDF)\b")
# What XML forbids and Adobe's reader takes: control codes, a bare ampersand, and Latin-1.
CONTROLS = bytes.maketrans(bytes({*range(32)} - {*b"\t\n\r"}), b" " * 29)
CONTROL_REFERENCE = (
    r"&#(?:x0{0,8}(?:[0-8BCEFbcef]|1[0-9A-Fa-f])|0{0,8}(?:[0-8]|1[124-9]|2\d|3[01]));"
)
LOOSE = re.compile(
    rf"(?s)<!\[CDATA\[.*?(?:\]\]>|\Z)|{CONTROL_REFERENCE}|&(?!(?:amp|lt|gt|quot|apos|#\w{{1,9}});)"
)
LATIN_1 = {0xDC00 + byte: byte for byte in range(128, 256)}
ATTRIBUTE = re.compile(rb"""[\w:.-]+\s*=\s*("[^"]*"|'[^']*')""")
IN_TEXT = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#xD;"}
IN_ATTRIBUTE = IN_TEXT | {'"': "&quot;", "\n": "&#xA;", "\t": "&#x9;"}


@dataclass(slots=True, eq=False)
class Node:
    """An element or an attribute. XMP may write a simple property as either."""

    name: str
    space: str
    """Its namespace. For a prefix that was never declared, as is common, the prefix itself."""
    text: str = ""
    is_attribute: bool = False
    children: list["Node"] = field(default_factory=list)

    @property
    def local(self) -> str:
        return self.name.rpartition(":")[2]

    def is_rdf(self, local: str) -> bool:
        return self.space in (RDF, "rdf") and self.local == local

    def walk(self) -> Iterator["Node"]:
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += reversed(node.children)

    def prune(self, unwanted: Callable[["Node"], bool]) -> list["Node"]:
        """Takes such nodes out, at any depth, and returns them."""
        removed: list[Node] = []
        for node in (node for node in self.walk() if node.children):
            children, node.children = node.children, []
            for child in children:
                (removed if unwanted(child) else node.children).append(child)
        return removed

    def written(self) -> str:
        text = self.text
        for character, reference in (IN_ATTRIBUTE if self.is_attribute else IN_TEXT).items():
            text = text.replace(character, reference)
        if self.is_attribute:
            return f' {self.name}="{text}"'
        tag = self.name + "".join(one.written() for one in self.children if one.is_attribute)
        text += "".join(one.written() for one in self.children if not one.is_attribute)
        return f"<{tag}>{text}</{self.name}>" if text else f"<{tag}/>"


class _Builder:
    """Resolves prefixes itself, since expat would refuse one that is not declared."""

    def __init__(self) -> None:
        self.top = Node("", "")
        self.open: list[tuple[Node, int, list[str]]] = []
        """Each element that has not ended yet, where it starts, and its text."""
        self._spaces: defaultdict[str, list[str]] = defaultdict(list)
        self.parser = expat.ParserCreate("utf-8")
        self.parser.buffer_text = True
        self.parser.StartElementHandler, self.parser.EndElementHandler = self._start, self._end
        self.parser.CharacterDataHandler = lambda text: self.open[-1][2].append(text)

    def _space(self, name: str) -> str:
        prefix = name.rpartition(":")[0]
        return spaces[-1] if (spaces := self._spaces.get(prefix)) else prefix

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        if len(self.open) > DEEPEST:
            raise ImageError(f"its XMP is nested more than {DEEPEST} deep")
        for key, value in attributes.items():
            if _declares(key):
                if len(value) > LONGEST_URI:  # It counts again for every name that is in it.
                    raise ImageError(f"its XMP has a namespace of over {LONGEST_URI} characters")
                self._spaces[key[6:]].append(value)
        node = Node(name, self._space(name))
        node.children = [
            Node(key, "xmlns" if _declares(key) else self._space(key), value, True)
            for key, value in attributes.items()
        ]
        (self.open[-1][0] if self.open else self.top).children.append(node)
        self.open.append((node, self.parser.CurrentByteIndex, []))

    def _end(self, name: str) -> None:
        node, _, texts = self.open.pop()
        node.text = "".join(texts)
        if node.children and node.text.isspace() and not node.children[-1].is_attribute:
            node.text = ""
        for child in node.children:
            if child.space == "xmlns" and child.is_attribute:
                self._spaces[child.name[6:]].pop()

    def fault(self, data: bytes) -> slice | None:
        """The property or the attribute at which the parser has stopped."""
        index = self.parser.ErrorByteIndex
        if self.parser.ErrorCode == expat.errors.codes[expat.errors.XML_ERROR_DUPLICATE_ATTRIBUTE]:
            return slice(*found.span()) if (found := ATTRIBUTE.match(data, index)) else None
        for (outer, _, _), (node, start, _) in zip(self.open, self.open[2:], strict=False):
            if outer.is_rdf("RDF"):
                end = data.find(b"</%s>" % node.name.encode(), start)
                return slice(start, data.find(b"<", max(end, start) + 1))
        return None


def _declares(name: str) -> bool:
    return name == "xmlns" or name.startswith("xmlns:")


def _mended(loose: re.Match[str]) -> str:
    """Character data stays, an ampersand is escaped, and a control code becomes a space."""
    return loose[0] if loose[0][0] == "<" else "&amp;" if loose[0] == "&" else " "


def _xml(packet: bytes) -> bytes:
    """Within an element of ours, where no DTD can stand, so that no entity can be expanded."""
    if packet[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, b"<\0", b"\0<"):
        order = "be" if packet[0] in (0, 0xFE) else "le"
        packet = packet.decode(f"utf-16-{order}", "replace").encode()
    packet = packet.translate(CONTROLS)
    try:
        text = packet.decode()
    except UnicodeDecodeError:
        text = packet.decode(errors="surrogateescape").translate(LATIN_1)
    text = text[root.start() :] if (root := ROOT.search(text)) else text
    if text.count("&") > 4 * MAX_NODES:
        raise ImageError(f"its XMP has more than {4 * MAX_NODES:,} references")
    text = LOOSE.sub(_mended, text) if "&" in text else text
    return f"<packets>{text}</packets>".encode()


def _parsed(packet: bytes) -> tuple[Node, bool]:
    """And whether something had to be left out for it."""
    if len(packet) > LONGEST:
        raise ImageError(f"its XMP is longer than {LONGEST >> 20} MB")
    data, faults = _xml(packet), 0
    ends = data.count(b"</")
    starts = data.count(b"<") - ends
    if starts - ends - data.count(b"/>") > MAX_UNCLOSED:
        raise ImageError("its XMP has thousands of elements that are never closed")
    if (nodes := starts + data.count(b"=")) > MAX_NODES:
        raise ImageError(f"its XMP has more than {MAX_NODES:,} parts")
    tries = min(MAX_FAULTS, MAX_NODES // nodes, LONGEST // len(data))
    while True:
        builder = _Builder()
        try:
            builder.parser.Parse(data, True)
        except expat.ExpatError:
            # Only the wrapper is open: what stands after the packet is no part of it.
            if len(builder.open) > 1 or (builder.open and not builder.open[0][0].children):
                faults += 1
                if faults < tries and (cut := builder.fault(data)):
                    data = data[: cut.start] + data[cut.stop :]
                    continue
        return builder.top.children[0], bool(faults)


class Packet:
    """Of XML that is not well-formed, it holds the properties that can be made out."""

    def __init__(self, data: bytes | None) -> None:
        wrapper, self.damaged = _parsed(data or EMPTY)
        lists = [
            (root, node)
            for root in wrapper.children
            for node in (root, *root.children)
            if node.is_rdf("RDF") and not node.is_attribute
        ]
        if not lists:
            self.damaged |= bool(data and data.strip(b"\0 \t\r\n"))
            (root,) = _parsed(EMPTY)[0].children
            lists = [(root, root.children[-1])]
        self.root, self._list = lists[0]
        self.root.children = [
            node for node in self.root.children if node is self._list or not node.is_rdf("RDF")
        ]
        self.add([one for _, later in lists[1:] for one in _properties(later)])

    def properties(self) -> list[Node]:
        return _properties(self._list)

    def add(self, properties: list[Node]) -> None:
        """Those that it lacks: readers refuse a packet that has one twice."""
        known = {(one.space, one.local) for one in self.properties()}
        subjects = (
            one.text for node in self._list.children for one in node.children if one.is_rdf("about")
        )
        about = Node("rdf:about", RDF, next(subjects, "")[:LONGEST_URI], True)
        groups = defaultdict(list)
        for one in properties:
            if (one.space, one.local) not in known:
                known.add((one.space, one.local))
                spaces = {n.name.rpartition(":")[0]: n.space for n in reversed([*one.walk()])}
                groups[tuple((spaces | {"rdf": RDF}).items())].append(one)
        for used, group in groups.items():
            declared = [
                Node(f"xmlns:{prefix}".rstrip(":"), "xmlns", space, True)
                for prefix, space in used
                if space not in (prefix, "xmlns")
            ]
            description = Node("rdf:Description", RDF, children=[about, *declared, *group])
            self._list.children.append(description)

    def written(self, *, wrapped: bool = True) -> bytes:
        self._list.children = [
            node
            for node in self._list.children
            if node.is_attribute or any(map(_is_property, node.children))
        ]
        return (HEADER * wrapped + self.root.written() + TRAILER * wrapped).encode()


def _is_property(node: Node) -> bool:
    return node.space not in (RDF, "rdf", "xml", "xmlns", "")


def _properties(descriptions: Node) -> list[Node]:
    return [one for node in descriptions.children for one in node.children if _is_property(one)]
