import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject
from web_site import PROSE, html

from adversem_core.ingest.web.extraction import extract
from adversem_core.ingest.web.pages import FetchFailure

FRENCH = "Le café de l’église a coûté 5 € à Zoé, et “rien” de plus."
RUSSIAN = "Мост через реку был открыт весной, после четырёх лет работы городских каменщиков."
JAPANESE = "その橋は四年間の工事の後、五月に開通しました。海岸の道路が川を渡っています。"


def from_html(*parts, **named):
    return extract(html(*parts, **named).body.encode(), "text/html")


def outcome_of(action, *arguments, **named):
    with pytest.raises(FetchFailure) as raised:
        action(*arguments, **named)
    return raised.value.outcome


def pdf(*lines, title="Bridges", password=None):
    def dictionary(**entries):
        return DictionaryObject({NameObject(f"/{name}"): value for name, value in entries.items()})

    writer, stream, output = PdfWriter(), DecodedStreamObject(), io.BytesIO()
    page = writer.add_blank_page(600, 800)
    font = dictionary(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    page[NameObject("/Resources")] = dictionary(Font=dictionary(F=font))
    shown = "".join(f"({line}) Tj 0 -14 Td " for line in lines)
    stream.set_data(f"BT /F 10 Tf 50 700 Td {shown}ET".encode())
    page.replace_contents(stream)
    writer.add_metadata({"/Title": title})
    if password:
        writer.encrypt(password)
    writer.write(output)
    return output.getvalue()


def test_menus_comments_and_banners_are_left_out():
    found = from_html(
        '<nav><a href="/">Front page</a></nav><article><p>This site uses cookies to count visits.</p>'
        f'<p>{PROSE}</p></article><div id="comments"><p>It really opened in 1850, you fools.</p></div>'
    )
    assert (found.title, found.text) == ("Halden bridge", PROSE)


@pytest.mark.parametrize("kind", ["application/pdf", "application/octet-stream", "text/html", ""])
def test_a_pdf_reads_as_prose_whatever_it_is_called(kind):
    lines = [
        "Report",
        "The bridge was opened in the spring of that year by",
        "Ann Orm, the gover-",
        "nor.",
    ]
    found = extract(pdf(*lines), kind)
    assert found.title == "Bridges"
    assert (
        found.text
        == "Report\nThe bridge was opened in the spring of that year by Ann Orm, the governor."
    )


def test_a_file_name_is_no_title():
    assert extract(pdf(PROSE, title="draft3.docx"), "application/pdf").title is None


def test_files_without_text_have_an_outcome():
    assert outcome_of(extract, pdf(), "application/pdf") == "no_text"
    assert outcome_of(extract, pdf(PROSE)[:200], "application/pdf") == "unreadable"
    assert outcome_of(extract, pdf(PROSE, password="x"), "application/pdf") == "unreadable"
    assert outcome_of(extract, b"", "text/html") == "no_text"
    assert outcome_of(extract, bytes(range(256)) * 9, "text/html") == "unsupported_type"
    assert (
        outcome_of(extract, b'{"error": "there is no such record"}', "application/json")
        == "unsupported_type"
    )


@pytest.mark.parametrize(
    ("text", "encoding", "in_header", "in_page"),
    [
        (FRENCH, "utf-8", "", ""),
        (FRENCH, "utf-8-sig", "", ""),
        (FRENCH, "utf-16", "", ""),
        (FRENCH, "utf-8", "iso-8859-1", ""),
        (FRENCH, "cp1252", "iso-8859-1", ""),
        (FRENCH, "cp1252", "utf-8", ""),
        (FRENCH, "cp1252", "nonsense", "utf-16"),
        (RUSSIAN, "koi8-r", "KOI8-R", "windows-1251"),
        (RUSSIAN, "cp1251", "utf-8", "windows-1251"),
        (RUSSIAN, "cp1251", "", ""),
        (JAPANESE, "shift_jis", "", "Shift_JIS"),
        (JAPANESE, "iso-2022-jp", "iso-2022-jp", ""),
    ],
)
def test_characters_survive_missing_and_wrong_labels(text, encoding, in_header, in_page):
    page = html(f"<p>{text}</p>", head=f'<meta charset="{in_page}">').body
    assert extract(page.encode(encoding), f"text/html; charset={in_header}").text == text


CONSENT = (
    "We and our 812 partners store and access information on your device. Your personal data may be "
    "used to choose advertising and to measure how it performs. Some partners rely on legitimate "
    "interest, to which you can object. You can change your preferences at any time in the settings. "
    "This helps to keep the newspaper free for everyone who reads it. "
)


@pytest.mark.parametrize(
    ("title", "body", "outcome"),
    [
        ("The Courier", f"<p>{CONSENT * 9}</p>", "consent_page"),
        (
            "The Courier",
            f'<p>Home News Sport Weather</p><div class="cookie">{CONSENT}</div>',
            "consent_page",
        ),
        ("Before you continue", "<p>Tell us how we may use what we learn.</p>", "consent_page"),
        (
            "The Courier",
            "<h1>Whoa</h1><p>You’re being rate limited. Try again later.</p>",
            "rate_limited",
        ),
        ("429 Too Many Requests", "<hr><center>nginx</center>", "rate_limited"),
        ("Just a moment...", "<p>This will take only a few seconds.</p>", "captcha"),
        ("The Courier", "<p>Please verify you are human to go on reading.</p>", "captcha"),
        ("Page not found | The Courier", f"<p>{PROSE * 12}</p>", "soft_404"),
        ("The Courier", "<p>Sorry, the page you were looking for doesn't exist.</p>", "soft_404"),
        ("The Courier", "<p>Please log in to continue reading this story.</p>", "denied"),
        ("The Courier", "<p>The site is temporarily down for repairs.</p>", "server_error"),
        ("App", "<noscript>You need to enable JavaScript to run this.</noscript>", "no_text"),
    ],
)
def test_an_error_page_is_never_evidence(title, body, outcome):
    assert outcome_of(from_html, body, title=title) == outcome


@pytest.mark.parametrize(
    "text",
    [
        f'The ticket site answered "too many requests" all morning. {PROSE}',
        f'{PROSE} A sign there says "page not found", as a joke.',
        'The regulator fined the firm over a banner that said "accept all". It found that cookies were '
        "set before any consent was given. The firm must now let visitors reject advertising cookies "
        "with one click. Its partners have three months to delete the personal data that they hold. "
        "The fine is the largest that the office has imposed since it was founded. An appeal is "
        "expected to be heard in the spring of next year by the high court.",
        "The bridge opened in 1932.",
    ],
)
def test_an_article_may_be_short_or_quote_a_notice(text):
    assert from_html(f"<article><p>{text}</p></article>").text == text


def test_a_meta_refresh_is_followed_only_from_a_page_with_little_text():
    refresh = '<meta http-equiv="Refresh" content="0;URL=\'/next\'">'
    assert from_html("Taking you there.", head=refresh).refresh == "/next"
    assert from_html(f"<p>{PROSE * 3}</p>", head=refresh).refresh is None


_PIECES = [b"<html>", b"<p>", b"</", b"%PDF-", b"\xff\xfe", b"\0", b"&#xd800;", PROSE.encode()]


@given(
    st.lists(st.sampled_from(_PIECES) | st.binary(max_size=9)).map(b"".join),
    st.sampled_from(["", "text/html", "text/plain; charset=utf-7", "text/plain; charset=hex"]),
)
def test_any_bytes_give_storable_text_or_an_outcome(body, kind):
    try:
        assert b"\0" not in extract(body, kind).text.encode()
    except FetchFailure as failure:
        assert failure.outcome in ("no_text", "unreadable", "unsupported_type")
