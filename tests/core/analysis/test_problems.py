"""The search itself, on traffic in which the truth is known."""

import random

import pytest

from feedback_core.analysis.problems import find_problems
from feedback_core.analysis.sample import Sample, SampledAnswer
from feedback_core.model.problems import Baseline
from feedback_core.model.values import fold
from tests.support.traffic import QUESTIONS, SENTENCES, traffic, wrong_claim


def search(turns, share=1.0):
    """It samples that share of the answers, and all the troubled ones."""
    draw, people, answers = random.Random(0), {}, []
    for turn in turns:
        person, measures = people.setdefault(turn.user, len(people)), turn.outcomes - {"positive"}
        facets = [("model", turn.model), *([("tool", turn.tool)] if turn.tool else [])]
        facets += [(f"metadata.{key}", value) for key, value in turn.metadata.items()]
        texts, is_positive = (fold(turn.question), fold(turn.answer)), "positive" in turn.outcomes
        if (lot := draw.random()) < share or measures:
            answers.append(
                SampledAnswer(lot, turn.day, person, person, is_positive, measures, facets, *texts)
            )
    measures = sorted({name for each in answers for name in each.measures})
    return find_problems(Sample(answers, share, dict.fromkeys(measures, 1.0)))


def found(plant, **options):
    """The terms of each finding, with its first and last day."""
    return [(each.terms, each.first_day, each.last_day) for each in search(traffic(plant, **options))]


def about(day):
    return pytest.approx(day, abs=1)


@pytest.mark.parametrize("share", [1, 0.2])
def test_a_wrong_claim_is_found_with_its_whole_phrase_and_its_dates(share):
    [finding] = search(traffic(wrong_claim), share)
    assert finding[:5] == ("negative", {"answer": ["14 days"]}, 10, 19, Baseline.OTHERS)


@pytest.mark.parametrize(
    ("questions", "phrase"),
    [
        ("Wie läuft die Kündigung?|Meine KÜNDIGUNG fehlt|Kündigung bitte", "kündigung"),
        ("Где мой возврат?|Возврат не пришёл|Нужен возврат денег", "возврат"),
        ("أين الفاتورة؟|الفاتورة خاطئة|أريد الفاتورة الآن", "الفاتورة"),
        ("मेरा भुगतान कहाँ है?|भुगतान नहीं हुआ|कृपया भुगतान देखें", "भुगतान"),
        ("我的优惠券不能用|请问优惠券在哪里|优惠券过期了吗", "优惠券"),
        ("パスワードを忘れました|新しいパスワードがほしい|パスワードはどこ", "パスワード"),
        ("ขอใบเสร็จหน่อย|ใบเสร็จอยู่ไหน|ไม่ได้รับใบเสร็จเลย", "ใบเสร็จ"),
        (
            "Can I do it with a gift card?|Is a gift card ok, or do it later?|My gift card is lost",
            "gift card",
        ),
        ("Cancel my order|Please cancel my plan|How to cancel my booking?", "cancel"),
        ("Top up failed|I want to top up today|A top up went missing", "top up"),
        ("Neden 14 gün oldu?|14 gün geçti|İade 14 gün sürer mi?", "14 gün"),
    ],
)
def test_a_topic_is_named_by_its_word_in_any_script(questions, phrase):
    def plant(turn, draw):
        if draw.random() < 0.1:
            turn.question = draw.choice(questions.split("|"))
            turn.chances["negative"] = 0.4 if turn.day >= 14 else 0.02

    assert found(plant) == [({"question": [phrase]}, about(14), None)]


def test_in_a_year_it_is_dated_to_within_a_week():
    def plant(turn, draw):
        wrong_claim(turn, draw)
        turn.day = 13 * turn.day + draw.randrange(13)

    assert found(plant) == [({"answer": ["14 days"]}, pytest.approx(130, abs=6), pytest.approx(259, abs=6))]


def test_a_slice_that_was_better_than_the_rest_is_held_against_its_own_past():
    def plant(turn, draw):
        turn.model = "wren" if draw.random() < 0.1 else "heron"
        turn.chances["negative"] = 0.01 if turn.model == "wren" and turn.day < 18 else 0.2

    [finding] = [each for each in search(traffic(plant, count=8000)) if each.first_day]
    assert finding[:5] == ("negative", {"model": ["wren"]}, about(18), None, Baseline.PAST)


def test_two_fields_are_found_together():
    def plant(turn, draw):
        if (turn.model, turn.metadata["plan"]) == ("wren", "team") and turn.day >= 8:
            turn.chances["negative"] = 0.25

    assert found(plant) == [({"model": ["wren"], "metadata.plan": ["team"]}, about(8), None)]


def test_a_tool_is_held_against_other_tools_and_its_apology_is_no_second_problem():
    def plant(turn, draw):
        turn.tool = draw.choice(["track", "book", None, None])
        if turn.tool and draw.random() < (0.7 if turn.tool == "track" and turn.day >= 20 else 0.03):
            turn.answer, turn.chances = "Sorry, something failed.", {"tool-error": 1, "negative": 0.4}

    [finding] = search(traffic(plant))
    assert finding[:5] == ("tool-error", {"tool": ["track"]}, 20, None, Baseline.OTHER_TOOL_CALLS)


