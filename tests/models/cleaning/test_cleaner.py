"""What is set aside by its form alone, with nothing learnt from a corpus."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from textkin_models.cleaning.cleaner import WINDOW, Cleaner
from textkin_schema.cleaning import WINDOW_BREAK, Cleaning
from textkin_schema.keys import normalise

read = Cleaner(Cleaning()).read
SAID = "My card hasn't come & I need it"
ESCAPED = "My card hasn&#39;t come &amp; I need it"


@pytest.mark.parametrize(
    "text",
    [
        f'<div dir="ltr">{ESCAPED}</div>',
        f"<p>{SAID}</p>",
        f"<P>{SAID}",
        "<SPAN style='x'>My <B>card</B> hasn't co<i>me</i> &amp; I&nbsp;need it</SPAN>\n",
        f"<!DOCTYPE html><html><head><title>Mail</title><style>a{{b:c}}</style></head>{ESCAPED}",
        f'<table style="width:100%"><tr><td>{ESCAPED}</td><td><img src="x.png"></td></tr></table>',
        f"<!-- a --><p class=MsoNormal>{ESCAPED}<o:p></o:p></p><script>track()</script>",
        f'<div hidden style="display:none"><p hidden>Preview</p></div><div>{ESCAPED}</div>',
        "My card hasn't come<br /><br />& I need it",
        "My card<div>hasn't come & I need it</div>",
        "My card\n<p>hasn't come &amp; I need it</p>",
        f"&lt;p&gt;{ESCAPED}&lt;/p&gt;",
        ESCAPED,
        f"<div>{ESCAPED}</div><div>Op 3 mei 2024 schreef Jo:</div><blockquote>Old</blockquote>",
    ],
)
def test_html_is_read_as_its_visible_text(text):
    assert read(text) == SAID


@pytest.mark.parametrize(
    "earlier",
    [
        "On Mon, 3 Jun 2024 at 09:12, Help <help@example.org> wrote:\n> Old news\n>\n> More",
        "On Monday, June 3, 2024 at 9:12 AM The Help Desk <help@example.org>\nwrote:\n\n> Old news",
        "On 03/06/2024 Help wrote:\nOld news",
        "Support wrote:\n> Old news",
        "Am 03.06.2024 um 09:12 schrieb Hilfe <hilfe@example.org>:\nAlte Nachricht",
        "El lun, 3 jun 2024 a las 9:12, Ayuda (<ayuda@example.org>) escribió:\nViejo",
        "3 июня 2024, в 09:12, Помощь написал(а):\n> Старое",
        "在 2024年6月3日，客服 <a@example.org> 写道：\n旧消息",
        "-----Original Message-----\nFrom: Help\nSent: Monday\nSubject: Old\n\nOld news",
        f"{'_' * 32}\nVon: Hilfe\nGesendet: Montag\nBetreff: Alt\n\nAlte Nachricht",
        "From: Help <help@example.org>\nSent: Monday\nTo: Jo\nSubject: RE: Old\n\nOld news",
        "De : Aide <aide@example.org>\nEnvoyé : lundi\nObjet : Vieux\n\nVieux",
        "Kind regards,\nJo Bloggs\nHead of Sales, +44 20 5550 0100\n\n> Old news",
        "--\nJo Bloggs | jo@example.org",
        "Sent from my iPhone",
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_quoted_replies_and_signatures_are_set_aside(earlier, line_end):
    assert read(f"Dear Ms Jones,\n\n{SAID}\n\n{earlier}".replace("\n", line_end)) == SAID


WROTE = "On 3 June 2024, Jo <jo@example.org> wrote:"
FORWARD = "---------- Forwarded message ---------\nFrom: Jo <jo@example.org>\nSubject: Fwd: Card"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{WROTE}\n> {SAID}", SAID),
        (f"{WROTE}\n> {SAID}\n> {WROTE}\n>> Older news", SAID),
        (f"{WROTE}\n> Old news\n\n{SAID}", SAID),
        (f"{SAID} {WROTE} > Old news", SAID),
        (f"Any news?\n\n{WROTE}\n> {SAID}", f"Any news? {SAID}"),
        (f"Can you deal with this?\n\n{FORWARD}\n\n{SAID}", f"Can you deal with this? Card {SAID}"),
        (f"From: jo@example.org\nSubject: Card\n\n{SAID}", f"Card {SAID}"),
        ("<p>Tell <jo@example.org> if 1 < 2</p>", "Tell <jo@example.org> if 1 < 2"),
        ("<p>Why is <code>&lt;div&gt;</code> empty?</p>", "Why is <div> empty?"),
        ("<p>&nbsp;</p>", ""),
    ],
)
def test_the_message_is_found_wherever_it_stands(text, message):
    assert read(text) == message


@pytest.mark.parametrize(
    "text",
    [
        "is a < b and c > d",
        "love it <3 <3",
        "How do I centre a <div> in a <p>?",
        "<div> will not centre in <body>",
        "Why is <b>this</b> not bold?",
        "Should I write <br> or <br/>",
        "This will not centre:\n<div class='a'><p>a few words of text go here</p></div>",
        "Why will my box not centre?\n<div class='a'><p>text</p></div>",
        "`<p>a</p><p>b</p>` has a gap",
        "List<String> or Map<a, b> for i<p and j>q",
        "What does &nbsp; mean, and AT&T; R&D;?",
        "Line 12 gives:\n> Error in x\nWhat is wrong?",
        ">>> import this\n>>> 1 / 0",
        "> Only a quote\n> of two lines",
        "On Monday I wrote:\nplease refund me",
        "I want to book a trip\nFrom: London\nTo: Paris\nDate: 3 May 2024",
        "Name: Jo van Dam\nFrom: jo@example.org\nTo: Sales\nDate: today\nProblem: no card",
        "Two things fail\n- the login\n- the search",
        "I tried it again\nThanks, but it still fails",
        "my card is lost,\nplease block it",
        "Thanks,",
        "Kind regards",
    ],
)
def test_what_only_looks_like_wrapping_stays(text):
    assert read(text) == normalise(text)


@given(st.text(st.characters(exclude_characters=f"<&,，،:：-{WINDOW_BREAK}"), max_size=100))
def test_a_short_text_with_no_wrapping_is_unchanged(text):
    assert read(text) == normalise(text)


PARTS = ["<p>", "</p>", "<blockquote>", "<br>", "\n", "> ", WROTE, FORWARD, "--", "Thanks,", " "]
PARTS += ["&amp;", "word", "字。", "\ud800", WINDOW_BREAK, "\ufdd1", "From: a@b", ".", "x" * 600]


@given(st.lists(st.sampled_from(PARTS), max_size=20).map("".join))
def test_any_text_gives_a_normalised_one(text):
    assert read(text) == normalise(read(text))


@pytest.mark.parametrize("sentence", ["One more sentence. ", "no stop at all ", "没有空格的句子"])
def test_a_long_text_is_read_whole_in_windows(sentence):
    windows = read(sentence * 200).split(WINDOW_BREAK)
    assert max(len(window.strip().encode()) for window in windows) <= WINDOW
    assert "".join("".join(windows).split()) == "".join((sentence * 200).split())


def test_with_no_cleaning_only_white_space_changes():
    assert Cleaner().read(f"<p>{SAID}</p>\n\n{WROTE}") == f"<p>{SAID}</p> {WROTE}"
