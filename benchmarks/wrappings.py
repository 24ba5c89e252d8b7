"""Dresses a text as an e-mail, as HTML, or amid chat. Every name and address is made up."""

import html
import textwrap
from collections.abc import Sequence
from random import Random

_GREETINGS = [
    *("Hello,", "Hi there,", "Good afternoon,", "Dear customer service,", "Hey", "Morning all"),
    *("Dear team,\n\nI hope this finds you well.", "Hi Sam,"),
]
_SIGNATURES = [
    "Best regards,\nMarta Lindqvist\nOffice Manager, Northway Freight\n+46 8 555 012 34",
    "Thanks!\nDavid",
    "Priya Raman\nSenior accountant at Holt & Partners\npriya@holt.example",
    "Sent from my Galaxy",
    "With thanks,\nJ. P. Moreau",
    "--\nTomasz Wrona\nphotos, prints and frames\nwww.wrona.example",
    "Looking forward to your reply.\n\nGrace Adeyemi",
    "Take care\nLuis",
    "Respectfully,\nDr Helen Marsh\nSchool of Nursing | Eastfield College\nRoom 2.14",
    "Mit besten Grüßen\nKarl Obermeier\nObermeier Haustechnik GmbH",
    "Ta,\nShaz x",
    "Wen Li\nI work Monday to Thursday, and answer within two days.",
]
_DISCLAIMERS = [
    "This message and its attachments are intended only for the addressee and may hold privileged "
    "information. If it has reached you by mistake, tell the sender and destroy all copies. We "
    "accept no liability for damage caused by viruses.",
    "Registered in England and Wales, company number 01234567. Calls and messages may be monitored "
    "for training and security. Read our privacy notice at https://example.com/privacy",
]
_QUOTES = [
    "On Thu, {day} Feb 2024 at 14:{day}, Help Desk <help@example.com> wrote:\n> {text}\n>\n> Sam",
    "-----Original Message-----\nFrom: Help Desk\nSent: {day} February 2024 14:02\nTo: Customer\n"
    "Subject: RE: Your enquiry\n\n{text}",
]
_PAGES = [
    '<div dir="ltr">{}</div>',
    '<table width="100%" cellpadding="0" style="font-family:Arial,sans-serif;color:#333333"><tr>'
    '<td style="padding:12px 24px;font-size:14px">{}</td></tr></table>',
    '<html><head><meta charset="utf-8"><style>p.MsoNormal {{margin:0cm}}</style></head>'
    '<body lang="EN-GB"><p class="MsoNormal"><span>{}<o:p></o:p></span></p></body></html>',
    '<p><span style="font-size: 11pt;">{}</span></p><p>&nbsp;</p>',
]
_WORDS_OF_CHAT = 300


def as_mail(text: str, others: Sequence[str], chance: Random) -> str:
    """Half of the e-mails have a disclaimer, and 40% quote one of the other texts."""
    parts = [chance.choice(_GREETINGS), text, chance.choice(_SIGNATURES)]
    if chance.random() < 0.5:
        parts.append(textwrap.fill(chance.choice(_DISCLAIMERS), 76))
    if chance.random() < 0.4:
        quote = chance.choice(_QUOTES)
        parts.append(quote.format(day=chance.randrange(10, 29), text=chance.choice(others)))
    return "\n\n".join(parts)


def as_html(text: str, chance: Random) -> str:
    return chance.choice(_PAGES).format(html.escape(text))


def amid_chat(text: str, chat: Sequence[str], chance: Random, anywhere: bool) -> str:
    """Put the text after the chat in one paragraph, or on any line of it."""
    said: list[str] = []
    while sum(len(line.split()) for line in said) < _WORDS_OF_CHAT:
        said.append(chance.choice(chat))
    said.insert(chance.randrange(len(said) + 1) if anywhere else len(said), text)
    return ("\n" if anywhere else " ").join(said)
