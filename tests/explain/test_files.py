"""A formula pasted beside a file gives what R gives for the two. The data are simulated."""

import numpy as np
import pandas as pd
import pytest

import refvar
from helpers import ROOT, column, rows, simulated_mentions
from refvar.explain.data import in_r_order

EXPERIMENT = ROOT / "data/example/simulated_experiment.csv"
READ = 'library(lme4); d <- read.csv("data.csv", stringsAsFactors = TRUE)'
CONTROL = 'control = glmerControl(optimizer = "bobyqa", tolPwrss = 1e-11)'


def fitting(formula, name="m"):
    return f"{name} <- glmer({formula}, d, binomial, {CONTROL})"


@pytest.fixture
def file(tmp_path):
    random, frame = np.random.default_rng(0), pd.read_csv(EXPERIMENT)
    frame = frame.assign(
        is_pro=(frame["Response"] == "pronoun").astype(int),
        Correct=np.where(frame["Response"] == "pronoun", "TRUE", "FALSE"),
        form=np.where(frame["Response"] == "name", random.choice(["NP", "Name"], len(frame)), "pro"),
        RoleC=np.where(frame["Role"] == "subject", 0.5, -0.5),
        Cue=random.choice(["weak", "Strong", "unknown"], len(frame)),
        n=random.integers(1, 30, len(frame)),
        rt=np.where(random.random(len(frame)) < 0.1, np.nan, random.gamma(4, size=len(frame))),
    )
    frame["yes"] = random.binomial(frame["n"], 0.3 + 0.3 * frame["is_pro"])
    frame.rename(columns={"Gender": "Gender match"}).to_csv(tmp_path / "data.csv", index=False, na_rep="NA")
    return tmp_path / "data.csv"


@pytest.mark.parametrize(
    "formula",
    [
        "Response ~ Role * Gender.match + (1 + Role | Participant) + (1 | Item)",
        "as.factor(is_pro) ~ RoleC * scale(n) + rt + (RoleC || Participant) + (1 + Gender.match | Item)",
        'form == "pro" ~ 0 + Cue + poly(n, 2) + offset(log(n)/10) + (0 + Role | Participant)',
        "Correct ~ Role/Cue + poly(rt, 2, raw = TRUE) + (1 | Participant/Role)",
        "cbind(yes, n - yes) ~ Role + log(n) + (1 | Participant) + (0 + RoleC | Participant) + (1 | Item)",
    ],
)
def test_lme4_gives_the_same_for_the_same_formula(empty_db, in_r, file, formula):
    table = empty_db.explain(file, formula, glmer=file.parent)
    asked = ("fixef(m)", "sqrt(diag(vcov(m)))", "c(logLik(m), AIC(m), BIC(m))")
    estimates, errors, fit = in_r(file.parent, *asked, first=f"{READ}; {fitting(formula)}")
    assert list(table["estimate"]) == pytest.approx(estimates, abs=0.003)
    assert list(table["se"]) == pytest.approx(errors, rel=0.01)
    assert rows(empty_db, "SELECT log_likelihood, aic, bic FROM explain_fits") == [
        pytest.approx(fit, abs=0.01)
    ]
    [exported] = in_r(file.parent, 'fixef(get(ls(pattern = "_model$")))')
    assert list(table["estimate"]) == pytest.approx(exported, abs=0.02)


def test_pairs_are_those_of_emmeans(empty_db, in_r, file):
    formula = "Response ~ Cue * Role + Role:log(n) + Gender.match + (1 + Role | Participant)"
    asked = ["Cue", "Cue | Role", "Role | Cue", "Cue * Gender.match"]
    table = empty_db.explain(file, formula, pairs=asked, contrasts="helmert")
    columns = {"estimate": "estimate", "se": "SE", "low": "asymp.LCL", "p": "p.value"}
    listed = ", ".join(f"summary(pairs(emmeans(m, ~ {one})), infer = TRUE)" for one in asked)
    found = in_r(
        file.parent,
        *(f'unlist(lapply(all, `[[`, "{name}"))' for name in columns.values()),
        first=f"{READ}; {fitting(formula)}; all <- list({listed})",
        package="emmeans",
    )
    for name, expected in zip(columns, found, strict=True):
        assert list(table[name]) == pytest.approx(expected, abs=0.002)
    assert table.loc[3, ["within", "a", "b"]].tolist() == ["Role = object", "Strong", "unknown"]


