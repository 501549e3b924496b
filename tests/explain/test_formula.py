from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import refvar
from refvar import RefvarError
from refvar.explain.models.formula import read_formula, term_name


@pytest.mark.parametrize(
    ("right", "terms"),
    [
        ("1", ""),
        ("a * b + c", "a b c a:b"),
        ("b:a + a + b", "a b b:a"),
        ("(a + b + c)^2 - a:b", "a b c a:c b:c"),
        ("(a + b):c + a:a", "a a:c b:c"),
        ("a/b/c", "a a:b a:b:c"),
        ("a + (b - a + c)", "a b c"),
        ("a \u2217 b +\n + offset(c) + (d + (1 | factor(g)))", "a b d a:b"),
        ("(a + b)^" + "9" * 5000, "a b a:b"),
        ("Word.Distance + `Ref type`", "word_distance ref_type"),
        ("log1p(X) + I(-x^2/3) + as.factor(y)", "log1p(x) I(-x^2/3) factor(y)"),
    ],
)
def test_terms_expand_as_in_r(right, terms):
    assert list(map(term_name, read_formula(f"y ~ {right}").terms)) == ["(Intercept)", *terms.split()]


@pytest.mark.parametrize(
    ("right", "expected"),
    [
        ("(1|a) + (1 | b)", [("a", "(Intercept)"), ("b", "(Intercept)")]),
        ("(1 | a/b)", [("a", "(Intercept)"), ("a b", "(Intercept)")]),
        ("(x * z || a:b)", [("a b", "(Intercept) x z x:z")]),
        ("(0 + x | a) + (z - 1 | a)", [("a", "x"), ("a", "z")]),
    ],
)
def test_random_terms(right, expected):
    found = read_formula(f"y ~ {right}").random
    assert [(" ".join(one.grouping), " ".join(map(term_name, one.terms))) for one in found] == expected


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("a + b", "left of ~"),
        ("~ a", "left of ~"),
        ("y ~ a ~ b", "left of ~"),
        ("y ~ a +", "ends where a name"),
        ("y ~ (a + b", "ends where an operator or"),
        ("y ~ a b", "has 'b' where an operator"),
        ("y ~ .", "cannot be read from '.'"),
        ("y ~ a %in% b", "cannot be read from '%in% b'"),
        ("y ~ I(x > 2)", "refvar features add"),
        ("y ~ __import__('os').system('true')", "cannot be read"),
        ("y ~ eval(x)", r"eval\(x\) is not supported"),
        ("y ~ log(scale(x))", "not supported"),
        ("y ~ x^2", r"Write I\(x\^2\)"),
        ("y ~ x/10", "For arithmetic"),
        ("y ~ log(2)", "names no column"),
        ("log(y) ~ a", "left of ~"),
        ("y == z ~ a", "left of ~"),
        ("y ~ ns(x, 2)", r"write poly\(x, 2\)"),
        ("y ~ 0 + (1 | g)", "no fixed term"),
        ("y ~ a:offset(x)", "not supported"),
        ("m <- glmer(y ~ a + (1 | g), family = binomial)", "the formula alone"),
        ("y ~ " + "(" * 200, "nested 30 deep"),
        ("y ~ (0 | g)", "no effect that could vary"),
        ("y ~ (1 | log(g))", "groups must be"),
        ("y ~ a + 1 | g", "in brackets"),
        ("y ~ a * (1 | g)", "in brackets"),
        ("y ~ " + "*".join("abcdefghijklmnopqrstuvwxyz"), "more than 100 terms"),
        ("y ~ " + "(" * 5000, "at most"),
    ],
)
def test_what_is_not_supported_is_refused(formula, message):
    with pytest.raises(RefvarError, match=message):
        read_formula(formula)


PIECES = [
    *"yab012()+-*/:^|,=~<`'\". ",
    *(
        "||",
        "==",
        "log(",
        "scale(",
        "factor(",
        "poly(",
        "offset(",
        "cbind(",
        "I(",
        "raw = T",
        "TRUE",
        '"u"',
        "(1|g)",
    ),
]
NOISE = st.lists(st.sampled_from(PIECES), max_size=10).map("".join)
NAMES = st.sampled_from(["y", "a", "b", "x", "g", "n", "form", "one"])
TERMS = st.recursive(
    NAMES | st.sampled_from(["0", "1", "2"]),
    lambda inner: (
        st.builds("{1}{0}{2}".format, st.sampled_from("++*:/-^"), inner, inner)
        | st.builds("({1} {0} {2})".format, st.sampled_from(["|", "||"]), inner, NAMES)
        | st.builds(
            str.format,
            st.sampled_from(["log({})", "scale({})", "factor({})", "poly({}, 2)", "offset({})"]),
            inner,
        )
    ),
    max_leaves=4,
)


@settings(max_examples=1500)
@given(st.one_of(st.text(), NOISE, NOISE.map("y ~ {}".format), NOISE.map("{} ~ a".format)))
def test_any_text_is_read_or_refused_plainly(text):
    with suppress(RefvarError):
        assert read_formula(text).terms


@pytest.fixture(scope="module")
def database():
    with refvar.connect(":memory:") as opened:
        yield opened


@settings(max_examples=150)
@given(
    st.sampled_from(["y", "y", "a == 'u'", "cbind(x, n)", "n > 1"]), st.lists(TERMS, min_size=1, max_size=2)
)
def test_any_formula_gives_a_model_or_a_plain_error(database, left, terms):
    random = np.random.default_rng(0)
    values = {"y": [0, 1], "a": ["u", "v"], "b": ["p", "q", "r"], "x": range(5), "g": list("ABCDEF")}
    values |= {"n": [1, 2], "form": ["name", "other"], "one": ["same"]}
    frame = pd.DataFrame({name: random.choice(list(own), 90) for name, own in values.items()})
    with suppress(RefvarError):
        table = database.explain(frame, f"{left} ~ {' + '.join(terms)}")
        assert (table["se"].notna() | table["note"].notna()).all()
