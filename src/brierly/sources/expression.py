"""SQL expressions, checked word by word. Only listed words reach Polars, so none names a file."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

import polars as pl

from brierly.errors import InputError, listed, printable, quoted
from brierly.frozen import frozen
from brierly.sources.names import find, not_found
from brierly.sources.options import LONGEST_EXPRESSION

_TOKEN = re.compile(
    r"""\s*(?:(?P<text>'(?:[^']|'')*')
    |(?P<quoted>"(?:[^"]|"")+"|`[^`]+`)
    |(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?(?![\w.]))
    |(?P<name>\w[\w.]*)
    |(?P<mark><=|>=|<>|!=|==|--|/\*|[-+*/%<>=(),])
    |(?P<other>\S))""",
    re.VERBOSE,
)
_KEYWORDS = "and or not in is null between like ilike case when then else end true false"
KEYWORDS = frozenset(_KEYWORDS.split())
_FUNCTIONS = (
    "abs ceil coalesce exp floor greatest least length ln log10 lower mod nullif pow power round "
    "sign sqrt starts_with ends_with substr trim upper year month day"
)
FUNCTIONS = frozenset(_FUNCTIONS.split())
COMPARISONS = frozenset({"<", "<=", ">", ">=", "=", "==", "<>", "!="})
ARITHMETIC = frozenset("+-*/%")
_BETWEEN_SUMS = COMPARISONS | {","} | KEYWORDS - {"null", "true", "false"}
# Polars rounds a half to even. Two ulps more take it away from zero, as SQL does.
_AWAY_FROM_ZERO = ") * 1.0000000000000004e0"
_DEEPEST = 30

# By name, in the order in which they are needed: each sum, and the size of its terms in all.
Sums = dict[str, tuple[pl.Expr, pl.Expr]]


@frozen
class Token:
    """`kind` is column, text, number, keyword, function or mark."""

    kind: str
    value: str


@frozen
class Expression:
    sql: str
    option: str
    tokens: tuple[Token, ...]

    @classmethod
    def parse(
        cls, sql: str, option: str, columns: Sequence[str], source: str = "the table"
    ) -> "Expression":
        if (whole := find(sql, columns)) is not None:
            return cls(sql, option, (Token("column", whole),))
        if len(sql) > LONGEST_EXPRESSION:
            raise InputError(
                f"{option} is longer than the limit of {LONGEST_EXPRESSION:,} characters.",
                code="too_large",
                option=option.lstrip("-"),
            )
        if re.fullmatch(r"[\w. ]*", sql) and not KEYWORDS & set(sql.lower().split()):
            raise not_found(sql, option, columns, source)
        tokens = []
        for token in _tokens(sql, option):
            if token.kind == "column" or (token.value == "end" and not _has_case(sql)):
                if (column := find(token.value, columns)) is None:
                    error = not_found(token.value, option, columns, source)
                    raise InputError(
                        f"{error} In an expression, write text in 'single quotes', "
                        'and a name with spaces in "double quotes".',
                        code=error.code,
                        option=error.option,
                        column=error.column,
                    )
                token = Token("column", column)
            tokens.append(token)
        expression = cls(sql, option, tuple(tokens))
        if not expression.columns:
            raise expression.refuse("uses no column. Name at least one.")
        expression.compile()
        return expression

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(t.value for t in self.tokens if t.kind == "column"))

    def refuse(self, problem: str) -> InputError:
        return InputError(
            f"{self.option} {quoted(self.sql)} {problem}",
            code="bad_expression",
            option=self.option.lstrip("-"),
        )

    def compile(self, constants: dict[int, str] | None = None) -> tuple[pl.Expr, Sums]:
        """Columns become c0, c1, ...; `constants` names a stand-in for tokens, by position.

        Each stretch of arithmetic is taken out as a column, so that its rounding can be undone.
        """
        words: list[str] = []
        rounded: set[int] = set()  # The depths at which a first argument of round() is open.
        depth = 0
        for position, token in enumerate(self.tokens):
            if token.kind == "mark" and token.value in ",)" and depth in rounded:
                words.append(_AWAY_FROM_ZERO)
                rounded.remove(depth)
            depth += (token == Token("mark", "(")) - (token == Token("mark", ")"))
            if constants and position in constants:
                words.append(constants[position])
            elif token.kind == "column":
                words.append(f"c{self.columns.index(token.value)}")
            elif token.kind == "text":
                words.append("'" + token.value.lower().replace("'", "''") + "'")
            elif token.kind == "number" and not token.value.isdigit():
                # Polars would compare text with a bare 2.5 letter by letter.
                words.append(f"cast({token.value} as double)")
            elif token.value == "(" and words[-1:] == ["round"]:
                words += ["(", "("]
                rounded.add(depth)
            else:
                # Text is compared in lower case throughout.
                words.append("lower" if token.value == "upper" else token.value)
        try:
            # The brackets keep a stray last word from being taken as an alias.
            pl.sql_expr(f"({' '.join(words)})")
            sums: Sums = {}
            return pl.sql_expr(_grouped(iter(words), sums)), sums
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            raise self.refuse(
                'is neither a column nor an SQL expression such as "obs > 0.2".'
            ) from None


def _grouped(words: Iterator[str], sums: Sums) -> str:
    """Sound SQL up to the end of its bracket or case, with a name in place of each sum."""
    items: list[str] = []
    closing = ""
    for word in words:
        if word in (")", "end", _AWAY_FROM_ZERO):
            closing = word
            break
        opening = items.pop() if word == "(" and items and items[-1] in FUNCTIONS else ""
        items.append(f"{opening}{word} {_grouped(words, sums)}" if word in ("(", "case") else word)
    stretches = groupby(items, _BETWEEN_SUMS.__contains__)
    return " ".join([*(_named([*stretch], sums) for _, stretch in stretches), closing])


def _named(items: list[str], sums: Sums) -> str:
    if ARITHMETIC.isdisjoint(items[1:]):
        return " ".join(items)
    terms = [items[0]]
    for before, item in pairwise(items):
        if item in ("+", "-") and before not in ARITHMETIC:
            terms.append("")
        else:
            terms[-1] += f" {item}"
    size = pl.sum_horizontal(pl.sql_expr(term).cast(pl.Float64).abs() for term in terms)
    sums[name := f"s{len(sums)}"] = pl.sql_expr(" ".join(items)), size
    return name


def is_simple_expression(sql: str) -> bool:
    """Whether it is one comparison or difference of columns and constants, perhaps in sign()."""
    if len(sql) > LONGEST_EXPRESSION:
        return False
    try:
        tokens = _tokens(sql, "")
    except InputError:
        return False
    shapes = {"column": "c", "number": "n", "text": "t"}
    words = {"true": "t", "false": "t", "sign": "s"} | dict.fromkeys(COMPARISONS, "=")
    shape = "".join(
        shapes.get(t.kind) or words.get(t.value, f"{t.value[:1].upper()}") for t in tokens
    )
    operand = "(?:c|t|-?n)"
    side = f"{operand}(?:-{operand})?"
    body = f"{side}(?:={side})?"
    return re.fullmatch(rf"{body}|s\({body}\)", shape) is not None


def sql_name(column: str) -> str:
    """A column as an expression must name it."""
    return printable(column if column.isidentifier() else f"`{column}`")


def _has_case(sql: str) -> bool:
    return re.search(r"(?i)\bcase\b", sql) is not None


def _tokens(sql: str, option: str) -> list[Token]:
    def refuse(problem: str) -> InputError:
        return InputError(
            f"{option} {quoted(sql)} {problem}", code="bad_expression", option=option.lstrip("-")
        )

    tokens, depth = [], 0
    for found in _TOKEN.finditer(sql):
        kind = str(found.lastgroup)
        word = found[kind]
        if kind == "other" or word in ("--", "/*") or printable(word) != word:
            raise refuse(f"has {quoted(word)}, which an expression cannot hold.")
        if kind in ("text", "quoted"):
            inner = word[1:-1].replace(word[0] * 2, word[0])
            tokens.append(Token("text" if kind == "text" else "column", inner))
        elif kind != "name":
            depth += (word == "(") - (word == ")")
            if not 0 <= depth <= _DEEPEST:
                raise refuse(f"has brackets that do not match, or more than {_DEEPEST} deep.")
            tokens.append(Token(kind, word))
        elif word.lower() == "select":
            raise refuse("holds a subquery. Only columns of the same row can be used.")
        elif word.lower() in KEYWORDS:
            tokens.append(Token("keyword", word.lower()))
        elif not sql[found.end() :].lstrip().startswith("("):
            tokens.append(Token("column", word))
        elif word.lower() in FUNCTIONS:
            tokens.append(Token("function", word.lower()))
        else:
            known = listed(sorted(FUNCTIONS), len(FUNCTIONS))
            raise refuse(f"calls {quoted(word)}. The functions are {known}.")
    return tokens