def test_nested_models_and_members_are_those_of_lme4(empty_db, in_r, file):
    smaller, larger = (
        "Response ~ Role + (1 | Participant)",
        "Response ~ Role + rt + (Role | Participant) + (1 | Item)",
    )
    empty_db.explain(file, smaller, name="small")
    table = empty_db.explain(file, larger, against="small")
    first = f"{READ}; d <- na.omit(d); {fitting(smaller, 's')}; {fitting(larger)}; a <- anova(s, m)"
    asked = ("c(a$Chisq[2], a$Df[2], a$`Pr(>Chisq)`[2])", "rev(a$AIC)", "fixef(s)", "r$condval", "r$condsd")
    test, aic, estimates, modes, errors = in_r(
        file.parent, *asked, first=f"{first}; r <- as.data.frame(ranef(m))"
    )
    assert table.loc[0, ["chi_squared", "df", "p"]].tolist() == pytest.approx(test, abs=0.01)
    assert list(table["aic"]) == pytest.approx(aic, abs=0.01)
    both = empty_db.sql("FROM explain_side_by_side WHERE grouped_by IS NULL ORDER BY position")
    assert list(both["estimate_2"]) == pytest.approx([*estimates, np.nan], abs=0.002, nan_ok=True)
    members = empty_db.sql("FROM explain_members WHERE run = 'explain:data.csv' ORDER BY position")
    assert list(members["estimate"]) == pytest.approx(modes, abs=0.003)
    assert list(members["se"]) == pytest.approx(errors, abs=0.003)


@pytest.mark.parametrize("bar", ["|", "||"])
def test_no_test_depends_on_the_coding(empty_db, file, bar):
    def tests(start="", **options):
        formula = f"Response ~ {start}Cue + Role * `Gender match` + (1 + Role + Cue {bar} Participant)"
        return list(empty_db.explain(file, formula, show="tests", **options)["chi_squared"])

    expected = pytest.approx(tests(), abs=0.01)
    assert tests(contrasts="sum", levels={"Cue": "weak,unknown"}) == expected
    assert tests(contrasts="helmert", reference={"Role": "subject"}) == expected
    assert tests("0 + ", contrasts="deviation") == expected


def test_it_needs_no_database_and_keeps_the_files_names(cli, file):
    code, output, _ = cli(
        "explain", file, "--formula", "is_pro ~ RoleC + Cue + (1 | Participant)", "--format", "csv"
    )
    assert code == 0
    assert [line.split(",")[:3] for line in output.splitlines()[2:]] == [
        ["is_pro = 1", "RoleC", ""],
        ["is_pro = 1", "Cue", "unknown"],
        ["is_pro = 1", "Cue", "weak"],
    ]
    assert (
        cli("sql", "SELECT run, is_current FROM runs", "--format", "csv")[1].split()[1] == "explain:data.csv,"
    )
    assert (
        "data.csv has no column 'rle'. Did you mean role?"
        in cli("explain", file, "--formula", "is_pro ~ Rle")[2]
    )
    assert "no such file or source" in cli("explain", "dta.csv", "--formula", "is_pro ~ Role")[2]


def test_a_spreadsheets_export_gives_the_same(empty_db, file, tmp_path):
    formula, where = "Correct ~ rt + factor(RoleC)", "n > 9 AND Gender.match = 'same'"
    frame, expected = pd.read_csv(file), empty_db.explain(file, formula, where=where)
    assert rows(empty_db, "SELECT n + dropped FROM explain_fits") == [
        (len(frame.query("n > 9 and `Gender match` == 'same'")),)
    ]
    (tmp_path / "german.csv").write_text("Title\n\n" + frame.to_csv(sep=";", decimal=",", index=False))
    frame.to_excel(tmp_path / "book.xlsx", index=False)
    for same in (tmp_path / "german.csv", tmp_path / "book.xlsx", frame):
        pd.testing.assert_frame_equal(empty_db.explain(same, formula, where=where), expected)


def test_levels_and_labels_change_only_the_presentation(empty_db, file, tmp_path):
    plain = empty_db.explain(file, "Response ~ Cue + log(n)", reference={"Cue": "weak"})
    labels = {"Cue": "Kind of cue", "Cue:unknown": "none", "log(n)": "Length_(log)"}
    table = empty_db.explain(
        file,
        "Response ~ Cue + log(n)",
        levels={"Cue": ["weak", "unknown"]},
        labels=labels,
        out=tmp_path / "out",
    )
    assert list(table["estimate"]) == pytest.approx(list(plain["estimate"][[0, 2, 1, 3]]))
    assert list(table["value"][1:3]) == ["none", "Strong"]
    assert "Kind of cue (vs. weak)" in table.attrs["latex"] and r"Length\_(log)" in table.attrs["latex"]
    assert (tmp_path / "out" / "figures" / "explain-effect-Kind_of_cue.pdf").exists()


def test_members_that_may_be_people_are_numbered(empty_db, file, tmp_path, caplog):
    formula = "Response ~ (1 | Participant) + (1 | Item)"
    table = empty_db.explain(file, formula, show="members", out=tmp_path / "out")
    assert list(table["member"][[0, 39, 40, 41]]) == ["#01", "#40", "1", "2"]
    assert "#40 is P40" in caplog.text
    assert not any(b"P40" in path.read_bytes() for path in (tmp_path / "out").rglob("*.*"))
    assert (tmp_path / "out" / "figures" / "explain-members-Participant.pdf").exists()


