"""LlamaIndex with its BM25 retriever, for first_search.py, in an environment of its own.

`python llama_bm25.py FOLDER SPLITTER QUERY QUESTIONS HITS`
"""

import json
import sys
from pathlib import Path

from llama_index.core import SimpleDirectoryReader
from llama_index.core.node_parser import MarkdownNodeParser, SentenceSplitter
from llama_index.retrievers.bm25 import BM25Retriever

# The first is its default. The second cuts only at headings, and so counts no tokens.
SPLITTERS = {"sentences": SentenceSplitter, "markdown": MarkdownNodeParser}


def main(folder: str, splitter: str, query: str, questions: str, hits: str) -> None:
    documents = SimpleDirectoryReader(folder, recursive=True).load_data()
    nodes = SPLITTERS[splitter]().get_nodes_from_documents(documents)
    retriever = BM25Retriever.from_defaults(nodes=nodes, similarity_top_k=100)
    print(retriever.retrieve(query)[0].metadata["file_name"], flush=True)

    def search(text: str) -> list[dict[str, object]]:
        return [
            {
                "docid": Path(one.metadata["file_path"]).relative_to(folder).as_posix(),
                "snippet": one.text,
            }
            for one in retriever.retrieve(text)
        ]

    asked = map(json.loads, Path(questions).read_text("utf-8").splitlines())
    Path(hits).write_text(json.dumps([search(one["text"]) for one in asked]))


if __name__ == "__main__":
    main(*sys.argv[1:])
