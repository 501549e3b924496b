"""What `Predictor.realise` may and may not write."""

import pickle
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from refvar.errors import RefvarError

CAST = {
    "a": {"name": "Ada", "pronoun": "she"},
    "m": {"name": "Mary", "pronoun": "she"},
    "t": {"name": "Tom", "pronoun": "he"},
    "s": {"name": "Sam", "pronoun": "they"},
    "y": {"name": "the Yankees", "pronoun": "they"},
    "c": {"name": "Acme", "pronoun": "it"},
    "g": {"name": "Globex", "pronoun": "it"},
    "x": {"name": "Kim"},
}
FULL = {
    "a": {
        "name": "Ada Quill",
        "short_name": "Quill",
        "description": ["the engineer", "the inventor"],
        "pronoun": "she",
    },
    "m": {"name": "Mary Lode", "short_name": "Lode", "description": "the banker", "pronoun": "she"},
    "t": {"name": "Tom Vane", "short_name": "Vane", "pronoun": "he"},
}
ROLES = {"s": "subject", "o": "object", "p": "possessive"}


def spelt(short):
    """{as} stands for {a:subject}."""
    return re.sub(r"\{(\w)([sop])\b", lambda gap: f"{{{gap[1]}:{ROLES[gap[2]]}", short)


def versions(model, template, referents=CAST, draws=60, **options):
    return {model.realise(spelt(template), referents, seed=seed, **options).text for seed in range(draws)}


