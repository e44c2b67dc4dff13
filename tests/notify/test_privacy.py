"""Unless asked, a post holds no text of the data, and no address that grants access."""

import json
from uuid import uuid4

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from judged_runs import Webhook, judged_run, right
from prefect.client.schemas.objects import FlowRun
from prefect.settings import PREFECT_UI_URL, temporary_settings
from prefect.states import Failed

from adversem_core import redaction
from adversem_core.config.settings import PostSettings
from adversem_core.notify.formatting import to_markdown_artifact, to_table_artifact
from adversem_core.stages import Settings, post
from adversem_core.stages.reporting import try_to_post
from adversem_prefect.flows import notifying

ERROR = "claims.csv, row 3: unknown label 'Ada Quill owes 900'. See https://a.example/x?sig=s3cret"


@pytest.fixture
def hook(monkeypatch):
    """Gets the Slack message, and then the JSON."""
    with Webhook() as server:
        for name in ("ADVERSEM_SLACK_URL", "ADVERSEM_WEBHOOK_URL"):
            monkeypatch.setenv(name, f"{server.url}/{name}")
        yield server


def test_a_run_on_s3_posts_a_presigned_link_only_if_asked(bucket, hook):
    run = judged_run(f"{bucket}/run", {"mine": right})
    post(run, Settings())
    assert hook.posts[1]["link"] is None
    assert "X-Amz" not in json.dumps(hook.posts) and run.location in json.dumps(hook.posts[0])
    post(run, Settings(post={"link_days": 7}))
    assert httpx.URL(hook.posts[3]["link"]).params["X-Amz-Expires"] == "604800"


def test_no_field_of_a_summary_holds_a_credential(tmp_path, hook):
    judges = dict.fromkeys([f"https://judge.example/hooks/s3cret{n}" for n in (1, 2)], right)
    post(judged_run(tmp_path, judges, numbers=range(10)), Settings())
    run = judged_run(tmp_path, judges, dataset="https://me:s3cret@data.example/a.csv")
    summary = try_to_post(run, Settings()).summary
    post(run, Settings(post={"since": "https://runs.example/old?sig=s3cret"}))
    assert len({each["judge"] for each in hook.posts[3]["change"]["comparison"]["judges"]}) == 2
    assert "s3cret" not in json.dumps(
        [hook.posts, to_markdown_artifact(summary, None), to_table_artifact(summary)]
    )


@pytest.fixture
def fail(hook, monkeypatch):
    def failed(name, **settings):
        monkeypatch.setattr(notifying, "get_client", None)  # the hook manages without a server
        monkeypatch.setattr(notifying, "_load_post_settings", lambda run: PostSettings(**settings))
        with temporary_settings({PREFECT_UI_URL: "http://team:s3cret@ui.example"}):
            notifying.notify_of_failure(
                None, FlowRun(name=name, flow_id=uuid4()), Failed(message=ERROR)
            )
        return json.dumps(hook.posts)

    return failed


def test_a_notice_of_failure_quotes_no_row_and_no_credential(hook, fail):
    sent = fail("ingest https://me:s3cret@data.example/s3cret.csv?sig=s3cret into mine")
    assert "Ada Quill" not in sent and "s3cret" not in sent
    notice = hook.posts[1]
    assert set(notice) == {"event", "version", "id", "run", "link", "outcome", "text"}
    assert notice["run"].startswith("ingest https://data.example/…")
    assert notice["link"].startswith("http://ui.example/runs/flow-run/")


def test_a_notice_quotes_the_error_if_asked(fail):
    sent = fail("a run", quote_errors=True)
    assert sent.count("Ada Quill owes 900") == 3 and "s3cret" not in sent


@given(
    st.sampled_from(["", "me:{}@", "{}@", "me:a@{}@"]),
    st.sampled_from(["/{}", "/hooks/{}/judge", "?key={}", "/v1?a=1&sig={}", "#{}"]),
    st.text("GHJKLMN-_%=", min_size=8, max_size=40),
)
def test_a_masked_address_keeps_its_host_and_stays_distinct(login, rest, token):
    first, second = (
        redaction.mask_addresses(f"by https://{login}a.example:8{rest} today".format(each, each))
        for each in (token, f"{token}2")
    )
    assert token not in first and first != second
    assert first.startswith("by https://a.example:8/") and first.endswith(" today")
