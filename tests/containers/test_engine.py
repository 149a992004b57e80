import json
import signal

import pytest

from driving import ROOT, broken_shop, edit, eventually, example
from programs import require_program

START = 'start = "python service.py"'
ON_ANY_ADDRESS = ('"127.0.0.1"', '""')


def listening(podman):
    return "[gate]", f'[gate]\nlisten = "{podman.own_address}"'


def in_image(podman, arguments="-m service"):
    """`-m` finds the service only if the image's own PYTHONPATH is kept."""
    volumes = json.dumps([*podman.mounts, ".:/app:ro"])
    return f'image = "{podman.image}"\ncommand = "{podman.python} {arguments}"\nvolumes = {volumes}'


def composed(podman, folder, *replacements, **web):
    require_program("docker-compose")
    shared = {"image": podman.image, "network_mode": "host", "volumes": [*podman.mounts, ".:/app", "state:/state"]}
    database = "import time; print('database started', flush=True); time.sleep(300)"
    services = {
        "web": shared | {"command": [podman.python, "-m", "service"], "restart": "always", "depends_on": ["db"]} | web,
        "db": shared | {"command": [podman.python, "-c", database]},
    }
    services["web"] = {key: value for key, value in services["web"].items() if value}
    config = example(folder, (START, 'compose = "compose.yml"\nservices = ["web"]'), *replacements)
    (folder / "compose.yml").write_text(json.dumps({"services": services, "volumes": {"state": {}}}))
    return config


def passes(podman, config, *options):
    done = podman.run("indoubt", "run", config, "--json", "-", *options)
    assert done.returncode == 0, done.stderr
    assert podman.leftovers() == []
    return json.loads(done.stdout)


def logged(run, process):
    return [line for event in run["history"] if event.get("process") == process for line in event["lines"]]


def test_a_correct_service_passes_in_three_starts_through_the_proxy(podman, tmp_path):
    config = example(
        tmp_path,
        (START, in_image(podman) + '\nready = { log = "^up" }'),
        ('"{stripe.url}"', '"https://api.stripe.test"'),
        ("[providers.stripe]", '[providers.stripe]\nhosts = ["api.stripe.test"]'),
    )
    edit(tmp_path / "service.py", ("db_lock =", 'print("up", "DOCKER_HOST" in os.environ)\ndb_lock ='))
    run = passes(podman, config)
    assert run["service_starts"] == 3
    assert logged(run, "service").count("up False") == 3


def test_a_broken_service_charges_twice(podman, tmp_path):
    config = broken_shop(tmp_path, ('start = "python3 shop.py broken"', in_image(podman, "-m shop broken")))
    done = podman.run("indoubt", "run", config, "--only", "retry-unknown", "--json", "-")
    assert done.returncode == 1, done.stderr
    assert "duplicate" in [finding["kind"] for finding in json.loads(done.stdout)["results"][0]["findings"]]


def test_a_service_on_a_network_of_its_own_reaches_the_fakes_at_listen(podman, tmp_path):
    config = example(tmp_path, (START, in_image(podman)), listening(podman))
    edit(tmp_path / "service.py", ON_ANY_ADDRESS)
    assert passes(podman, config, "--only", "crash-before-ack")["service_starts"] == 2


def test_a_container_that_does_not_start_shows_its_log(podman, tmp_path):
    config = example(tmp_path, (START, in_image(podman)))
    (tmp_path / "service.py").write_text("print('no database')")
    done = podman.run("indoubt", "run", config)
    assert done.returncode == 3
    assert "The service did not start: it exited with status 0." in done.stdout
    assert "no database" in done.stdout


def test_a_kill_spares_the_other_services_of_a_compose_file(podman, tmp_path):
    config = composed(podman, tmp_path, ("[env]", '[env]\nPRICE = "$5 ${{EACH}}"'))
    edit(tmp_path / "service.py", ("db_lock =", 'print(os.environ["PRICE"])\ndb_lock ='))
    run = passes(podman, config)
    assert run["service_starts"] == 3
    assert logged(run, "web").count("$5 ${EACH}") == 3
    assert logged(run, "db") == ["database started"]


@pytest.mark.parametrize(
    ("web", "message"),
    [
        ({"network_mode": "none"}, "`web` cannot reach the fakes on loopback"),
        ({"environment": {"KEY": "sk_live_" + "a" * 24}}, "KEY: holds what looks like a live"),
    ],
)
def test_a_composed_service_that_would_miss_the_fakes_is_never_started(podman, tmp_path, web, message):
    done = podman.run("indoubt", "run", composed(podman, tmp_path, **web))
    assert done.returncode == 2
    assert message in done.stderr
    assert podman.leftovers() == []


def test_a_file_that_compose_refuses_is_reported_in_its_words(podman, tmp_path):
    done = podman.run("indoubt", "run", composed(podman, tmp_path, imgae="shop"))
    assert done.returncode == 3
    assert "The service did not start: Compose exited" in done.stdout
    assert "imgae" in done.stdout


@pytest.mark.parametrize(
    ("kind", "blow"),
    [("image", "SIGKILL"), ("compose", "SIGKILL"), ("image", "SIGTERM"), ("compose", "SIGINT")],
)
def test_no_container_outlives_a_killed_harness(podman, tmp_path, kind, blow):
    slow = ("300ms", "60s")
    if kind == "image":
        config = example(tmp_path, (START, in_image(podman)), slow)
    else:  # with an image, a network and a volume of the project's own
        (tmp_path / "Dockerfile").write_text(f"FROM {podman.image}\nENV BUILT=1\n")
        own = {"image": None, "build": ".", "network_mode": None, "ports": ["127.0.0.1:${PORT}:${PORT}"]}
        config = composed(podman, tmp_path, slow, listening(podman), **own)
        edit(tmp_path / "service.py", ON_ANY_ADDRESS)
    harness = podman.spawn("indoubt", "run", config, "--json", tmp_path / "run.json")
    assert any("quiet period" in line for line in harness.stderr)
    assert podman.client.api.containers()
    harness.send_signal(signal.Signals[blow])
    harness.communicate()
    if blow != "SIGKILL":
        assert (harness.returncode, podman.leftovers()) == (130, [])
        assert json.loads((tmp_path / "run.json").read_text())["exit_status"] == 130
    eventually(lambda: not podman.leftovers())


STORE = """
import socket, sys
from indoubt.service.engine import start_container
from indoubt.service.processes import Workspace
from driving import eventually

image, python, *mounts = sys.argv[1:]
serve = "import socket; s = socket.create_server(('', 8000)); print('up'); s.accept()[0].send(b'hi'); s.accept()"
workspace = Workspace()
store = start_container(
    image,
    env={"PYTHONUNBUFFERED": "1"},
    ports=[8000],
    command=[python, "-c", serve],
    volumes=[mount.split(":") for mount in mounts],
    mark=workspace.mark,
)
eventually(store.log)
with socket.create_connection(store.address(8000), 10) as connection:
    print(store.address(8000)[0], connection.recv(2))
store.remove()
workspace.close()
"""


def test_a_started_container_is_reached_on_loopback(podman):
    done = podman.run(
        "env", f"PYTHONPATH={ROOT / 'tests'}", "python", "-c", STORE, podman.image, podman.python, *podman.mounts
    )
    assert done.stdout == "127.0.0.1 b'hi'\n", done.stderr
    assert podman.leftovers() == []
