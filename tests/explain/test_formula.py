import pytest
from hypothesis import given
from hypothesis import strategies as st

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
        ("cbind(a, b) ~ c", "left of ~"),
        ("y ~ a ~ b", "left of ~"),
        ("y ~ a +", "ends where a name"),
        ("y ~ (a + b", "ends where an operator or"),
        ("y ~ a b", "has 'b' where an operator"),
        ("y ~ .", "cannot be read from '.'"),
        ("y ~ a %in% b", "cannot be read from '%in% b'"),
        ("y ~ I(x > 2)", "refvar features add"),
        ("y ~ __import__('os').system('true')", "cannot be read"),
        ("y ~ eval(x)", r"eval\(x\) is not supported"),
        ("y ~ poly(x, 2)", r"x \+ I\(x\^2\)"),
        ("y ~ log(scale(x))", "not supported"),
        ("y ~ x^2", r"Write I\(x\^2\)"),
        ("y ~ x/10", "For arithmetic"),
        ("y ~ log(2)", "names no column"),
        ("y ~ 0 + a", "without an intercept"),
        ("y ~ a - 1", "without an intercept"),
        ("y ~ (x | g)", r"correlated.*\(x \|\| g\)"),
        ("y ~ (0 + x + z | g)", "correlated"),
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


@given(st.lists(st.sampled_from([*"ab012()+-*/:^|,=~", "||", "log(", "scale(", "factor("]), max_size=12))
def test_any_text_is_read_or_refused_plainly(words):
    try:
        formula = read_formula(f"y ~ {' '.join(words)}")
    except RefvarError:
        return
    assert formula.terms[0] == ()
