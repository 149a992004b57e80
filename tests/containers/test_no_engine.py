import pytest

from driving import example, indoubt

START = 'start = "python service.py"'


def test_no_engine_says_what_to_start(tmp_path):
    config = example(tmp_path, (START, 'image = "shop"\nsetup = "touch ran"'))
    done = indoubt("run", config, env={"DOCKER_HOST": f"unix://{tmp_path}/absent", "HOME": str(tmp_path)})
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert "service.image: No container engine answers" in done.stderr
    assert "podman system service" in done.stderr
    assert not (tmp_path / "ran").exists()


def test_only_a_container_needs_the_extra(tmp_path):
    (absent := tmp_path / "absent").mkdir()
    for package in ("testcontainers", "docker"):
        (absent / f"{package}.py").write_text("raise ImportError")
    env = {"PYTHONPATH": str(absent)}
    done = indoubt("run", example(tmp_path, (START, 'image = "shop"')), env=env)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert "`containers` extra" in done.stderr
    assert indoubt("run", example(tmp_path), "--only", "crash-before-ack", env=env).returncode == 0


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        (f'image = "shop"\n{START}', "service.start: `image` already says how"),
        ('image = "shop"\nkill = "true"', "service.kill: `image` already says how"),
        ('command = "python service.py"', "service.command: it goes with `image`; did you mean `start`?"),
        ('image = "shop"\nvolumes = ["src"]', "service.volumes[0]: write a path here and an absolute path inside"),
        ('image = "shop"\ncommand = "shop {prot}"', "service.command: unknown placeholder {prot}"),
        ('compose = "service.py"', "service.services: name the services that a kill takes"),
        ('compose = "absent.yml"\nservices = "web"', "service.compose: there is no file"),
    ],
)
def test_each_mistake_is_named(tmp_path, entries, message):
    done = indoubt("run", example(tmp_path, (START, entries)), env={"DOCKER_HOST": f"unix://{tmp_path}/absent"})
    assert done.returncode == 2
    assert message in done.stderr
