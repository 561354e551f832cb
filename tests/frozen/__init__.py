"""Stores that released builds wrote, each in a folder of its own. They never change.

`write.py` makes a folder, and `test_frozen.py` opens them all.
"""

import json
import shutil
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

FOLDERS = sorted(Path(__file__).parent.glob("format-*"))
HOME_MARK = "/DSH_HOME"  # Stands for the dsh home's path in a dump.


class Thawed(NamedTuple):
    store: str
    home: Path
    recorded: dict


def thaw(folder, backend, store, scratch, postgres=None):
    """Loads a dump into the empty `store`."""
    import apsw  # Not at the top: `write.py` runs under builds that lack it.

    frozen = folder / backend
    home = Path(shutil.copytree(frozen / "dsh-home", scratch / "dsh-home")).resolve()
    dump = (frozen / "dump.sql").read_text("utf-8").replace(HOME_MARK, str(home))
    if backend == "postgres":
        postgres.sql(dump, store)
    else:
        with closing(apsw.Connection(store)) as connection:
            connection.execute(dump).fetchall()
    return Thawed(store, home, json.loads((frozen / "answers.json").read_bytes()))