def test_an_outage_is_one_problem_of_all_answers_whatever_its_measures():
    def plant(turn, draw):
        turn.chances = dict.fromkeys(["negative", "regenerated"], 0.4 if turn.day == 12 else 0.02)

    assert found(plant) == [({}, 12, 12)]


@pytest.mark.parametrize(
    "rollout", [lambda day: day >= 15, lambda day: (day - 10) / 15], ids=["at once", "slow"]
)
def test_a_worse_prompt_is_named_as_that_and_not_by_its_dates_or_its_words(rollout):
    def plant(turn, draw):
        turn.metadata["prompt"] = "v1"
        if draw.random() < rollout(turn.day):
            turn.metadata["prompt"], turn.chances["negative"] = "v2", 0.1
            turn.answer = f"Great question! {turn.answer}"

    assert [terms for terms, *_ in found(plant)] == [{"metadata.prompt": ["v2"]}]


def test_a_worse_model_is_named_as_that():
    def plant(turn, draw):
        if turn.day >= 20:
            turn.model, turn.chances["negative"] = "kite", 0.1

    assert found(plant) == [({"model": ["kite"]}, 20, None)]


def test_a_broad_problem_does_not_hide_another_inside_it():
    def plant(turn, draw):
        turn.metadata["prompt"] = "v2" if turn.day >= 12 else "v1"
        turn.chances["negative"] = 0.01 if turn.day < 12 else 0.25 if "voucher" in turn.question else 0.08

    findings = found(plant, count=6000)
    assert sorted(list(terms) for terms, *_ in findings) == [["metadata.prompt"], ["question"]]


@pytest.mark.parametrize("chance", [0.3, 0.5, 0.7, 0.9])
@pytest.mark.parametrize("seed", [5, 11])
def test_a_streak_of_bad_luck_inside_a_broad_problem_is_not_another(chance, seed):
    def plant(turn, draw):
        turn.tool = draw.choice(["track", "book", "pay"])
        turn.metadata["document"] = f"kb-{draw.randrange(30)}"
        turn.chances = {"tool-error": chance if turn.tool == "track" and turn.day >= 4 else 0.005}

    assert found(plant, seed=seed) == [({"tool": ["track"]}, about(4), None)]


def test_of_two_filters_for_one_trouble_the_plainer_wins():
    def plant(turn, draw):
        if turn.metadata["plan"] == "trial":
            turn.model, turn.chances["negative"] = "wren", 0.2

    assert found(plant) == [({"metadata.plan": ["trial"]}, None, None)]


def nothing(turn, draw):
    pass


def one_angry_person(turn, draw):
    if turn.day in (20, 21) and draw.random() < 0.3:
        turn.user, turn.question, turn.chances = "angry", "Why is this rubbish?", {"negative": 1}


def a_busy_topic(turn, draw):
    if turn.day >= 15 and draw.random() < 0.5:
        turn.question = "Is the sale on?"


def regulars_with_tempers(turn, draw):
    if draw.random() < 0.4:
        number = draw.randrange(12)
        turn.user, turn.metadata["team"] = f"regular-{number}", f"team-{number // 2}"
        turn.chances["negative"] = 0.3 * random.Random(number).random() ** 3


def a_place_where_people_rate_more(turn, draw):
    chance = 0.15 if turn.metadata["plan"] == "pro" else 0.02
    turn.chances = {"negative": chance, "positive": 2 * chance}


def a_judge_that_starts_late(turn, draw):
    turn.chances["judged-bad"] = 0.1 if turn.day >= 14 else 0


def a_hand_over_with_its_own_words(turn, draw):
    if draw.random() < 0.05:
        turn.answer, turn.chances["escalated"] = "I will pass you to a colleague.", 1


def a_key_that_always_differs(turn, draw):
    turn.metadata["trace"] = f"{draw.getrandbits(64):x}"


@pytest.mark.parametrize(
    "plant",
    [
        nothing,
        one_angry_person,
        a_busy_topic,
        regulars_with_tempers,
        a_place_where_people_rate_more,
        a_judge_that_starts_late,
        a_hand_over_with_its_own_words,
        a_key_that_always_differs,
    ],
)
def test_it_is_silent_about(plant):
    assert [found(plant, seed=seed) for seed in range(3)] == [[], [], []]


def test_many_rare_words_raise_no_alarm_by_chance():
    draw = random.Random(0)
    words = ["".join(draw.choices("abdeiklmnorstu", k=6)) for _ in range(3000)]
    texts = [" ".join(draw.sample(words, 8)) for _ in range(2000)]
    options = {"questions": QUESTIONS + texts, "sentences": SENTENCES + texts}
    assert [found(nothing, seed=seed, **options) for seed in range(3)] == [[], [], []]


@pytest.mark.parametrize("text", ["", "…", "x" * 500, "🙂", "\u0301"])
def test_texts_with_no_words_leave_the_other_fields_to_search(text):
    def plant(turn, draw):
        turn.question = turn.answer = text
        turn.chances["negative"] = 0.2 if turn.model == "wren" else 0

    assert found(plant, count=500) == [({"model": ["wren"]}, None, None)]