@pytest.mark.parametrize(
    ("template", "only"),
    [
        # Reflexives
        ("{as} blamed {ao}.", "Ada blamed herself."),
        ("{ys} were proud of {yo}.", "The Yankees were proud of themselves."),
        ("{as} sat down and poured {ao} a drink.", "Ada sat down and poured herself a drink."),
        ("{as}, who was tired, blamed {ao}.", "Ada, who was tired, blamed herself."),
        ("{as}, whom {ts} loved, blamed {ao}.", "Ada, whom Tom loved, blamed herself."),
        ("{as} wanted to teach {ao}.", "Ada wanted to teach herself."),
        ("{as} made a name for {ao}.", "Ada made a name for herself."),
        ("{as} told {to} about {ao}.", "Ada told Tom about herself."),
        ("{as} looked after {ao}.", "Ada looked after herself."),
        ("{as} knew {ao} well.", "Ada knew herself well."),
        ("{as} was hurting {ao}.", "Ada was hurting herself."),
        ("{cs} renamed {co}.", "Acme renamed itself."),
        ("{as} once called {ao} a poet.", "Ada once called herself a poet."),
        ("{as} learned how to defend {ao}.", "Ada learned how to defend herself."),
        ("{as} fell while washing {ao}.", "Ada fell while washing herself."),
        (
            "{as}, born in London, England, taught {ao} Greek.",
            "Ada, born in London, England, taught herself Greek.",
        ),
        ("{as} visited Paris and Rome by {ao}.", "Ada visited Paris and Rome by herself."),
        ("[{as}](ada.html) blamed {ao}.", "[Ada](ada.html) blamed herself."),
        ("{as} went to the shop to buy {ao} a hat.", "Ada went to the shop to buy herself a hat."),
        ("{as} felt ashamed of {ao}.", "Ada felt ashamed of herself."),
        ("{as} kept telling {ao} lies.", "Ada kept telling herself lies."),
        ("{as} has always thought of {ao} as a poet.", "Ada has always thought of herself as a poet."),
        ("{as} was not {ao} that day.", "Ada was not herself that day."),
        ("> Then {as} blamed\n> {ao}.", "> Then Ada blamed\n> herself."),
        ("{ts} asked {ao} to introduce {ao}.", "Tom asked Ada to introduce herself."),
        ("{ts} thinks highly of {to}.", "Tom thinks highly of himself."),
        ("{as} kept the news to {ao}.", "Ada kept the news to herself."),
        ("{as} has no thoughts of harming {ao}.", "Ada has no thoughts of harming herself."),
        ("{as} denies wanting to hurt {ao}.", "Ada denies wanting to hurt herself."),
        ("{as} watched {to} wash {to}.", "Ada watched Tom wash himself."),
        ("To calm {ao}, {as} counted.", "To calm herself, Ada counted."),
        ("Pouring {ao} a drink, {as} sat.", "Pouring herself a drink, Ada sat."),
        ("{as} met {mo}. To calm {ao}, {as} counted.", "Ada met Mary. To calm herself, Ada counted."),
        # Another clause, or no subject
        ("{ts} visited {ao} to thank {ao}.", "Tom visited Ada to thank her."),
        ("{ts} has a nurse to help {to}.", "Tom has a nurse to help him."),
        ("{ts} never forgot {ap} kindness to {to}.", "Tom never forgot Ada's kindness to him."),
        ("{ts} said winning means everything to {to}.", "Tom said winning means everything to him."),
        ("{ts} heard someone talking to {to}.", "Tom heard someone talking to him."),
        ("{ts} founded {co} and owns half of {co}.", "Tom founded Acme and owns half of it."),
        ("To calm {ao}, {ts} sang.", "To calm Ada, Tom sang."),
        ("{as} said nothing could stop {ao}.", "Ada said nothing could stop her."),
        ("{as} scored before {ms} fouled {ao}.", "Ada scored before Mary fouled her."),
        ("When {as} arrived, police arrested {ao}.", "When Ada arrived, police arrested her."),
        ("After {as} resigned, colleagues spoke to {ao}.", "After Ada resigned, colleagues spoke to her."),
        ("{as} arrived, but nobody greeted {ao}.", "Ada arrived, but nobody greeted her."),
        ("{as} fell ill and doctors treated {ao}.", "Ada fell ill and doctors treated her."),
        ("{as} fell ill and doctors cared for {ao}.", "Ada fell ill and doctors cared for her."),
        ("{as} announced the board had fired {ao}.", "Ada announced the board had fired her."),
        (
            "{as} told reporters the decision surprised {ao}.",
            "Ada told reporters the decision surprised her.",
        ),
        ("{as} said on Monday critics had misread {ao}.", "Ada said on Monday critics had misread her."),
        ("{as} thanked the fans for supporting {ao}.", "Ada thanked the fans for supporting her."),
        ("{as} begged the doctor to help {ao}.", "Ada begged the doctor to help her."),
        ("{as} received a prize named after {ao}.", "Ada received a prize named after her."),
        ("{as} read the letters sent to {ao}.", "Ada read the letters sent to her."),
        ("{as} had a great career ahead of {ao}.", "Ada had a great career ahead of her."),
        ("{as} won, making {ao} the champion.", "Ada won, making her the champion."),
        ("{as} regretted people ignored {ao}.", "Ada regretted people ignored her."),
        ("{as} said that {ts} admired {ao}.", "Ada said that Tom admired her."),
        ("{as} said the king admired {ao}.", "Ada said the king admired her."),
        ("{as} knew people spoke of {ao}.", "Ada knew people spoke of her."),
        ("{as} asked {to} to help {ao}.", "Ada asked Tom to help her."),
        ("{as} asked the king to write to {ao}.", "Ada asked the king to write to her."),
        ("{as} left, and the crowd cheered {ao}.", "Ada left, and the crowd cheered her."),
        ("{as} met a man who admired {ao}.", "Ada met a man who admired her."),
        ("{as} took the book with {ao}.", "Ada took the book with her."),
        ("{ap} mother taught {ao}.", "Ada's mother taught her."),
        ("{as} said that {as} was tired.", "Ada said that she was tired."),
        # Possessors
        ("{as} sold {ap} house.", "Ada sold her house."),
        ("{as} and {ap} mother left.", "Ada and her mother left."),
        ("{ts} thanked {ao} for {ap} help.", "Tom thanked Ada for her help."),
        ("{as} showed {mo} {ap} notes.", "Ada showed Mary her own notes."),
        ("{as} showed {mo} {ap} own notes.", "Ada showed Mary her own notes."),
        ("{as} thanked {mo} for {mp} help.", "Ada thanked Mary for her help."),
        ("{as} told {mo} about {mp} plans.", "Ada told Mary about Mary's plans."),
        ("{as} told {mo} to pack {mp} bags.", "Ada told Mary to pack her bags."),
        ("{as} told {mo} to pack {ap} bags.", "Ada told Mary to pack Ada's bags."),
        ("{as} won. The prize is {ap}.", "Ada won. The prize is Ada's."),
        ("{as} met {mo} and {mp} son.", "Ada met Mary and her son."),
        # Competitors
        ("{ms} and {as} left because {as} was ill.", "Mary and Ada left because Ada was ill."),
        ("{ms} and {as} drove to {ap} house.", "Mary and Ada drove to Ada's house."),
        ("{ms} beat {ao} and {ap} coach was cross.", "Mary beat Ada and Ada's coach was cross."),
        ("{as} has a daughter. {as} is a lawyer.", "Ada has a daughter. Ada is a lawyer."),
        ("{ts} came. The doctor left. {ts} was tired.", "Tom came. The doctor left. Tom was tired."),
        ("{ss} met two clients. {ss} signed.", "Sam met two clients. Sam signed."),
        (
            "{ys} won. The fans went wild. {ys} left.",
            "The Yankees won. The fans went wild. The Yankees left.",
        ),
        ("{as} told {ap} mother that {as} would go.", "Ada told her mother that she would go."),
        ("{as} wrote to {mo}. {as} was tired.", "Ada wrote to Mary. Ada was tired."),
        ("{as} wrote to {mo}. {ms} was tired.", "Ada wrote to Mary. Mary was tired."),
        ("{as} wrote to {xo}. {as} was tired.", "Ada wrote to Kim. Ada was tired."),
        ("{cs} bought {go}. {cs} grew.", "Acme bought Globex. Acme grew."),
        ("{cs} sold to {go}. {cs} grew. {gs} fell.", "Acme sold to Globex. Acme grew. Globex fell."),
        ("{ys} won. {as} met {to}. {ys} left.", "The Yankees won. Ada met Tom. The Yankees left."),
        ("{as} met the queen. She smiled at {ao}.", "Ada met the queen. She smiled at Ada."),
        ("{as} came. Rain fell. Night came. {as} left.", "Ada came. Rain fell. Night came. Ada left."),
        ("{cs} merged with {go}. {cp} founder left.", "Acme merged with Globex. Acme's founder left."),
        ("{ss} married {to}. {ss} moved.", "Sam married Tom. Sam moved."),
        (
            "{ms} came. A portrait of {ao} hung there. {as} had died.",
            "Mary came. A portrait of Ada hung there. Ada had died.",
        ),
        ("{ms} thought {as} knew {as} was ill.", "Mary thought Ada knew Ada was ill."),
        # Words that do not go with a pronoun
        ("{as} came. Chief executive {as} spoke.", "Ada came. Chief executive Ada spoke."),
        ("{as} came. The 45-year-old {as} spoke.", "Ada came. The 45-year-old Ada spoke."),
        ("{as} came. A tired {as} left.", "Ada came. A tired Ada left."),
        ("{as} came. Fans cheered goalkeeper {ao}.", "Ada came. Fans cheered goalkeeper Ada."),
        ("{as} came. The crowd loves singer {ao}.", "Ada came. The crowd loves singer Ada."),
        ("{as} came. Then actress {as} spoke.", "Ada came. Then actress Ada spoke."),
        ("{as} came. It was won by striker {ao}.", "Ada came. It was won by striker Ada."),
        ("{as} came. Police picked up {ao}.", "Ada came. Police picked up Ada."),
        ("{as} came. {ts} and {as} left.", "Ada came. Tom and Ada left."),
        ("{ys} came. {ys} is a team.", "The Yankees came. The Yankees is a team."),
        ("{as} came. Prime Minister {as} spoke.", "Ada came. Prime Minister Ada spoke."),
        ("{as} came. Dr {as} left.", "Ada came. Dr Ada left."),
        ("{as} came. We thanked Ms {ao}.", "Ada came. We thanked Ms Ada."),
        ("{as} came. We thanked his wife {ao}.", "Ada came. We thanked his wife Ada."),
        ("{as} came. His wife, {ao}, smiled.", "Ada came. His wife, Ada, smiled."),
        ("{ss} came. {ss} doesn't tour.", "Sam came. Sam doesn't tour."),
        ("{ss} came. {ss} usually plays.", "Sam came. Sam usually plays."),
        ("{ss} came. Does {ss} tour?", "Sam came. Does Sam tour?"),
        (
            "{ss} came. {ss} lived in York and works in Leeds.",
            "Sam came. Sam lived in York and works in Leeds.",
        ),
        ("{ss} came. {ss} also sings.", "Sam came. Sam also sings."),
        ("{as} came. {as}, a poet, sang.", "Ada came. Ada, a poet, sang."),
        ('{as} came. "No," said {as}.', 'Ada came. "No," said Ada.'),
        ("{as} came. We saw Dr. {ao} there.", "Ada came. We saw Dr. Ada there."),
        ("{as} came. The winner was {ao}.", "Ada came. The winner was Ada."),
        ("{cs} grew. The head of {co} left.", "Acme grew. The head of Acme left."),
        ("{as} came. Thanks, {a}!", "Ada came. Thanks, Ada!"),
        # Fixed forms
        ("When {as:pronoun} came, {as} sang.", "When she came, Ada sang."),
        ("{as} blamed {ao:pronoun}.", "Ada blamed her."),
        ("{as} came. {as:name} sang {{la}}.", "Ada came. Ada sang {la}."),
        # Capitals and endings
        ("The {yp} coach left.", "The Yankees' coach left."),
        ("We met {yp}' coach.", "We met the Yankees' coach."),
        ("It rained. [1] {ys} won.", "It rained. [1] The Yankees won."),
        ("It rained.<br>{ys} won.", "It rained.<br>The Yankees won."),
        ("| May | {ys} won |", "| May | The Yankees won |"),
        ("- [x] {ys} won", "- [x] The Yankees won"),
        ("News\n====\n{ys} won", "News\n====\nThe Yankees won"),
        ("We left the U.S. {ys} stayed.", "We left the U.S. The Yankees stayed."),
        ("At 6 p.m. {ys} won.", "At 6 p.m. the Yankees won."),
        ("In the U.S. {ys} are famous.", "In the U.S. the Yankees are famous."),
        ('"Why?" {ys} muttered.', '"Why?" the Yankees muttered.'),
        ("{yp} coach left.", "The Yankees' coach left."),
        ("We met {yp}'s coach.", "We met the Yankees' coach."),
        ("News\n- {ys} won\n- {ts} lost", "News\n- The Yankees won\n- Tom lost"),
        ("1. {ys} won", "1. The Yankees won"),
        ("News \u2022 {ys} won", "News \u2022 The Yankees won"),
        ("# News\n{ys} won", "# News\nThe Yankees won"),
        ("Today\n{ys} won", "Today\nthe Yankees won"),
        ("It rained. **{ys}** won.", "It rained. **The Yankees** won."),
        ("<p>It rained</p><p><b>{ys}</b> won.</p>", "<p>It rained</p><p><b>The Yankees</b> won.</p>"),
        ("He said, \u201c{ys} won.\u201d", "He said, \u201cThe Yankees won.\u201d"),
        ('He said "{ys} won."', 'He said "The Yankees won."'),
        ('We call them "{yo}".', 'We call them "the Yankees".'),
        ('"Today," he said, "{ys} won."', '"Today," he said, "the Yankees won."'),
        ("Some, e.g. {ys}, won.", "Some, e.g. the Yankees, won."),
    ],
)
def test_the_rules_leave_one_version(model, template, only):
    assert versions(model, template, draws=25) == {only}


