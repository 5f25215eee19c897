"""What a PDF says of itself, cleaned up."""

import re
from datetime import datetime

_JUNK_TITLE = re.compile(
    r"(?i)microsoft \w+ - .*|.*\.(?:docx?|pptx?|xlsx?|od[tps]|rtf|txt|pdf|e?ps|dvi|tex|indd|qx[dp])"
    r"|\(?(?:untitled|unknown|none|anonymous|(?:no )?title|slide|(?:untitled |word )?document"
    r"|(?:powerpoint )?presentation|about:blank)\)?[- ]?\d*|\W*"
)
_DATE = re.compile(
    r"(?:D:)?(\d{4})(\d\d)?(\d\d)?(?:(\d\d)(\d\d)?(\d\d)?(?:(Z)|([+-]\d\d)'?(\d\d)?)?)?(?![\d-])"
)


def title(stated: str) -> str:
    """Empty if it is a file's name or a program's default."""
    return "" if _JUNK_TITLE.fullmatch(stated) else stated


def iso_date(stated: str) -> str:
    """`D:20240131120000+01'00'` in ISO 8601, or empty if it is no date."""
    if not (match := _DATE.match(stated)):
        return ""
    year, month, day, hour, minute, second, utc, zone, zone_minutes = match.groups()
    text = f"{year}-{month or '01'}-{day or '01'}"
    if hour:
        text += f"T{hour}:{minute or '00'}:{second or '00'}"
        text += "+00:00" if utc else f"{zone}:{zone_minutes or '00'}" if zone else ""
    try:
        datetime.fromisoformat(text)
    except ValueError:
        return ""
    return text if day else text[: 7 if month else 4]
