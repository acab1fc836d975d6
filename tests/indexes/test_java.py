import subprocess
import sys

from passagework.indexes import java

SCRIPT = """
import json
from passagework.indexes.java import lucene
lucene("util.Version")
try:
    json.loads("[" * 100_000)
except RecursionError:
    print("refused")
"""


def test_the_jvm_leaves_python_enough_stack_to_refuse_deep_json():
    assert subprocess.check_output([sys.executable, "-c", SCRIPT], text=True) == "refused\n"


def test_the_rehearsal_leaves_an_archive_that_the_jvm_accepts():
    """Without one, all would still work, only more slowly."""
    start = "import sys; from passagework.indexes import java; java.start(*sys.argv[1:])"
    options = f"-XX:SharedArchiveFile={java._archive(java.java_home())}", "-Xshare:on"
    subprocess.run([sys.executable, "-c", start, *options], check=True)
