"""Write the Python language reference, which comes with Python, as a folder of text files."""

import sys
from pathlib import Path
from pydoc_data.topics import topics

# These only repeat other topics.
REPEATS = {"compound", "else", "execmodel", "specialnames"}

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
for name in topics.keys() - REPEATS:
    (folder / f"{name}.txt").write_text(topics[name], encoding="utf-8")