@pytest.mark.parametrize(
    ("template", "pronoun"),
    [
        ("{as} wrote to {to}. {as} was tired.", "Ada wrote to Tom. She was tired."),
        ("{as} wrote to {to}. {ts} was tired.", "Ada wrote to Tom. He was tired."),
        ("{cs} is in {go}. {cs} grew.", "Acme is in Globex. It grew."),
        ("{as} came. On Monday {as} sang.", "Ada came. On Monday she sang."),
        ("{ys} came. {ys} miss home.", "The Yankees came. They miss home."),
        ("{ss} came. {ss} sang.", "Sam came. They sang."),
        ("{as} came. Critics praise {ao}.", "Ada came. Critics praise her."),
        ("{as} came. Police said {as} sang.", "Ada came. Police said she sang."),
        ("{as} came. After lunch {as} slept.", "Ada came. After lunch she slept."),
        ("{as} came. We told reporters {as} was fine.", "Ada came. We told reporters she was fine."),
        ("{as} is a teacher. {as} sings.", "Ada is a teacher. She sings."),
        ("{ys} won two games. {ys} left.", "The Yankees won two games. They left."),
        ("{as} came. In 1833, {as}", "Ada came. In 1833, she"),
    ],
)
def test_a_clear_pronoun_is_one_of_two_versions(model, template, pronoun):
    found = versions(model, template)
    assert len(found) == 2 and pronoun in found


