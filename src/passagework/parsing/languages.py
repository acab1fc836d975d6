"""The languages of source code and configuration, and how each one's definitions are found."""

import re
from typing import NamedTuple


class Language(NamedTuple):
    name: str
    suffixes: str
    grammar: str | None = None
    """A tree-sitter package and its function, as `module:function`."""
    start: str | None = None
    """Without a grammar: the line that starts a definition, whose name is its matched group."""


def _grammar(name: str, suffixes: str, package: str = "", function: str = "language") -> Language:
    return Language(name, suffixes, f"tree_sitter_{package or name}:{function}")


_KEYWORD = (
    r"(?: {0,4}|\t)(?:(?:pub|export|public|private|static|abstract|async|local) +){0,3}\(?"
    r"(?i:def(?:p|n|un|module|macro|ine)?|fun|fn|func|function|sub|subroutine|procedure|class"
    r"|module|struct|interface|enum|message|service|type|contract) +\(?([\w.:!?-]+)"
)
_SQL = (
    r"(?i)create +(?:[a-z]+ +){0,4}?"
    r"(?:table|view|function|procedure|trigger|index|type|schema|sequence|macro) +"
    r"(?:if +not +exists +)?([\w.\"`\[\]]+)|(?:create|alter|drop|grant)\b"
)
_YAML = r"""(?:- +name: +["']?([^"'#\r\n]+)|["']?([\w./$][\w ./$-]*)["']?:(?:\s|$))"""
_SECTION = r"\[\[?([^\[\]=]+)\]\]?\s*(?:[#;]|$)"
_BRACED = r"([^\s{}#/][^{}=;]*)\{"
_XML = r"""(?: {0,4}|\t)<(?:[\w:.-]+ [^<>]*?\b(?:id|name)="([^"]+)"|([\w:.-]+)>\s*$)"""

LANGUAGES = (
    _grammar("python", ".py .pyi .pyw .bzl"),
    _grammar("javascript", ".js .mjs .cjs .jsx"),
    _grammar("typescript", ".ts .mts .cts", function="language_typescript"),
    _grammar("typescript", ".tsx", function="language_tsx"),
    _grammar("java", ".java"),
    _grammar("kotlin", ".kt .kts"),
    _grammar("scala", ".scala .sbt"),
    _grammar("go", ".go"),
    _grammar("rust", ".rs"),
    _grammar("c", ".c"),
    _grammar("c++", ".h .cc .cpp .cxx .hh .hpp .hxx .cu .cuh", "cpp"),
    _grammar("c#", ".cs", "c_sharp"),
    _grammar("swift", ".swift"),
    _grammar("ruby", ".rb .rake .gemspec"),
    _grammar("php", ".php", function="language_php"),
    _grammar("lua", ".lua"),
    _grammar("shell", ".sh .bash .zsh .ksh", "bash"),
    Language("perl", ".pl .pm", start=_KEYWORD),
    Language("powershell", ".ps1 .psm1", start=_KEYWORD),
    Language("elixir", ".ex .exs", start=_KEYWORD),
    Language("lisp", ".clj .cljs .el .lisp .scm", start=_KEYWORD),
    Language("julia", ".jl", start=_KEYWORD),
    Language("fortran", ".f90 .f95", start=_KEYWORD),
    Language("protobuf", ".proto", start=_KEYWORD),
    Language("graphql", ".graphql .gql", start=_KEYWORD),
    Language("r", ".r", start=r"([\w.]+) *(?:<-|=) *function\b"),
    Language("haskell", ".hs", start=r"(?:([\w']+) +::|(?:data|newtype|class) +(\w+))"),
    Language("sql", ".sql .ddl", start=_SQL),
    Language("css", ".css .scss .less", start=_BRACED),
    Language("make", ".mk .make", start=r"([\w%$][^:=#]*):(?!:?=)"),
    Language("cmake", ".cmake", start=r"(?i)(?:function|macro) *\( *(\w+)"),
    Language("dockerfile", ".dockerfile", start=r"(?i)from +(?:--\S+ +)?(?:\S+ +as +)?(\S+)"),
    Language("yaml", ".yaml .yml", start=_YAML),
    Language("toml", ".toml", start=_SECTION),
    Language("ini", ".ini .cfg .properties .service", start=_SECTION),
    Language("conf", ".conf", start=f"{_SECTION}|{_BRACED}"),
    Language("hcl", ".tf .hcl", start=_BRACED),
    Language("json", ".jsonc .json5", start=r'(?: {1,2}|\t)"([^"]+)" *:|    "([^"]+)" *: *[\[{]'),
    Language("xml", ".xml .xsd .xsl .xslt .csproj", start=_XML),
    Language("groovy", ".groovy .gradle", start=f"{_KEYWORD}|{_BRACED}"),
)
OTHER = Language(
    "", ".dart .zig .vb .m .erl .ml .sol .vue .svelte .bat .cmd .fish .awk .nix", start=_KEYWORD
)
BY_SUFFIX = {suffix: one for one in (*LANGUAGES, OTHER) for suffix in one.suffixes.split()}

_BY_NAME = {
    "makefile": ".mk", "gnumakefile": ".mk", "dockerfile": ".dockerfile",
    "containerfile": ".dockerfile", "jenkinsfile": ".groovy", "gemfile": ".rb", "rakefile": ".rb",
    "vagrantfile": ".rb", "pipfile": ".toml",
}  # fmt: skip
_BY_PROGRAM = {b"python": ".py", b"node": ".js", b"ruby": ".rb", b"perl": ".pl", b"sh": ".sh"}
_SHEBANG = re.compile(rb"#![^\n]*?(python|node|ruby|perl|sh)[\d.]*\b")


def usual_suffix(name: str, head: bytes) -> str | None:
    """For a file that is known by its name, such as `Dockerfile.dev`, or by its first line."""
    shebang = _SHEBANG.match(head)
    stem = name.rpartition("/")[2].partition(".")[0].lower()
    return _BY_PROGRAM[shebang[1]] if shebang else _BY_NAME.get(stem)
