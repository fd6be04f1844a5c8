"""Users' text on a terminal."""


def printable(text: str) -> str:
    """With control characters spelled out, since a terminal would obey them."""
    return (
        text
        if text.isprintable()
        else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
    )