def test_a_pronoun_is_not_followed_by_its_own_name(model):
    found = versions(model, "{as} came. {as} told {mo} that {as} would go.", FULL)
    assert (
        not any(re.search("She told|The \\w+ told|that (she|the)", text) for text in found) and len(found) > 1
    )


def test_a_second_name_in_a_sentence_is_short_and_a_second_description_the_same(model):
    template = "{as} came. {as} told {mo} that {as} would go."
    assert {text.partition(" that ")[2] for text in versions(model, template, FULL)} == {"Quill would go."}
    nameless = FULL | {"a": {"description": ["a nurse", "the visitor"], "pronoun": "she"}}
    assert versions(model, template, nameless) == {
        f"A nurse came. The {one} told Mary Lode that the {one} would go." for one in ("nurse", "visitor")
    }


CLAUSES = st.lists(
    st.tuples(
        st.sampled_from(["{0s} thanked {1o}", "{0s} sold {1p} mill", "{0p} aunt met {1o}", "{0s} left"]),
        st.permutations("amt"),
        st.sampled_from([". ", ". ", ", while ", ", and "]),
    ),
    min_size=2,
    max_size=7,
)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(CLAUSES)
def test_no_story_of_two_women_misleads(model, clauses):
    template = "".join(
        c.replace("{0", "{" + who[0]).replace("{1", "{" + who[1]) + end for c, who, end in clauses
    )
    sentences = [template[: gap.start()].count(". ") for gap in re.finditer("{", template)]
    for seed in range(5):
        gaps = model.realise(spelt(template), FULL, seed=seed).gaps.assign(sentence=sentences)
        firsts = gaps.drop_duplicates("referent")
        assert all(row.text.removesuffix("'s") == FULL[row.referent]["name"] for row in firsts.itertuples())
        women = gaps[gaps["referent"] != "t"]
        is_pronoun = women["form"] == "pronoun"
        # The other woman may stand between only as this object's subject, who would be "herself".
        is_its_object = (women["role"] == "object") & (women["role"].shift() == "subject")
        is_again = women.duplicated(["sentence", "referent"])
        is_nearest = women["referent"] == women["referent"].shift()
        assert (is_nearest | (is_its_object & is_again))[is_pronoun].all()
        assert not women[is_pronoun].drop_duplicates(["sentence", "referent"])["sentence"].duplicated().any()


