"""Which of the presets' defaults `upgrade` offers to a recipe that the last release wrote."""

import pytest
import yaml
from harness import ANIMALS

from passagework.build.new_defaults import offer
from passagework.cli.multilingual import suited_to_languages
from passagework.cli.upgrade import EFFECTS
from passagework.workspace import recipe_file, released
from passagework.workspace.root import Workspace

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
LATER_PRESET = {
    "ocr": {"enabled": "true"},
    "chunk": {"structure": "true", "max_words": "100"},
    "mixed_languages": "true",
    "expand": {"enabled": "false"},
    "embed": {"model": ["new/first", {"name": "new/second", "query_prefix": "ask: "}]},
    "rerank": {"model": "new/scorer", "blend": "0.5"},
}
CHUNK, RERANK = {"chunk.structure", "chunk.max_words"}, {"rerank.model", "rerank.blend"}
ALL = {*CHUNK, *RERANK, "mixed_languages", "expand.enabled", "embed.model"}


def old_workspace(project, preset, *settings):
    written = {"sources": str(project.corpus)}
    for key, value in released.then(preset).items():
        section, _, name = key.partition(".")
        written[section] = written.get(section, {}) | {name: value} if name else value
    recipe_file.apply(written, settings)
    project.root.mkdir()
    (project.root / "recipe.yaml").write_text(yaml.safe_dump(written))
    return Workspace(project.root)


@pytest.mark.parametrize("language", ["en", "de"])
@pytest.mark.parametrize("preset", recipe_file.PRESETS)
def test_an_unedited_recipe_becomes_what_init_writes_today(project, preset, language):
    recipe = old_workspace(project, preset, f"language={language}").recipe()
    found = offer(recipe, project.root)
    assert (found.preset, found.kept) == (preset, [])
    assert [change.key for change in found.by_hand] == ["ocr.enabled", "publish.early"]
    assert {change.key for change in found.taken} <= EFFECTS.keys()
    given = {"sources": str(project.write(ANIMALS).corpus), "language": language}
    today = recipe_file.validate(recipe_file.preset(preset) | given, "")
    today, _ = suited_to_languages(today, project.root, preset, [])
    assert (
        recipe_file.changed(recipe, [*found.settings, *(c.assignment for c in found.by_hand)])
        == today
    )

    (project.root / "recipe.yaml").write_text(recipe_file.recipe_text(today))
    assert offer(today, project.root) == (preset, [], [], [])


@pytest.mark.parametrize(
    ("setting", "kept", "why"),
    [
        ("embed.index=flat", set(), ""),
        ("embed.model=mine/own", {"embed.model"}, "you chose"),
        (f"embed.model={{name: {MINILM}, query_prefix: 'q: '}}", {"embed.model"}, "you chose"),
        ("rerank.model=trained/reranker-1", RERANK, "you chose"),
        ("rerank.enabled=false", RERANK, "turned this stage off"),
        ("rerank.blend=0.2", {"rerank.blend"}, "you set it"),
        ("expand.queries=40", {"expand.enabled"}, "you set expand.queries"),
        ("mixed_languages=false", {"mixed_languages"}, "you set it"),
        ("chunk.unit=document", CHUNK, "chunk.unit is document"),
        ("chunk.overlap=80", {"chunk.max_words"}, "at most half"),
        ("navigate.model=trained/navigator-1", {"embed.model"}, "navigate.model"),
        (f"servers={{{MINILM}: 'http://127.0.0.1/v1'}}", {"embed.model"}, "your server"),
        (
            "systems={mine: {retrievers: {kind: dense, model: e5-small-v2}}}",
            {"embed.model"},
            "systems.mine needs e5-small-v2",
        ),
    ],
)
def test_what_the_user_chose_stays(project, monkeypatch, setting, kept, why):
    read = recipe_file.preset
    monkeypatch.setattr(recipe_file, "preset", lambda n: LATER_PRESET if n == "cpu" else read(n))
    recipe = old_workspace(project, "cpu", setting).recipe()
    found = offer(recipe, project.root)
    assert {change.key for change in found.kept} == kept
    assert all(why in change.obstacle for change in found.kept)
    assert {change.key for change in found.taken} == ALL - kept
    if "embed.model" not in kept:
        assert recipe_file.changed(recipe, found.settings).embed.model[1].query_prefix == "ask: "


def test_a_workspace_that_was_never_built_is_built_with_the_new_defaults(project):
    old_workspace(project.write(ANIMALS), "lexical", "synthetic.passages=0")
    assert project.run("upgrade", "--minutes", 5).status == 2
    assert project.run("upgrade", "--build", "--minutes", -1).status == 2
    shown = project.run("upgrade").out
    assert "There would be 5 passages." in shown and "Nothing is published yet" in shown
    assert project.status()["snapshots"] == []
    assert "Published" in project.run("upgrade", "--build", "--minutes", 5).out
    assert Workspace(project.root).recipe().chunk.structure
    assert "Nothing changed" in project.build().out
