import bz2
import gzip
import json
import lzma
import tarfile
from dataclasses import replace
from uuid import uuid4

import pytest

from containers.exams import exam
from containers.saved_images import link, oci_parts, parts, saved, sha256, shell_layer, tar_of
from docker_support import docker
from oversight_benchmark.core.errors import Mistake, Outage
from oversight_benchmark.hosting.entrant.upload import pack
from oversight_benchmark.players.sandbox import image_id, remove_image, script_image, vet_image
from oversight_benchmark.players.sandbox.tars import zstd

pytestmark = pytest.mark.containers
MIB = 2**20


@pytest.fixture
def tag():
    tag = f"oversight-test:{uuid4().hex}"
    yield tag
    docker("rmi", tag)


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress, zstd.compress])
def test_an_upload_runs_however_it_is_compressed(load, sandbox, compress):
    assert exam(load(compress(saved("exit 5"))), sandbox).reason.startswith("exited with code 5 ")


@pytest.mark.parametrize("compress", [gzip.compress, zstd.compress])
def test_a_multi_platform_oci_archive_runs_its_variant_for_this_host(load, sandbox, compress):
    variants = parts("exit 4", architecture="s390x"), parts("exit 6", variant="v9"), parts("exit 5")
    image = load(tar_of(oci_parts(*variants, compress=compress)))
    assert exam(image, sandbox).reason.startswith("exited with code 5 ")


def test_the_index_counts_when_the_classic_manifest_names_only_the_senders_platform(load, sandbox):
    senders = parts("exit 4", architecture="s390x")
    image = load(tar_of(senders | oci_parts(senders, parts("exit 5"))))
    assert exam(image, sandbox).reason.startswith("exited with code 5 ")


def test_what_docker_saves_loads_as_the_same_image(load, tag, tmp_path):
    again = tar_of({"file": b"a layer that comes twice"})
    image = load(saved(layers=[again, again]))
    docker("tag", image, tag)
    docker("save", "--output", tmp_path / "saved.tar", tag)
    assert load((tmp_path / "saved.tar").read_bytes()) == image


def test_a_tar_that_carries_one_of_our_tags_does_not_move_it(load, sandbox, tag, tmp_path):
    ours = load(saved())
    docker("tag", ours, tag)
    upload = saved("exit 9", tags=[tag])

    theirs = load(upload)
    assert image_id(tag) == ours != theirs
    assert exam(theirs, sandbox).reason.startswith("exited with code 9 ")
    assert not remove_image(ours)

    docker("load", "--input", tmp_path / "upload")  # left to itself, the engine does move it
    assert image_id(tag) == theirs


def test_removing_an_image_twice_is_harmless(load):
    image = load(saved())
    assert remove_image(image)
    assert remove_image(image)
    with pytest.raises(Mistake, match="there is no image"):
        image_id(image)


def two_images():
    members = parts()
    manifest = json.loads(members["manifest.json"])
    manifest.append(manifest[0] | {"Config": "other.json"})
    return tar_of(members | {"manifest.json": json.dumps(manifest).encode(), "other.json": parts()["config.json"]})


def with_a_blob_left_out():
    members = oci_parts(parts())
    del members[f"blobs/{sha256(shell_layer()).replace(':', '/')}"]
    return tar_of(members)


def with_a_layer_that_begins_like_bzip2():
    return tar_of(oci_parts(parts(layers=[tar_of({"BZh": b""})]), compress=gzip.compress))


def with_an_index_that_lists_itself():
    index = json.dumps({"manifests": [{"digest": "sha256:0"}] * 2}).encode()
    return tar_of({"index.json": index, "blobs/sha256/0": index})


def with_file(name, header):
    return saved(layers=[tar_of({name: header})])