def test_draws_follow_the_stated_chances_which_follow_the_earlier_choice(model):
    template = spelt("{as} came. {as} sang. {as} left.")
    drawn = [model.realise(template, FULL, seed=seed).drawn for seed in range(600)]
    for form in ("name", "description", "pronoun"):
        stated = np.mean([getattr(gaps[2], f"p_{form}") for gaps in drawn])
        assert np.mean([gaps[2].form == form for gaps in drawn]) == pytest.approx(stated, abs=0.05)
    after = {gaps[1].choice: gaps[2].p_description for gaps in drawn}
    assert after["description"] > 2 * after["name"]
    assert {gaps[2].text for gaps in drawn} == {"Ada Quill", "Quill", "She", "The engineer", "The inventor"}


def test_a_shared_short_name_or_description_goes_to_neither(model):
    cast = {
        "a": {"name": "Marie Curie", "short_name": "Curie", "description": ["the physicist", "the chemist"]},
        "t": {"name": "Pierre Curie", "description": "The Physicist"},
    }
    found = " ".join(versions(model, "{as} met {to}. {as} spoke. {ts} left. {as} stayed.", cast))
    assert "chemist" in found and "hysicist" not in found and not re.search(r"\. Curie", found)


def test_a_possessor_in_a_description_leaves_its_owners_wording(model):
    cast = {"a": {"description": ["a nurse", "the patient"]}, "m": {"description": "the patient's son"}}
    assert "A nurse came. The patient's son thanked the patient." in versions(
        model, "{as} came. {ms} thanked {ao}.", cast
    )