def test_pooled_sources_and_files_keep_their_people_apart(empty_db, tmp_path):
    parts = {name: simulated_mentions(seed=seed) for seed, name in enumerate(("one", "two"))}
    together = pd.concat(part.assign(source=name) for name, part in parts.items())
    expected = empty_db.explain(together, "pronoun ~ source * animacy + (1 | source:speaker)")
    for name, part in parts.items():
        empty_db.load(part, name)
        part.to_csv(tmp_path / f"{name}.csv")
    for pooled in (list(parts), sorted(tmp_path.glob("*.csv"))):
        found = empty_db.explain(pooled, "pronoun ~ source * animacy + (1 | speaker)")
        pd.testing.assert_frame_equal(found, expected, atol=1e-4)
    assert column(empty_db, "SELECT DISTINCT group_count FROM explain_groups") == [24]
    default = empty_db.explain(list(parts)).attrs["formula"]
    assert default == "form ~ grammatical_role + animacy + source + (1 | speaker) + (1 | document)"
    with pytest.raises(refvar.RefvarError, match="either sources or files"):
        empty_db.explain(["one", tmp_path / "two.csv"], "pronoun ~ animacy")


def test_experiments_on_one_corpus_share_their_slots(db):
    groups = db.explain(["wsj_human", "wsj_gpt4"], "pronoun ~ source + (1 | slot)", show="groups")
    assert list(groups["group_count"]) == column(
        db, "SELECT count(DISTINCT slot) FROM choices WHERE source LIKE 'wsj%'"
    )
    with pytest.raises(refvar.RefvarError, match="wsj has no value of word_distance"):
        db.explain(["wsj", "vareg"], "pronoun ~ source + word_distance")


def test_the_table_comes_as_a_word_document(cli, file, tmp_path):
    import docx

    formula = "Response ~ Role + n + (Role | Participant)"
    for name in ("a.docx", "b.docx"):
        assert cli("explain", file, "--formula", formula, "--label", "n=a_b <\x01>", "--output", name)[
            :2
        ] == (0, "")
    assert (tmp_path / "a.docx").read_bytes() == (tmp_path / "b.docx").read_bytes()
    [table] = docx.Document(tmp_path / "a.docx").tables
    lines = {row.cells[0].text: [cell.text for cell in row.cells[1:]] for row in table.rows}
    assert lines["Term"][:6] == ["Estimate", "SE", "z", "p", "OR", "95% CI of OR"]
    with refvar.connect() as database:
        [(estimate, z)] = rows(
            database, "SELECT estimate, z FROM explain_coefficients WHERE value = 'subject'"
        )
    assert lines["subject"][0:3:2] == [f"{estimate:.2f}", f"{z:.2f}"]
    assert {"a_b < >", "Intercept with Role: subject"} <= lines.keys()


def test_values_are_sorted_as_in_r(in_r, tmp_path):
    values = [
        "Ø",
        "pro",
        "+pro",
        "-pro",
        "NP_full",
        "NP1",
        "<5",
        "5-10",
        ">10",
        "a b",
        "ab",
        "Ab",
        "a.b",
        "né",
        "nf",
    ]
    listed = ", ".join(f'"{value}"' for value in values)
    [ranks] = in_r(tmp_path, f"rank(c({listed}))", first='icuSetCollate(locale = "en_US")')
    assert in_r_order(values) == [values[place] for place in np.argsort(ranks)]


def test_a_slope_need_not_be_centred(empty_db, file):
    centred, plain = (
        empty_db.explain(file, f"Response ~ {term} + ({term} | Participant)", show="fit")
        for term in ("RoleC", "I(RoleC + 2000)")
    )
    pd.testing.assert_frame_equal(centred, plain, rtol=1e-4)


def test_a_pooled_factor_named_like_people_keeps_its_values(empty_db, tmp_path):
    for seed in (0, 1):
        simulated_mentions(seed=seed).rename(columns={"animacy": "subject"}).to_csv(tmp_path / f"{seed}.csv")
    assert len(empty_db.explain(sorted(tmp_path.glob("*.csv")), "pronoun ~ subject")) == 2


def test_no_id_is_stored_or_written(empty_db, tmp_path):
    frame = pd.read_csv(EXPERIMENT).assign(ID=lambda rows: 987600 + rows.index % 9)
    frame = frame.rename(columns={"Participant": "Who"})
    options = {
        "against": "Response ~ ID + (1 | Who)",
        "where": "Who <> 'P03'",
        "out": tmp_path,
        "glmer": tmp_path,
    }
    empty_db.explain(frame, "Response ~ ID", **options)
    written = "".join(
        path.read_text() for ending in ("csv", "tex", "R") for path in tmp_path.rglob(f"*.{ending}")
    )
    assert "P03" not in written and "987601" not in written and "#2" in written