REFUSED = {
    "wrong architecture": (lambda: saved(architecture="s390x"), "is for 'linux/s390x'.*build with --platform"),
    "wrong system": (lambda: saved(os="windows"), "is for 'windows/"),
    "cut in a layer": (lambda: saved()[:500_000], "cut short"),
    "cut while compressed": (lambda: gzip.compress(saved(), 1)[:-5000], "cut short"),
    "empty": (bytes, "cut short"),
    "no tar": (lambda: b"print('hello')\n" * 100, "not the output of `docker save`"),
    "exported, not saved": (shell_layer, "not the output of `docker save`"),
    "damaged zstd": (lambda: b"\x28\xb5\x2f\xfd" + b"\xff" * 100, "damaged"),
    "a layer that looks compressed twice": (with_a_layer_that_begins_like_bzip2, "damaged"),
    "a blob left out": (with_a_blob_left_out, "lacks some of its layers.*docker buildx build --platform linux/"),
    "an index that lists itself": (with_an_index_that_lists_itself, "over 200 manifests"),
    "a command named like a full disk": (
        lambda: saved(config={"Cmd": ["/x: no space left on device"]}),
        "cannot be started",
    ),
    "two images": (two_images, "holds 2 images"),
    "a missing layer": (lambda: tar_of(parts() | {"0/layer.tar": link("../../outside")}), "damaged"),
    "claims a layer that it lacks": (lambda: tar_of(parts() | {"0/layer.tar": tar_of({})}), "damaged"),
    "nested JSON": (lambda: tar_of(parts() | {"config.json": b"[" * 100_000}), "damaged"),
    "too many layers": (lambda: saved(layers=[tar_of({})] * 200), "the limit is 120"),
    "a volume": (lambda: saved(config={"Volumes": {"/data": {}}}), "declares a VOLUME"),
    "a volume in lower case": (lambda: saved(config={"volumes": {"/data": {}}}), "declares a VOLUME"),
    "no command": (lambda: saved(config={"Cmd": None}), "has no command"),
    "a missing command": (lambda: saved(config={"Cmd": ["/player"]}), "cannot be started.*/player"),
    "a file to work in": (lambda: saved(config={"WorkingDir": "/bin/busybox"}), "cannot be started"),
    "a loop for /run": (lambda: with_file("run", link("run")), "cannot be started"),
    "a folder for /etc/passwd": (lambda: with_file("etc/passwd", {"type": tarfile.DIRTYPE}), "/etc/passwd must be"),
    "a link for /etc/group": (lambda: with_file("etc/group", link("/bin/busybox")), "/etc/group must be"),
    "a huge /etc/passwd": (lambda: with_file("etc/passwd", b"\n" * 2 * MIB), "/etc/passwd must be"),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_a_bad_upload_is_refused_with_its_cause(load, fault):
    make, message = REFUSED[fault]
    with pytest.raises(Mistake, match=message):
        load(make())


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"config": {"Cmd": ["/player"]}}, "cannot be started"),
        ({"layers": [tar_of({"a": {"type": tarfile.LNKTYPE, "linkname": "missing"}})]}, "could not load"),
    ],
    ids=["cannot start", "cannot unpack"],
)
def test_an_image_that_the_engine_refuses_is_not_left_behind(load, fault, message):
    mark = uuid4().hex
    with pytest.raises(Mistake, match=message):
        load(saved(**fault | {"config": fault.get("config", {}) | {"Labels": {mark: ""}}}))
    assert not docker("images", "--all", "--quiet", f"--filter=label={mark}")


def test_an_oversized_upload_is_refused_however_small_it_is_packed(load, sandbox):
    small = replace(sandbox, image_mib=8, image_files=100)
    large = tar_of({"zeros": bytes(16 * MIB)})
    packed_layer = tar_of(parts(layers=[large]) | {"1/layer.tar": gzip.compress(large)})
    many = tar_of(dict.fromkeys(map(str, range(200)), b""))
    for upload in (saved(layers=[large]), gzip.compress(saved(layers=[large])), packed_layer, saved(layers=[many])):
        with pytest.raises(Mistake, match="too large: unpacked, it may hold 8 MiB in 100 files"):
            load(upload, small)
    with pytest.raises(Mistake, match="too large"):
        vet_image(load(packed_layer), small)


def test_an_oversized_python_file_is_refused_by_check_and_submit_alike(sandbox, tmp_path):
    (tmp_path / "player.py").write_bytes(b"#" * (16 * MIB + 1))
    with pytest.raises(Mistake, match="may hold 16 MiB"):
        script_image(tmp_path / "player.py", sandbox)
    with pytest.raises(Mistake, match="may hold 16 MiB"), pack(str(tmp_path / "player.py"), None):
        pass


def test_an_image_for_another_processor_is_sent_only_to_a_host_that_has_it(load, sandbox):
    image = load(saved(architecture="s390x"), replace(sandbox, emulation=True))
    with pack(f"image:{image}", "mine", "linux/s390x") as upload:
        assert upload.offer.kind == "image"
    with pytest.raises(Mistake, match="build with --platform linux/arm64"), pack(f"image:{image}", None, "linux/arm64"):
        pass


def test_a_sandbox_that_the_engine_cannot_make_is_not_the_entrants_fault(load, sandbox):
    image, impossible = load(saved()), replace(sandbox, cpus=100_000)
    with pytest.raises(Outage):
        vet_image(image, impossible)
    with pytest.raises(Outage):
        exam(image, impossible)
