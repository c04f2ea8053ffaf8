"""An engine with the containerd image store, played by the real engine with those of its answers that differ."""

from dataclasses import replace
from uuid import uuid4

import pytest
from docker import APIClient

from containers.saved_images import saved, tar_of
from docker_support import docker
from oversight_benchmark.core.errors import Mistake, Outage
from oversight_benchmark.hosting.entrant.upload import pack
from oversight_benchmark.players.sandbox import vet_image

pytestmark = pytest.mark.containers


@pytest.fixture
def amend(monkeypatch):
    """Passes every answer of one of the client's methods through a function."""

    def amend(method, change):
        real = getattr(APIClient, method)
        monkeypatch.setattr(APIClient, method, lambda *arguments, **keywords: change(real(*arguments, **keywords)))

    amend("info", lambda info: info | {"DriverStatus": [["driver-type", "io.containerd.snapshotter.v1"]]})
    return amend


@pytest.mark.parametrize(("cause", "error"), [("invalid tar header", Mistake), ("no space left on device", Outage)])
def test_an_image_that_is_loaded_but_not_unpacked_is_removed(load, amend, cause, error):
    amend("load_image", lambda events: [*events, {"stream": f"Error unpacking image sha256:0: apply: {cause}\n"}])
    mark = uuid4().hex
    with pytest.raises(error, match=cause):
        load(saved(config={"Labels": {mark: ""}}))
    assert not docker("images", "--all", "--quiet", f"--filter=label={mark}")


def test_the_limit_on_size_counts_the_unpacked_files(load, amend, sandbox):
    amend("inspect_image", lambda image: image | {"Size": 1})
    image = load(saved(layers=[tar_of({"zeros": bytes(16 * 2**20)})]))
    with pytest.raises(Mistake, match="too large"):
        vet_image(image, replace(sandbox, image_mib=8))


def test_a_multi_platform_image_is_sent_to_a_host_whose_variant_is_held_here(load, amend):
    def variant(architecture, available):
        platform = {"os": "linux", "architecture": architecture}
        return {"Kind": "image", "Available": available, "ImageData": {"Platform": platform}}

    name = f"image:{load(saved())}"
    manifests = [variant("arm64", True), variant("s390x", True), variant("riscv64", False), {"Kind": "attestation"}]
    amend("_result", lambda found: found | {"Manifests": manifests} if isinstance(found, dict) else found)
    with pack(name, "mine", "linux/s390x") as upload:
        assert upload.offer.kind == "image"
    with pytest.raises(Mistake, match="is for 'linux/arm64' and 'linux/s390x'"), pack(name, None, "linux/riscv64"):
        pass
