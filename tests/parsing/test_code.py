import json

import pytest

from passagework.parsing import languages, limits
from passagework.parsing.reasons import group

PYTHON = '''import os

# Holds bread.
@final
class Oven:
    """Hot.

def not_code():
"""

    @property
    def heat(self):
        def inner():
            pass

        return 1

    LIMIT = 3


print("é")
'''
# A file, and the line and name of each of its blocks.
SAMPLES = {
    "a.js": (
        "const a = 1;\nexport const f = () => {\n};\nclass B {\n  m() {}\n}\n",
        "1: 2:f 4:B 5:B.m",
    ),
    "a.ts": ("interface A {\n  x: 1\n}\nexport function f(): void {}\n", "1:A 4:f"),
    "a.tsx": ("const A = () => <p/>;\nfunction B() {}\n", "1:A 2:B"),
    "a.java": ("package p;\nclass A {\n  /** Doc. */\n  @Test\n  void m() {}\n}\n", "1: 2:A 3:A.m"),
    "a.kt": ("class A {\n  fun m() {}\n}\nfun f() {}\n", "1:A 2:A.m 4:f"),
    "a.scala": ("object A {\n  def m(): Int = 1\n}\n", "1:A 2:A.m"),
    "a.go": ("package p\ntype A struct{}\n// M is.\nfunc (a *A) M() {}\n", "1: 2:A 3:A.M"),
    "a.rs": ("#[derive(Debug)]\nstruct A;\nimpl A {\n    fn m() {}\n}\n", "1:A 3:A 4:A.m"),
    "a.c": ("#include <a.h>\nstatic char *\nf(struct s *p)\n{\n}\nstruct s *q;\n", "1: 2:f 6:"),
    "a.cpp": ("namespace n {\ntemplate <class T>\nT &f() {}\nvoid A::m() {}\n}\n", "1: 2:f 4:A::m"),
    "a.cs": ("class A {\n  [Fact]\n  void M() {}\n}\n", "1:A 2:A.M"),
    "a.swift": ("struct A {\n  func m() {}\n}\n", "1:A 2:A.m"),
    "a.rb": ("class A\n  def m\n  end\nend\n", "1:A 2:A.m"),
    "a.php": ("<?php\nclass A {\n  function m() {}\n}\n", "1: 2:A 3:A.m"),
    "a.lua": ("local M = {}\nfunction M.f()\nend\n", "1: 2:M.f"),
    "deploy": ("#!/bin/bash\nup() {\n  :\n}\nup\n", "1: 2:up 5:"),
    "a.pl": ("use strict;\nsub f {\n}\n", "1: 2:f"),
    "a.sql": ("CREATE OR REPLACE VIEW v AS\nSELECT 1;\nDROP TABLE t;\n", "1:v 3:"),
    "a.yaml": ("# Ports.\nweb:\n  port: 80\ndb: {}\n", "1:web 4:db"),
    "a.toml": ("x = 1\n[tool.a]\ny = [\n[1, 2],\n]\n[[bin]]\n", "1: 2:tool.a 6:bin"),
    "a.tf": ('module "a" {\n  b {\n  }\n}\nlocals {\n}\n', '1:module_"a" 5:locals'),
    "Makefile": ("A := 1\nall: b\n\techo a:b\n", "1: 2:all"),
    "Dockerfile.dev": ("FROM a AS build\nRUN b\nFROM c\n", "1:build 3:c"),
    "package.json": (
        '{\n  "name": "a",\n  "scripts": {\n    "b": "c"\n  }\n}\n',
        "1: 2:name 3:scripts",
    ),
    "tsconfig.json": ('{\n  // Why.\n  "strict": true\n}\n', "1: 2:strict"),
    "broken.py": ("def f():\n    pass\n)))(((\n", "1:f"),
}


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_code_is_verbatim_and_cut_at_definitions(read, save, ending):
    source = PYTHON.replace("\n", ending)
    (document,) = read(save("oven.py", source)).documents
    assert document.text == source
    places = [(1, None), (3, "Oven"), (11, "Oven.heat"), (18, "Oven"), (21, None)]
    assert [(block.line, block.name) for block in document.blocks] == places
    assert [section.heading for section in document.sections] == [name for _, name in places[1:]]
    method = document.blocks[2]
    assert source[method.start : method.end].splitlines() == PYTHON.splitlines()[10:16]


def test_languages(read, save, drive):
    for name, (source, _) in SAMPLES.items():
        save(name, source)
    found = {}
    for document in read(drive).documents:
        blocks = document.blocks
        names = (f"{block.line}:{block.name or ''}".replace(" ", "_") for block in blocks)
        found[document.docid] = (document.text, " ".join(names))
        assert {block.kind for block in blocks} == {"code"}
        covered = " ".join(document.text[block.start : block.end] for block in blocks)
        assert covered.split() == document.text.split()
    assert found == SAMPLES
    tried = {languages.BY_SUFFIX.get(name[1:], languages.OTHER).grammar for name in SAMPLES}
    untried = {one.name for one in languages.LANGUAGES if one.grammar not in tried}
    assert untried == {"python", "shell"}


def test_json_that_holds_records_is_not_taken_for_settings(read, save, drive):
    save("one.json", '{"id": "1", "text": "http://a"}')
    save("wrapped.json", '{"data": [{"id": "2", "words": "b"}]}')
    save("cut.json", '{"data": [{"id": "3", "text": "see, //b"}, {"te')
    save("long.json", json.dumps({"data": [{"id": "4", "text": "c" * 1_100_000}]}))
    result = read(drive)
    assert sorted(result.texts) == ["1", "3", "4"]
    groups = {path: group(reason) for path, reason in result.reasons.items()}
    assert groups == {"wrapped.json": "columns not recognised", "cut.json": "corrupt or truncated"}


def test_secrets_and_generated_files_are_named_and_not_read(read, save, drive):
    key = "-----BEGIN PRIVATE KEY-----\n" + "A" * 64 + "\n-----END PRIVATE KEY-----\n"
    left_out = {
        "secret": {
            "prod.env": "A=b",
            "id_rsa": "a",
            "app-secrets.yaml": "a: b",
            "account.json": json.dumps({"private_key": key}),
            "deploy_key": key,
        },
        "generated": {
            "uv.lock": "a",
            "package-lock.json": "{}",
            "a.min.js": "a",
            "b.js": "a;" * 2000,
        },
        "too large": {"dump.sql": "a" * (limits.CODE_SIZE + 1)},
        "unsupported format: binary data": {"video.ts": "G\0\0\1"},
    }
    for files in left_out.values():
        for name, content in files.items():
            save(name, content)
    save("node_modules/a/index.js", "a")
    kept = {"secrets.md": "How to", "secrets.py": f'HEADER = "{key[:27]}"'}
    for name, content in kept.items():
        save(name, content)
    result = read(drive)
    assert result.texts == kept
    expected = {name: why for why, files in left_out.items() for name in files}
    groups = {path: group(reason) for path, reason in result.reasons.items()}
    assert groups == expected | {"node_modules": "generated"}

    assert list(read(drive / "app-secrets.yaml").texts) == ["app-secrets.yaml"]
    assert list(read(drive / "node_modules").texts) == ["a/index.js"]
    asked = read(drive, formats={"lock": "toml", "json": "code", "sql": "text"})
    assert set(asked.texts) - set(kept) == {"uv.lock", "dump.sql"}