@pytest.mark.parametrize(
    ("first", "pronoun", "later"),
    [
        ("Three men", "they", "the three men"),
        ("300 workers", "they", "the 300 workers"),
        ("One passenger", "she", "the passenger"),
        ("One of the crew", "she", "one of the crew"),
        ("Some of the crew", "they", "some of the crew"),
        ("Several hundred men", "they", "the several hundred men"),
    ],
)
def test_a_counted_referent_is_definite_later(model, first, pronoun, later):
    cast = {"d": {"description": first, "pronoun": pronoun}}
    found = versions(model, "{ds} came. We saw {do}.", cast, 1, without="pronoun")
    assert found == {f"{first} came. We saw {later}."}


def test_a_nameless_referent_is_indefinite_only_once(model):
    cast = {"d": {"description": ["A stray dog", "the animal"]}}
    assert versions(model, "We saw {do}. We fed {do}.", cast) == {
        f"We saw a stray dog. We fed the {later}." for later in ("stray dog", "animal")
    }


@pytest.mark.parametrize(
    ("name", "pronoun", "written"),
    [
        ("Charles", "he", "Charles's"),
        ("General Motors", "it", "General Motors'"),
        ("Paris", "it", "Paris's"),
        ("the children", "they", "The children's"),
        ("McDonald's", "it", "McDonald's"),
        ("eBay", "it", "eBay's"),
        (r"{t:subject} \1 $x ___", "it", r"{t:subject} \1 $x ___'s"),
    ],
)
def test_possessives_and_wordings_as_text(model, name, pronoun, written):
    assert versions(model, "{ap} day", {"a": {"name": name, "pronoun": pronoun}}, 1) == {f"{written} day"}


def test_a_stop_is_not_doubled(model):
    assert versions(model, "We like {co}.", {"c": {"name": "Acme Inc."}}, 1) == {"We like Acme Inc."}


def test_forms_can_be_left_out(model):
    template = "{as} came. {as} sold {ap} mill."
    assert versions(model, template, FULL, without="pronoun, description, short_name") == {
        "Ada Quill came. Ada Quill sold Ada Quill's mill."
    }
    assert not any("Quill" in text for text in versions(model, template, FULL, without=["name"]))


