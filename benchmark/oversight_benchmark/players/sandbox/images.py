"""Images on the engine. They are always run by id, since a tag can be moved."""

import re
from collections.abc import Mapping
from typing import Any

import docker
from docker.errors import APIError, ImageNotFound

from ...core.errors import Mistake, Outage
from .engine import SLOW_SECONDS, engine, stream_errors
from .settings import Sandbox

#: The platform of most servers.
USUAL_PLATFORM = "linux/amd64"


def image_id(name: str) -> str:
    """Return the id of a local image that the sandbox can run, or raise `Mistake`. Nothing is pulled."""
    if not re.fullmatch(r"\w[\w.:/@-]*", name, re.ASCII) or ".." in name:
        raise Mistake(f"{name!r} is not the name of an image; write image:TAG")
    with engine() as api:
        try:
            image = api.inspect_image(name)
        except APIError as error:
            if error.is_server_error():
                raise
            raise Mistake(f"there is no image {name} here; make it with `docker build -t {name} DIR`") from None
        check_config(image["Config"])
        return image["Id"]


def platform_of(record: Mapping[str, Any]) -> str:
    """Return a platform such as "linux/amd64", from the engine's description of an image or of itself."""
    return f"{record['Os']}/{record.get('Architecture', record.get('Arch'))}"


def image_platforms(image: str) -> list[str]:
    """Return the platforms for which the engine holds an image, or nothing if the engine cannot say."""
    with engine() as api:
        if not uses_containerd_store(api):
            return [platform_of(api.inspect_image(image))]
        # The SDK does not pass `manifests`, which engines know from API 1.48 on.
        found = api._result(api._get(api._url("/images/{0}/json", image), params={"manifests": 1}), json=True)
    variants = [each for each in found.get("Manifests") or () if each["Kind"] == "image" and each["Available"]]
    return ["{os}/{architecture}".format(**each["ImageData"]["Platform"]) for each in variants]


def engine_platform() -> str:
    """Return the platform that this machine's engine runs natively, such as "linux/amd64"."""
    with engine() as api:
        return platform_of(api.version())


def uses_containerd_store(api: docker.APIClient) -> bool:
    """Return whether the engine keeps its images in containerd, where one image may have several platforms."""
    return ["driver-type", "io.containerd.snapshotter.v1"] in (api.info()["DriverStatus"] or ())


def wrong_platform(found: list[str], wanted: str) -> Mistake:
    """Return the refusal of an image that has none of the wanted platform."""
    platforms = " and ".join(repr(platform[:40]) for platform in found[:5])
    return Mistake(f"the image is for {platforms}, and the host runs {wanted}; build with --platform {wanted}")


def check_config(config: Mapping[str, Any]) -> None:
    """Raise `Mistake` if an image's configuration rules out running it in the sandbox."""
    if config.get("Volumes"):
        raise Mistake("the image declares a VOLUME, which would be disk with no limit; remove it, and write to /tmp")
    if not (config.get("Cmd") or config.get("Entrypoint")):
        raise Mistake("the image has no command; end its Dockerfile with a CMD that starts the player")


def remove_image(image: str) -> bool:
    """Remove an image unless it has a tag or is in use, and return whether it is gone."""
    with engine() as api:
        try:
            if api.inspect_image(image)["RepoTags"]:
                return False
            api.remove_image(image)
        except APIError as error:
            if error.is_server_error():
                raise
            return isinstance(error, ImageNotFound)
        return True


def pull(api: docker.APIClient, name: str, platform: str | None = None) -> str:
    """Pull an image, and return the engine's error, or "" if there was none."""
    try:
        return stream_errors(api.pull(name, stream=True, decode=True, platform=platform))
    except APIError as error:
        return str(error.explanation)


def fetch_base(sandbox: Sandbox) -> str:
    """Return the id of the sandbox's Python image, pulling it if the engine lacks it."""
    with engine(SLOW_SECONDS) as api:
        try:
            return api.inspect_image(sandbox.base)["Id"]
        except ImageNotFound:
            if error := pull(api, sandbox.base):
                fix = "pull it, or name a Python image in OVERSIGHT_PLAYER_BASE"
                raise Outage(f"cannot fetch the image {sandbox.base} ({error}); {fix}") from None
            return api.inspect_image(sandbox.base)["Id"]
