import subprocess
import sys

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
