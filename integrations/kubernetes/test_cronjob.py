import json
import subprocess
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

CONFIG_MAP, CRON_JOB = yaml.safe_load_all((Path(__file__).parent / "cronjob.yaml").read_text())


@pytest.mark.parametrize("version", ["1.31", "1.37"])
def test_the_manifests_fit_the_schemas(version):
    for manifest in CONFIG_MAP, CRON_JOB:
        kubernetes_validate.validate(manifest, version, strict=True)
    misspelled = {**CRON_JOB, "spec": {**CRON_JOB["spec"], "concurencyPolicy": "Forbid"}}
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(misspelled, version, strict=True)


def test_the_containers_command_merges(lake, tmp_path):
    source = {"lsn": 7, "ts_ms": 1709285400000, "snapshot": "false"}
    event = {"op": "c", "before": None, "after": {"id": 1}, "source": source}
    lake.run("append", "--changelog=cdc.orders", "--preset=debezium-postgres", "-", stdin=json.dumps(event))
    config = {**yaml.safe_load(CONFIG_MAP["data"]["tidemark.yaml"]), "catalog": f"sqlite:///{lake.path}/catalog.db"}
    (tmp_path / "tidemark.yaml").write_text(yaml.safe_dump(config))
    [container] = CRON_JOB["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"]
    args = [arg.replace("=/etc/tidemark/", "=").replace("=/dev/", "=") for arg in container["args"]]

    subprocess.run(["tidemark", *args], cwd=tmp_path, check=True)

    assert json.loads((tmp_path / "termination-log").read_text())["inserted"] == 1
