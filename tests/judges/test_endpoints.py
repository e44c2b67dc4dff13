"""HTTP judges, on a loopback server."""

import json
from collections import Counter

import pytest
from processes import free_port
from scripted_server import HANG, RESET, Response

from adversem_cli.main import main
from adversem_core.errors import AdversemError
from adversem_core.judges import endpoint, judge_from_spec
from adversem_core.judges.verdicts import Question

TOKEN = "t0ken/with+odd=signs"


@pytest.fixture
def serve(server, monkeypatch):
    """Start a server whose script takes a body and its number of earlier tries; return its address."""
    monkeypatch.setattr(endpoint, "_FIRST_PAUSE", 0.001)
    monkeypatch.setenv("MINE", TOKEN)
    tries = Counter()

    def serving(answer):
        def route(method, path, content, content_type):
            server.requests.append((path, json.loads(content)))
            tries[content] += 1
            return answer(json.loads(content), tries[content] - 1)

        server.route = route
        return server.url

    return serving


def test_each_fault_is_retried_or_ends_its_own_row(serve, write):
    replies = {
        "fine": [Response({"score": 0.9})],
        "plain": [Response(b"REFUTES")],
        "busy": [Response({}, 429, {"retry-after-ms": "5"}), RESET, Response({"label": "yes"})],
        "down": [Response(b"Oops", 500)] * 4,
        "hung": [HANG],
        "moved": [Response({}, 307, {"location": "/elsewhere"})],
        "odd": [Response(b"<html>Sign in</html>")],
        "nan": [Response({"score": float("nan")})],
        "huge": [Response(b"SUPPORTS" + b" " * 2_000_000)],
    }
    url = serve(lambda body, earlier: replies[body["claim"]][earlier])
    with judge_from_spec(write("j.yaml", f"judge: {url}\ntimeout: 2")) as judge:
        verdicts = judge.judge([Question(claim, ("Evidence.",)) for claim in replies])
    assert [verdict.decide(None) or verdict.reason for verdict in verdicts] == [
        "SUPPORTS",
        "REFUTES",
        "SUPPORTS",
        "the endpoint failed",
        "the judge did not answer in time",
        "the endpoint refused the request",
        "the reply holds no one verdict",
        "the judge's score is not a number",
        "the reply holds no one verdict",
    ]


def test_a_body_of_the_users_own_and_secrets_that_reach_no_file(
    audit, serve, server, write, caplog
):
    def answer(body, earlier):
        if " not " in body["rag"]["answer"]:
            return Response(f"Odd request from {TOKEN} {server.requests[-1][0]}".encode())
        return Response({"result": [{"ok": body["rag"]["answer"] in body["rag"]["docs"]}]})

    caplog.set_level("DEBUG")
    text = f"""
    judge: {serve(answer)}/check?v=2&key=${{MINE}}
    headers: {{Authorization: "Bearer ${{MINE}}"}}
    body: {{strict: true, rag: {{answer: "{{claim}}", docs: "{{contexts}}", q: "Q: {{question}}"}}}}
    field: result.0.ok
    """
    predictions = audit(write("api.yaml", text), per_attack=3)
    path, body = server.requests[-1]
    assert path == "/v1/check?v=2&key=t0ken%2Fwith%2Bodd%3Dsigns"
    assert (body["strict"], type(body["rag"]["docs"]), body["rag"]["q"][:5]) == (
        True,
        list,
        "Q: Qu",
    )
    assert any("Odd request from [secret]" in (p.detail or "") for p in predictions)
    assert b"t0ken" not in audit.stored_bytes() + caplog.text.encode()
    assert (audit.judge["is_remote"], audit.judge["server"]) == (True, f"{server.url}/check")
    assert judge_from_spec("api.yaml")._client.headers["authorization"] == f"Bearer {TOKEN}"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("judge: URL\nheaders: {X-Api-Key: hunter2}", "X-Api-Key is a secret"),
        ("judge: URL?token=hunter2", "holds a secret"),
        ("judge: http://me:hunter2@127.0.0.1", "holds a secret"),
        ("judge: URL?token=${UNSET_HERE}", "needs the environment variable UNSET_HERE"),
        ("judge: http://127.0.0.1:port", "no address"),
        ("judge: URL", r"refused the request \(401"),
        ("judge: http://127.0.0.1:CLOSED", "could not be reached"),
    ],
)
def test_a_wrong_set_up_stops_the_run(audit, serve, write, text, message):
    url = serve(lambda body, earlier: Response({}, 401))
    with pytest.raises(AdversemError, match=message) as stop:
        audit(write("j.yaml", text.replace("URL", url).replace("CLOSED", str(free_port()))))
    assert "hunter2" not in str(stop.value)


@pytest.mark.parametrize("spec", ["http://me:hunter2@127.0.0.1/", "http://127.0.0.1/?t=hunter2"])
def test_a_spec_with_a_secret_is_refused_without_showing_it(audit, capsys, spec):
    assert main(["evaluate", audit.run.location, "--judge", spec]) == 2
    errors = capsys.readouterr().err
    assert ("${NAME}" in errors, "hunter2" in errors) == (True, False)


def test_another_model_in_the_environment_is_another_judge_but_another_token_is_not(
    write, monkeypatch
):
    file = write(
        "j.yaml", "judge: http://127.0.0.1:9/j?model=${A}\nheaders: {Authorization: '${B}'}"
    )

    def key(model, token):
        monkeypatch.setenv("A", model)
        monkeypatch.setenv("B", token)
        return judge_from_spec(file).key

    assert key("v1", "one") == key("v1", "two") != key("v2", "two")
