import asyncio

import pytest
from harness import ANIMALS

from passagework import InputError


@pytest.fixture(params=["local", "remote"])
def where(request, zoo):
    if request.param == "local":
        return {"location": zoo.root}
    return {"location": str(request.getfixturevalue("guarded").base_url), "token": "sesame"}


def test_langchain(where, zoo, caplog):
    from langchain_core.tools import create_retriever_tool

    from passagework.retrievers.langchain import PassageworkRetriever

    retriever = PassageworkRetriever(**where, k=2)
    expected = [(hit.passage_id, hit.snippet, hit.score) for hit in zoo.search("fox", 2)]
    for found in (retriever.invoke("fox"), asyncio.run(retriever.ainvoke("fox"))):
        assert [(one.id, one.page_content, one.metadata["score"]) for one in found] == expected
    (north,) = retriever.invoke("fox", filters={"region": "north"})
    assert north.metadata["url"] == "https://example.org/arctic"
    assert create_retriever_tool(retriever, "zoo", "Animals").invoke("krill") == ANIMALS["whale"]
    assert retriever.invoke("krilll") == [] and "Try krill" in caplog.text
    assert "sesame" not in repr(retriever)
    with pytest.raises(InputError, match="no system 'magic'"):
        retriever.invoke("fox", system="magic")


def test_llamaindex(where, zoo):
    from llama_index.core.llms import MockLLM
    from llama_index.core.query_engine import RetrieverQueryEngine

    from passagework.retrievers.llamaindex import PassageworkRetriever

    retriever = PassageworkRetriever(**where, k=2)
    expected = [(hit.docid, hit.snippet, hit.score) for hit in zoo.search("fox", 2)]
    for found in (retriever.retrieve("fox"), asyncio.run(retriever.aretrieve("fox"))):
        assert [(one.node.ref_doc_id, one.text, one.score) for one in found] == expected
    # This model answers with its prompt.
    answer = RetrieverQueryEngine.from_args(retriever, llm=MockLLM()).query("krill")
    assert ANIMALS["whale"] in str(answer)


def test_a_wrong_token_is_named(guarded):
    from passagework.retrievers.langchain import PassageworkRetriever

    with pytest.raises(InputError, match="token is missing or wrong"):
        PassageworkRetriever(location=str(guarded.base_url), token="barley").invoke("fox")
