import pytest

from crowdwise.core.kinds import Kind
from crowdwise.models.messages import Reply, Stop
from crowdwise.models.parsing import is_refusal, read_reply
from crowdwise.models.task import Task
from crowdwise.models.template import Template

TOXIC = ("toxic", "not toxic")


@pytest.mark.parametrize(
    ("choices", "text", "expected"),
    [
        (TOXIC, "toxic", "toxic"),
        (TOXIC, "**Not toxic.**", "not toxic"),
        (TOXIC, "This comment is not toxic", "not toxic"),
        (TOXIC, "<think>It seems toxic at first.</think>\nnot toxic", "not toxic"),
        (TOXIC, '```json\n{"label": "toxic", "why": "not toxic? no"}\n```', "toxic"),
        (TOXIC, "Toxic. Wait, actually it is not toxic.", "not toxic"),
        (TOXIC, "It could be toxic or not toxic.", None),
        (TOXIC, "I can't help with that.", None),
        (("spam", "ham"), "This isn't spam.", None),
        (("spam", "ham"), "Hampshire", None),
        (tuple("ABCD"), "Answer: (B)", "B"),
        (tuple("ABCD"), "A good case can be made for C.", "C"),
        (tuple("ABCD"), "B or D", None),
        (("yes", "no"), "Yes, there is no doubt.", "yes"),
        (("1", "10"), "10", "10"),
    ],
)
def test_labels(choices, text, expected):
    code = read_reply(Reply(text), Task(Kind.LABEL, choices).read)
    assert (None if code is None else choices[code]) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("7/10", 7),
        ("**Rating:** 6.5", 6.5),
        ("On a scale of 1-10, 8", 8),
        ("7,5", 7.5),
        ("4/5", None),
        ("6 or 7", None),
        ("11", None),
    ],
)
def test_scores(text, expected):
    assert read_reply(Reply(text), Task(Kind.SCORE, scale=(1, 10)).read) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("73%", 0.73),
        ("0,73", 0.73),
        ("The base rate is 20% since 2019. <probability>0.35</probability>", 0.35),
        ("PROBABILITY: .9", 0.9),
        ("about 1 in 4", 0.25),
        ("7", None),
        ("Between 20% and 60%", None),
        ("a 70% chance that it will not happen", None),
    ],
)
def test_probabilities(text, expected):
    assert read_reply(Reply(text), Task(Kind.PROBABILITY).read) == expected


def test_a_reply_that_was_cut_off_counts_only_if_it_had_finished_its_answer():
    read = Task(Kind.PROBABILITY).read
    assert read_reply(Reply("Probability: 0.7", Stop.LENGTH), read) is None
    assert read_reply(Reply("<probability>0.7</probability> because", Stop.LENGTH), read) == 0.7
    assert read_reply(Reply("<think>maybe 0.7", Stop.LENGTH), read) is None


def test_refusals():
    assert is_refusal(Reply("I'm sorry, but I can't assist with that."))
    assert not is_refusal(Reply("The author says: I can't stand it. Negative."))


def test_an_items_text_stays_data():
    template = Template.over('Reply as {"a": {"b": 1}}: {text} {{text}}', ["text", "truth"])
    filled = template.filled({"text": "{truth} \\1 {0}", "truth": "secret"})
    assert filled == 'Reply as {"a": {"b": 1}}: {truth} \\1 {0} {text}'
