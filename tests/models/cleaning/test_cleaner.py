"""What is set aside by its form alone, with nothing learnt from a corpus."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from textkin_models.cleaning.cleaner import WINDOW, Cleaner
from textkin_models.cleaning.pieces import pieces_of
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
        "De : Aide <aide@example.org>\nEnvoyé : lundi\nObjet : RE: Vieux\n\nVieux",
        "Kind regards,\nJo Bloggs\nHead of Sales, +44 20 5550 0100\n\n> Old news",
        "--\nJo Bloggs | jo@example.org",
        "Sent from my iPhone",
        "Sent from my Samsung Galaxy smartphone.",
        "Thanks\nJo van Dam\nAcme Ltd.\n12 High Street\nTel: 020 5550 0100\nE: jo@example.org",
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
        ("<p>I added <script> and it broke</p>", "I added <script> and it broke"),
        ("Where is it? <p>My card has not come</p>", "Where is it? My card has not come"),
    ],
)
def test_the_message_is_found_wherever_it_stands(text, message):
    assert read(text) == message


@pytest.mark.parametrize(
    "later",
    [
        "I want a refund",
        "Please Cancel My Order",
        "CANCEL ORDER",
        "Still Broken",
        "Category: Billing",
        "PS Refund",
        "Bitte Rechnung stornieren",
        "Die Rechnung enthält Fehler.",
        "我要退款",
        "Also, PayPal fails",
    ],
)
@pytest.mark.parametrize(
    ("between", "stays"),
    [
        ("", ""),
        ("Thanks!", ""),
        ("Thanks!\nOrder 12345", "Order 12345"),
        ("Kind regards,\nJo Bloggs\nHead of Sales", ""),
        ("--\nJo", ""),
    ],
)
def test_a_signature_takes_only_names_and_addresses_with_it(between, stays, later):
    text = f"Hi team,\n\nGot your mail.\n{between}\n{later}"
    assert read(text) == normalise(f"Got your mail. {stays} {later}")


FIELDS = "From: Jo <jo@example.org>\nSent: 3 May 2024 10:00\nTo: Help\nSubject: Question"


@pytest.mark.parametrize("joint", ["\n\n", " "])
@pytest.mark.parametrize(
    "header", [f"{'_' * 32}\n{FIELDS}", f"-----Original Message-----\n{FIELDS}", FIELDS, WROTE]
)
@pytest.mark.parametrize(
    "own",
    [
        "FW: Customer question for you",
        "[EXTERNAL] Fwd: Customer question\nThe client rang twice today.",
        "Re: Your recent order",
        "Re: Your recent order\nAny news?",
        "Can you take this?",
        "Hi Sam,\nCould you look into this? The client is upset.",
        "Hi Sam,\nThe client is upset, see below.",
        "Hello,\nIs there any update please?\nJo Bloggs",
        "Still waiting\nThanks,\nJo\nWe print on recycled paper.",
    ],
)
def test_a_message_that_only_passes_on_or_chases_another_keeps_it(own, header, joint):
    assert read(f"{own}{joint}{header}\n\n{SAID}").endswith(SAID)


@pytest.mark.parametrize(
    "above",
    [
        "New contact form message\nFrom: jo@example.org\nTo: Help\nSubject: Hello",
        f"Hi admin,\nA visitor has filled in the form.\n----------\n{FIELDS}",
        f"Question about billing {WROTE}",
        f"Question about billing\n{'_' * 32}\n{FIELDS}",
        f"Can you deal with this?\n{FORWARD} not here yet\nAny news?\n{WROTE}",
        f"FYI -----Original Message----- {normalise(FIELDS)}",
    ],
)
@pytest.mark.parametrize("joint", ["\n\n", " "])
def test_a_request_under_a_notice_or_a_subject_is_read(above, joint):
    assert read(f"{above}{joint}{SAID}\nJo").endswith(f"{SAID} Jo")


def test_a_forms_answers_are_no_signature():
    headings = ["Which product?", "----------"]
    cleaning = Cleaning(recurring=tuple(piece.key for piece in pieces_of(headings)))
    form = f"{SAID}\nWhich product?\nKindle\n----------\nCategory: Billing"
    assert Cleaner(cleaning).read(form) == f"{SAID} Kindle Category: Billing"


def test_a_reply_with_a_subject_and_a_point_of_its_own_loses_its_quote():
    assert read(f"Re: Order\n{SAID}\n{FIELDS}\nOld news") == f"Re: Order {SAID}"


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
        "Card declined,\nplease help",
        "Terrible service,\nbut the food was great",
        "Good service,\nbut slow",
        "Refund please,\nas soon as you can",
        "Refund Hi Team,\nas soon as you can",
        "It was a transfer\nSent from my phone but it never arrived",
        "Why does this not run?\n<script>\nvar a = find('x'); a.onclick = go(1, 2);\n</script>",
        "No alert <p>a b</p><script>var a = 1; alert(a)</script>",
        "Why not red? <style> p { color: red } </style>",
        "How do I centre this?\n<div class='a'><p>hello world this is my text</p></div>",
        "CSS has no effect <div class='a'><p>hello world this is my text</p></div>",
        "<div><p>some text</p></div>\nWhy is there a gap?",
        "<div> inside <span> is invalid, and <p> inside <a> too?",
        "<div> and <p> need </p> and </div>, I think",
        "<script>alert(1)</script>",
        "The build fails\nIt stopped at 2021-05-03 10:00:\n> npm ERR! missing script",
        "The build fails\nOn 3 May 2024 at 10:00 I got this:\n> npm ERR! missing script",
        "The build fails\nOutput on root@host:\n> npm ERR! missing script",
        "My flight was cancelled. On May 3, 2024 your agent wrote: we will pay. Nothing came.",
        "Nobody answers my letters.\nOn 3 May 2024 I wrote:\nplease refund me",
        "Change my booking\nFrom: London\nTo: Paris\nDate: 3 May 2021\nSubject: seats\nA refund",
        "Here is my booking.\n----------\nFrom: London\nTo: Paris\nI want to cancel",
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


@given(st.text("ab <>&-:\t\n\x1c") | st.just(" a " * 200))
def test_the_short_cut_for_a_plain_line_reads_what_the_long_way_does(text):
    for cleaner in (Cleaner(), Cleaner(Cleaning())):
        assert cleaner.read(text) == cleaner.read_noting(text, set())