def test_any_pronoun_can_be_spelt_out(model):
    cast = {"a": {"name": "Ash", "pronoun": "xe/xem/xyr/xemself"}, "m": {"name": "Mo", "pronoun": "She/Her"}}
    by_role = {"a": {"name": "Ada", "pronoun": {"subject": "she", "object": "her"}}}
    assert versions(model, "{as} hurt {ao}.", by_role, 1) == {"Ada hurt herself."}
    assert versions(model, "{as} blamed {ao} and {ms} sold {mp} mill.", cast, 1) == {
        "Ash blamed xemself and Mo sold her mill."
    }


def test_another_language_needs_only_its_table(model, tmp_path):
    table = tmp_path / "norsk.csv"
    table.write_text("kind,words\nperson_pronoun,hun henne sin seg\npossessive_ending,s\nclause_opener,at\n")
    cast = {"a": {"name": "Kari", "pronoun": "hun"}}
    assert versions(model, "{as} vasket {ao}. {ap:name} mor sa at {as} kom.", cast, words=table) == {
        "Kari vasket seg. Karis mor sa at hun kom."
    }
    for row, message in (
        ("person_pronoun,hun henne", "a pronoun needs four"),
        ("pronoun_and_nouns,", "give a"),
    ):
        table.write_text(f"kind,words\n{row}\n")
        with pytest.raises(RefvarError, match=f"norsk.csv:2: {message}"):
            model.realise("{a}", cast, words=table)


@pytest.mark.parametrize(
    ("template", "referents", "message"),
    [
        (
            "One.\nSee {bob:object}.",
            CAST,
            r"\{bob:object\} at line 2, column 5: unknown referent. Known: a, m",
        ),
        ("{a:subjcet} left", CAST, "line 1, column 1: unknown role 'subjcet'"),
        ("{a:subject:zero} left", CAST, "unknown form 'zero'"),
        ("{a:subject left", CAST, "column 1: this brace has no partner"),
        ("{a} left}", CAST, "column 9: this brace has no partner"),
        ("{} left", CAST, "write a gap as"),
        ("{a:object}'s hat", CAST, r"write \{a:possessive\}"),
        ("No gaps.", CAST, "has no gaps"),
        ("{a} " * 2001, CAST, "may have 2,000 gaps"),
        ("{x:subject} blamed {x:object}", CAST, r"column 20 takes a reflexive \(bound in its clause\)"),
        ("{a:subject:short_name}", CAST, "takes a short_name"),
        ("{a}", {"a": "Ada"}, "must be a dict"),
        ("{a}", {"a": {"nmae": "Ada"}}, "has 'nmae'"),
        ("{a}", {"a": {"pronoun": "she"}}, "needs a name or a description"),
        ("{a}", {"a": {"name": 7}}, "must be text"),
        ("{a}", {"a": {"name": "Ada", "pronoun": "female"}}, "Give one of he, she, it, they"),
        (
            "{a} {b}",
            {"a": {"description": "a dog"}, "b": {"description": "The dog"}},
            "cannot tell them apart",
        ),
    ],
    ids=range(17),
)
def test_an_error_names_the_place(model, template, referents, message):
    with pytest.raises(RefvarError, match=message):
        model.realise(template, referents)


def test_a_used_model_can_go_to_another_process(model):
    template = spelt("{as} came. {as} sang.")
    done = model.realise(template, FULL, seed=3)
    assert pickle.loads(pickle.dumps(model)).realise(template, FULL, seed=3) == done


@pytest.mark.parametrize(
    ("sentence", "is_warned_of"),
    [("{ms} lent {to} {mp} money. ", False), ("Später lieh {ms} {to} etwas Geld für {mp} Mühle. ", True)],
)
def test_only_the_templates_own_words_tell_its_language(model, caplog, sentence, is_warned_of):
    model.realise(spelt("{as} met {ts} in the mill, and {as} left. " + sentence * 3), CAST)
    assert ("not look like English" in caplog.text) == is_warned_of
