"""Which models a corpus that is not English gets, and what is said about it."""

import pytest
from harness import ANIMALS

from passagework.workspace.recipe_file import preset, read_recipe

GERMAN = {
    "igel": "Der Igel hält im Winter einen langen Schlaf und frisst im Sommer Käfer und Schnecken.",
    "biber": "Der Biber fällt Bäume am Ufer und baut daraus Dämme, die das Wasser aufstauen.",
    "storch": "Der Storch fliegt im Herbst nach Afrika und kehrt im Frühling zum Nest zurück.",
}
ENGLISH_ONLY = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = preset("multilingual")["cpu"]


def init(project, *settings, source=None):
    assignments = [part for setting in settings for part in ("--set", setting)]
    outcome = project.run("init", "--source", source or project.corpus, *assignments)
    assert outcome.status == 0, outcome.err
    return read_recipe(project.root / "recipe.yaml"), outcome.err


def embedders(recipe):
    return [one.name for one in recipe.embed.model]


@pytest.mark.parametrize(
    ("documents", "settings", "language", "reason"),
    [
        (GERMAN, [], "de", "not English (a sample has 100% de)"),
        (GERMAN | ANIMALS, [], "en", "not English (a sample has 62% en, 38% de)"),
        (ANIMALS, ["language=fr"], "fr", "The language is fr"),
    ],
)
def test_init_picks_multilingual_models_and_says_so(project, documents, settings, language, reason):
    recipe, said = init(project.write(documents), *settings)
    assert recipe.language == language and not recipe.expand.enabled
    assert embedders(recipe) == [MULTILINGUAL["embed"]["model"]]
    assert recipe.rerank.model == MULTILINGUAL["rerank"]["model"]
    assert reason in said and "expand.enabled=false" in said and "Warning" not in said


def test_a_few_documents_in_another_language_change_nothing(project):
    recipe, said = init(project.write(ANIMALS | {"igel": GERMAN["igel"]}))
    assert recipe.language == "en" and recipe.expand.enabled and not said


def test_unreadable_files_are_passed_over_and_what_is_set_wins(project):
    folder = project.folder / "files"
    folder.mkdir()
    for name, text in GERMAN.items():
        (folder / f"{name}.TXT").write_text(text, "utf-16")
    (folder / "cut.pdf").write_bytes(b"%PDF-1.7 and no more")
    (folder / "cut.jsonl.gz").write_bytes(b"\x1f\x8b\x08")
    recipe, said = init(
        project, f"embed.model={ENGLISH_ONLY}", "expand.enabled=true", source=folder
    )
    assert recipe.language == "de" and recipe.expand.enabled
    assert embedders(recipe) == [ENGLISH_ONLY]
    assert f"{ENGLISH_ONLY} is an English-only model, but language is de" in said
    assert f"such as {MULTILINGUAL['embed']['model']}" in said


def test_a_build_warns_when_an_english_embedder_meets_other_languages(project):
    off = [f"{stage}.enabled=false" for stage in ("expand", "rerank", "tune")]
    own = ["language=en", "mixed_languages=true", f"embed.model={ENGLISH_ONLY}"]
    assert init(project.write(GERMAN), *off, *own)[0].language == "en"
    assert "English-only model, but 100% of the passages are in other" in project.build().err
