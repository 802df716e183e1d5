"""ELAN's annotation files, in format 3.0."""

import mimetypes
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree as Xml

from manet.coding.interval import Coding, Interval
from manet.coding.selection import Selection
from manet.errors import ManetError
from manet.io.files import link_to, write_text
from manet.limits import require_table_size
from manet.recordings.names import recording_name

OURS = "manet "  # A tier's type is this and its part.
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def read_eaf(path: Path, recording: str, selection: Selection) -> list[Interval]:
    """The annotations of the selected tiers. `recording` stands in where no video is linked."""
    try:
        require_table_size(path)
        root = Xml.parse(path).getroot()
    except (Xml.ParseError, OSError) as error:
        raise ManetError(f"{path} is not a readable ELAN file: {error}.") from error
    # ELAN and manet write an address plainly, and other tools encode it.
    decode = str if root.get("AUTHOR") == "manet" else unquote
    offsets = {
        decode(media.get("MEDIA_URL", "")).removeprefix("file://"): int(media.get("TIME_ORIGIN", 0))
        for media in root.iter("MEDIA_DESCRIPTOR")
        if "audio" not in media.get("MIME_TYPE", "") and media.get("MEDIA_URL")
    }
    video = selection.of_videos(path, [*offsets]) if offsets else recording
    slots = {slot.get("TIME_SLOT_ID"): slot.get("TIME_VALUE") for slot in root.iter("TIME_SLOT")}
    annotations = {
        found.get("ANNOTATION_ID"): found for found in root.iterfind("TIER/ANNOTATION/*")
    }
    coding = []
    for tier in _chosen(path, root, selection):
        for annotation in tier.iterfind("ANNOTATION/*"):
            origin = f"{path}, tier {tier.get('TIER_ID')}, {annotation.get('ANNOTATION_ID')}"
            timed = _timed(annotation, annotations)
            times = [slots.get(timed.get(f"TIME_SLOT_REF{i}")) or "" for i in (1, 2)]
            if not all(time.isdigit() for time in times):
                raise ManetError(f"{origin} is not aligned to a time of its own.")
            start, end = ((int(time) + offsets.get(video, 0)) / 1000 for time in times)
            if label := annotation.findtext("ANNOTATION_VALUE", "").strip():
                who = recording_name(video), tier.get("PARTICIPANT", "")
                coder = tier.get("ANNOTATOR", "")
                coding.append(
                    Interval(*who, label, start, end, _part(tier), coder=coder, origin=origin)
                )
    return coding


def _timed(annotation: Xml.Element, by_id: Mapping[str | None, Xml.Element]) -> Xml.Element:
    """On a dependent tier, an annotation has its parent's times, unless it shares them."""
    for _ in by_id:  # A chain is no longer, and a damaged file may hold a ring.
        parent = by_id.get(annotation.get("ANNOTATION_REF", ""))
        if parent is None or annotation.get("PREVIOUS_ANNOTATION"):
            break
        annotation = parent
    return annotation


def _part(tier: Xml.Element) -> str:
    if (kind := tier.get("LINGUISTIC_TYPE_REF", "")).startswith(OURS):
        return kind.removeprefix(OURS)
    return part_named(tier.get("TIER_ID", ""))


def part_named(tier: str) -> str:
    found = re.search("(?<![a-z])(upper|lower)", tier.lower())
    return found[0] if found else ""


def evident_tiers(tiers: Sequence[str]) -> Sequence[str]:
    """Tiers of speech, or of a second coder, would become classes. So only a lone tier is taken
    unasked, or tiers that are all named for parts of the body.
    """
    return tiers if len(tiers) == 1 or all(map(part_named, tiers)) else []


def _chosen(path: Path, root: Xml.Element, selection: Selection) -> list[Xml.Element]:
    tiers = {t.get("TIER_ID", ""): t for t in root.iter("TIER") if t.find("*") is not None}
    timed = [name for name, tier in tiers.items() if tier.find("*/REF_ANNOTATION") is None]
    # A dependent tier may be the one that holds the classes.
    is_evident = len(tiers) == 1 or all(bool(_part(t)) == (n in timed) for n, t in tiers.items())
    return [tiers[name] for name in selection.of_tiers(path, [*tiers], timed if is_evident else [])]


def write_eaf(path: Path, coding: Coding, video: Path | None) -> None:
    """A tier for each person and part, and more where their bouts overlap, which ELAN forbids."""
    now = datetime.now(UTC).isoformat(timespec="seconds")
    root = Xml.Element("ANNOTATION_DOCUMENT", AUTHOR="manet", DATE=now, FORMAT="3.0", VERSION="3.0")
    root.set("xmlns:xsi", "http://www.w3.org/2001/XMLSchema-instance")
    root.set("xsi:noNamespaceSchemaLocation", "http://www.mpi.nl/tools/elan/EAFv3.0.xsd")
    header = Xml.SubElement(root, "HEADER", TIME_UNITS="milliseconds")
    if video:
        # ELAN takes these for paths, and decodes no percent signs.
        Xml.SubElement(
            header,
            "MEDIA_DESCRIPTOR",
            MEDIA_URL=unquote(video.absolute().as_uri()),
            RELATIVE_MEDIA_URL=link_to(video, path.parent),
            MIME_TYPE=mimetypes.guess_type(video)[0] or "video/*",
        )
    Xml.SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(len(coding))
    order = Xml.SubElement(root, "TIME_ORDER")
    marks = sorted(
        (time, 2 * i + j) for i, e in enumerate(coding) for j, time in enumerate((e.start, e.end))
    )
    for time, number in marks:
        Xml.SubElement(
            order, "TIME_SLOT", TIME_SLOT_ID=f"ts{number}", TIME_VALUE=str(round(1000 * time))
        )

    for (person, part, is_checked, number), members in _tiers(coding).items():
        name = f"{person} {part}" + " checked" * is_checked + (f" {number}" if number > 1 else "")
        tier = Xml.SubElement(
            root, "TIER", TIER_ID=name, PARTICIPANT=person, LINGUISTIC_TYPE_REF=OURS + part
        )
        for i in members:
            slots = {"TIME_SLOT_REF1": f"ts{2 * i}", "TIME_SLOT_REF2": f"ts{2 * i + 1}"}
            holder = Xml.SubElement(tier, "ANNOTATION")
            aligned = Xml.SubElement(
                holder, "ALIGNABLE_ANNOTATION", slots, ANNOTATION_ID=f"a{i + 1}"
            )
            Xml.SubElement(aligned, "ANNOTATION_VALUE").text = coding[i].label
    for part in sorted({interval.part for interval in coding}):
        Xml.SubElement(
            root, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID=OURS + part, TIME_ALIGNABLE="true"
        )
    Xml.indent(root)
    text = NOT_XML.sub("", Xml.tostring(root, encoding="unicode"))
    write_text(path, f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n')


def _tiers(coding: Coding) -> dict[tuple[str, str, bool, int], list[int]]:
    """The intervals' places, by person, part, whether checked, and the first tier with room."""
    tiers: dict[tuple[str, str, bool, int], list[int]] = {}
    for i, interval in sorted(
        enumerate(coding), key=lambda p: (p[1].person, p[1].part, p[1].start)
    ):
        for number in count(1):
            members = tiers.setdefault(
                (interval.person, interval.part, interval.is_checked, number), []
            )
            if not members or coding[members[-1]].end <= interval.start:
                members.append(i)
                break
    return tiers
