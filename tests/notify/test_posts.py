import html
import json
import logging
import re
import traceback
from dataclasses import replace
from pathlib import Path

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from judged_runs import S, Webhook, judged_run, reported_run, right, wrong_on
from markdown_it import MarkdownIt

from adversem_core.errors import AdversemError, NotPosted
from adversem_core.notify import slack
from adversem_core.notify.formatting import to_markdown_artifact, to_table_artifact
from adversem_core.stages import Settings, post
from adversem_core.stages.reporting import try_to_post

NEGATION = "negation_addition"
GOOD, BAD = {"mine": right}, {"mine": wrong_on(NEGATION, range(12))}
HOSTILE = "<!channel> @here *b* <b>x</b> [a](b) &amp;"
USUAL = Settings()


@pytest.fixture
def hook(monkeypatch):
    with Webhook() as server:
        monkeypatch.setenv("ADVERSEM_WEBHOOK_URL", server.url)
        yield server


@pytest.fixture
def channel(monkeypatch):
    with Webhook() as server:
        monkeypatch.setenv("ADVERSEM_SLACK_URL", f"{server.url}\n")
        yield server


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    asked = []
    monkeypatch.setattr("adversem_core.notify.delivery.sleep", asked.append)
    return asked


@pytest.fixture(scope="module")
def summary(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile") / "<!here>"
    run = judged_run(folder, {HOSTILE: BAD["mine"]}, text=f"{HOSTILE} {{}}", dataset=HOSTILE)
    return try_to_post(run, Settings(post={"examples": 5})).summary


def pooled_change(payload):
    comparison = payload["change"]["comparison"]
    return comparison and comparison["judges"][0]["changes"][0]["difference"]


def everything_in(run):
    return b"".join(path.read_bytes() for path in Path(run.location).rglob("*") if path.is_file())


def test_a_schedule_posts_each_change_once(tmp_path, hook, channel):
    for judges in (GOOD, GOOD, BAD, BAD, GOOD):
        post(judged_run(tmp_path, judges), USUAL)
    assert list(map(pooled_change, hook.posts)) == [None, -0.3, 0.3]
    assert len(set(hook.keys)) == 3
    first, second, third = (message["text"] for message in channel.posts)
    assert "No change is shown" in first
    assert second.startswith("AdvERSEM on claims.csv (split: all): mine got worse\n")
    assert re.search(r"-30.0 \(.*\) points, a significant fall. It fell on negation_add", second)
    assert "a significant rise" in third


def test_the_payload_of_version_1_agrees_with_the_report_and_quotes_nothing(
    tmp_path, hook, channel
):
    post(judged_run(tmp_path, GOOD), USUAL)
    run = reported_run(tmp_path, BAD)
    post(run, USUAL)
    payload, report = hook.posts[1], json.loads(run.store.read("report.json"))
    (judge,), comparison = payload["judges"], payload["change"]["comparison"]
    documented = (Path(__file__).parents[2] / "docs" / "report.md").read_text(encoding="utf-8")
    changes = comparison["judges"][0]
    parts = (payload, payload["change"], judge, judge["attacked"], payload["results"][0])
    names = {name for part in (*parts, comparison, changes, changes["changes"][0]) for name in part}
    assert [name for name in names if f"`{name}`" not in documented] == []
    assert (payload["version"], payload["id"], payload["link"]) == (1, hook.keys[1], None)
    assert sorted(map(str, payload["results"])) == sorted(
        map(str, report["results"] + report["overall"])
    )
    assert (judge["attacked"]["share"], judge["weakest_attack"]) == (0.7, NEGATION)
    assert "Secret" not in json.dumps([hook.posts, channel.posts])

    post(run, Settings(post={"examples": 2}))
    assert [each["claim"] for each in hook.posts[2]["examples"]] == [
        "Secret plan 0 works.",
        "Secret plan 1 works.",
    ]
    assert "Secret plan 1 works." in json.dumps(channel.posts[2])


def test_what_is_comparable(tmp_path, hook):
    post(judged_run(tmp_path, GOOD), Settings(post={"enabled": False}))
    post(judged_run(tmp_path, {"another": right}), USUAL)
    post(judged_run(tmp_path, GOOD, text="Other claim {}."), USUAL)
    post(judged_run(tmp_path, BAD | {"new": right}, numbers=range(50)), USUAL)
    assert list(map(pooled_change, hook.posts)) == [None, None, -0.3]


def test_a_named_run_and_one_that_has_gone(tmp_path, hook):
    earlier, run = judged_run(tmp_path / "old", GOOD), judged_run(tmp_path / "new", BAD)
    for since in (earlier.location, str(tmp_path / "gone")):
        post(run, Settings(post={"since": since}))
    assert list(map(pooled_change, hook.posts)) == [-0.3, None]
    assert hook.posts[1]["change"]["reason"] == "the earlier run could not be read"


def test_history_is_bounded_and_versioned(tmp_path, monkeypatch):
    monkeypatch.setattr("adversem_core.evaluation.history._EVALUATIONS_KEPT", 2)
    for judges in (GOOD, BAD, GOOD):
        post(run := judged_run(tmp_path, judges), USUAL)
    assert run.store.list_folder("history") == ["history/2", "history/3", "history/index.json"]
    run.store.write("history/index.json", b'{"format_version": 2}')
    with pytest.raises(AdversemError, match="Upgrade"):
        post(run, USUAL)


def test_without_labels(tmp_path, channel):
    for judge in (right, lambda *_: S):
        run = judged_run(tmp_path, {"mine": judge}, has_labels=False)
        post(run, Settings(post={"examples": 1}))
    text = json.dumps(channel.posts[1])
    for words in ("Contradicts itself on 50.0%", "always says SUPPORTS", "got worse", "plan 0"):
        assert words in text


@pytest.mark.parametrize(
    ("replies", "seconds", "fault"),
    [
        ([(429, {"Retry-After": "7"}), "close", (503, {"Retry-After": "soon"})], [7, 2, 4], None),
        (
            [(500, {})] * 9,
            [1, 2, 4],
            r"500 Internal Server Error \(about /.secret.\), on try 4 of 4",
        ),
        (["close"] * 3 + ["hang"], [1, 2, 4], r"no reply came \(ReadTimeout\)"),
        ([(429, {"Retry-After": "3600"}, "")], [], "429 Too Many Requests, on try 1"),
        ([(410, {}, "channel_is_archived")], [], r"410 Gone \(channel_is_archived\). Check the"),
        ([(404, {}, "<html>Gone</html>")], [], "404 Not Found. Check the address"),
        ([(400, {}, " " * 1990 + Webhook.TOKEN)], [], "400 Bad Request. Check"),
        ([(400, {"Content-Length": "99"}, Webhook.TOKEN[:-1])], [], "400 Bad Request. Check"),
        ([(403, {}, f"No {Webhook.TOKEN}\x1b\nat 127.0.0.1")], [], r"\(No .secret. at .secret.\)"),
        ([(400, {}, r"Bad https:\/\/a.example\/r?Signature=s")], [], r"example/…\w{6}\)"),
        ([(307, {"Location": f"/{Webhook.TOKEN}"})], [], "307 Temporary Redirect"),
    ],
)
def test_faults_lose_nothing_and_leak_nothing(
    tmp_path, hook, channel, waits, caplog, capsys, replies, seconds, fault
):
    caplog.set_level(logging.DEBUG)
    run, channel.replies, said = judged_run(tmp_path, BAD), list(replies), ""
    settings = Settings(post={"timeout": 1})
    if fault:
        with pytest.raises(NotPosted, match=f"slack post failed: .*{fault}.*adversem report") as e:
            post(run, settings)
        said = "".join(traceback.format_exception(e.value))
        channel.replies.clear()
    for _ in range(2):
        post(run, settings)
    assert waits == seconds
    assert (len(channel.posts), len(hook.posts)) == (len(seconds) + 1 + bool(fault), 1)
    assert len(set(channel.keys)) == 1
    said += caplog.text + capsys.readouterr().err
    assert Webhook.TOKEN not in said
    assert "127.0.0.1" not in said
    assert Webhook.TOKEN.encode() not in everything_in(run)


def test_a_drop_whose_post_failed_is_reported_by_the_next(tmp_path, hook):
    hook.replies = [(200, {}), (403, {})]
    for judges in (GOOD, BAD, BAD | {"new": right}):
        try_to_post(judged_run(tmp_path, judges), USUAL)
    assert pooled_change(hook.posts[2]) == -0.3


def test_a_new_address_gets_its_own_post(tmp_path, hook, monkeypatch):
    post(run := judged_run(tmp_path, GOOD), USUAL)
    monkeypatch.setenv("ADVERSEM_WEBHOOK_URL", f"{hook.url}2")
    post(run, USUAL)
    assert len(hook.posts) == 2


def test_a_link_under_a_base(tmp_path, hook, channel):
    run = judged_run(tmp_path / "my run", GOOD)
    post(run, Settings(post={"link_base": "https://example.org/{run}/"}))
    assert hook.posts[0]["link"] == "https://example.org/my%20run/report.html"
    assert channel.posts[0]["blocks"][-1]["text"]["text"].startswith(f"<{hook.posts[0]['link']}|")


def test_a_presigned_link_opens_as_a_page_and_is_not_kept(bucket, hook, channel, caplog):
    run = reported_run(f"{bucket}/my run", GOOD)
    caplog.set_level(logging.DEBUG)
    post(run, Settings(post={"link_days": 7}))
    link, logged = hook.posts[0]["link"], caplog.text
    anchor = channel.posts[0]["blocks"][-1]["text"]["text"]
    for address in (link, html.unescape(anchor[1:].partition("|")[0])):
        page = httpx.get(address)
        assert page.headers["Content-Type"] == "text/html; charset=utf-8"
        assert page.content == run.store.read("report.html")
    kept = b"".join(map(run.store.read, ("manifest.json", "history/index.json"))).decode()
    assert httpx.URL(link).params["X-Amz-Signature"] not in logged + kept

    post(run, Settings(post={"link_days": 0}))
    assert hook.posts[1]["link"] is None


def test_users_text_stays_text_in_slack(summary):
    message = slack.build_summary_message(summary, None)
    assert {block["text"]["type"] for block in message["blocks"]} == {"plain_text"}
    assert message["mrkdwn"] is False
    assert not re.search("[<>]|@here", json.dumps(message))
    assert html.unescape(message["text"]).replace("\N{WORD JOINER}", "").count(HOSTILE) == 2


def test_users_text_stays_text_in_artifacts(summary):
    markdown = to_markdown_artifact(summary, "https://example.org/a)b/report.html")
    page = MarkdownIt().render(f"{markdown}\n{to_table_artifact(summary)[0]['judge']}")
    assert set(re.findall(r"<([^/ >]+)", page)) == {"h2", "p", "blockquote", "a"}
    assert re.findall('href="(.*?)"', page) == ["https://example.org/a%29b/report.html"]
    assert html.unescape(page).count(HOSTILE) == 3 + 5 * 3


@given(st.text("<&😀a \n", min_size=1), st.integers(1, 300), st.integers(1, 80))
def test_slacks_limits_are_kept(summary, text, repeats, judges):
    name = text * repeats
    large = replace(
        summary,
        run=name,
        dataset=name,
        judges=[replace(summary.judges[0], judge=name)] * judges,
        examples=[replace(summary.examples[0], claim=name, variant=name)] * 5,
    )
    message = slack.build_summary_message(large, f"https://example.org/{'a&' * repeats * 3}")
    sections = [block["text"]["text"] for block in message["blocks"]]
    assert len(sections) <= 50
    assert all(0 < len(section.encode()) <= 3000 for section in sections)
    assert 0 < len(message["text"].encode()) < 4000
    assert not re.search("&(?!amp;|lt;|gt;)", "".join(sections))
    left_out = re.search(r"The report has (\d+) more", "".join(sections))
    shown = sum("Accuracy is" in section for section in sections)
    assert shown + (int(left_out[1]) if left_out else 0) == judges


def test_a_log_of_new_answers_is_compared_by_the_share_flagged(tmp_path, hook, channel):
    def audit(name, numbers, flagged):
        judge = {"mine": wrong_on(None, numbers[:flagged])}
        return judged_run(tmp_path / name, judge, numbers, has_labels=False)

    before, now = audit("before", range(100), 5), audit("now", range(100, 200), 30)
    ranking = [{"judge": "mine", "threshold": 0.25, "estimate": 0.8, "low": 0.7, "high": 0.9}]
    for run, judge in ((before, "theirs"), (now, "mine")):
        report = {"recommendation": {"judge": judge}, "ranking": [*ranking, {"judge": "theirs"}]}
        run.store.write("report.json", json.dumps(report).encode())
    post(now, Settings(post={"since": before.location}))

    (payload,), text = hook.posts, channel.posts[0]["text"]
    assert (payload["judges"][0]["flagged"]["count"], payload["recommendation"]) == (30, ranking[0])
    assert payload["change"]["flagged"]["mine"]["count"] == 5
    assert "Use mine at a threshold of 0.25: expect a balanced accuracy of 80% (70–90)." in text
    assert "The run before recommended theirs." in text
    assert re.search(r"It flags 30\.0% .* against 5\.0% .* before: a clear rise\.", text)
