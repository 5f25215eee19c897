OUTLINE = b"\x1e"
