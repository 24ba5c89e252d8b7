"""Puts made-up texts into e-mails, and behind small talk."""

import random

GREETINGS = ["Hello", "Dobrý den", "Hi Kim,", "To whom it may concern:"]
SIGNATURES = [
    "Hezký den,\nJana Malá\nOddělení nákupu, tel. 555 010 234",
    "Cheers\nTom at the corner shop",
    "此致\n王小明",
    "Yours ever,\nR. Okafor | Okafor & Sons",
]
DISCLAIMER = "This message is meant only for the person named.\nIf it is not for you, delete it."
TALK = "rain sunny weekend train late cousin wedding film boring coffee queue holiday beach tired"


def as_mail(text, chance):
    parts = [chance.choice(GREETINGS), text, chance.choice(SIGNATURES)]
    parts += [DISCLAIMER] * (chance.random() < 0.5)
    if chance.random() < 0.4:
        parts.append("On 3 May 2024, at 10:15, Kim <kim@example.org> wrote:\n> an owl and a saw")
    return "\n\n".join(parts)


def as_html(text):
    lines = text.replace("&", "&amp;").replace("<", "&lt;").replace("\n", "<br>")
    return f'<html><style>p {{color: red}}</style><body><div dir="ltr">{lines}</div></body></html>'


def amid_talk(text, chance, sentences=20):
    said = [" ".join(chance.sample(TALK.split(), 6)) + "." for _ in range(sentences)]
    said.insert(chance.randrange(sentences + 1), f"{text}.")
    return " ".join(said)


def dressed(records, dress=as_mail, seed=0):
    chance = random.Random(seed)
    return [record | {"text": dress(record["text"], chance)} for record in records]
