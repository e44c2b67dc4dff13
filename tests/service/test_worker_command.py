from adversem_prefect.deployments import worker


def test_a_worker_warns_of_a_pool_that_is_not_deployed(prefect_api, command, tmp_path, monkeypatch):
    served, file = [], tmp_path / "service.yaml"
    file.write_text("datasets: {sample: }\njudges: {own: 'python:a:b'}\npools: {cpu: not-there}")
    monkeypatch.setattr(worker, "run_workers", served.append)
    for name in ("ADVERSEM_SERVICE", "ADVERSEM_ROOT"):  # so that they are put back
        monkeypatch.setenv(name, "")
    code, said, _ = command(f"worker {file} --root {tmp_path}")
    assert f"no pool not-there yet. Make it: adversem deploy {file}" in said
    assert (code, served) == (0, [{"not-there": 2}])
