"""Every limit on a player's container, in one place."""

import math
from collections.abc import Mapping
from typing import Any

import docker
from docker.types import LogConfig, Mount, Ulimit

from ...core.threads import ONE_THREAD
from .settings import MIB, Sandbox

SOCKET_FOLDER, SOCKET_NAME = "/run/oversight", "socket"
NOBODY = "65534:65534"
OPEN_FILES = 1024


def create_confined(
    api: docker.APIClient, sandbox: Sandbox, image: str, volume: Mount, labels: Mapping[str, str], **options: Any
) -> str:
    """Create a confined container, without starting it, and return its id."""
    host = api.create_host_config(
        network_mode="none",
        ipc_mode="private",
        read_only=True,
        cap_drop=["ALL"],
        security_opt=["no-new-privileges"],
        mem_limit=sandbox.memory_mib * MIB,
        memswap_limit=sandbox.memory_mib * MIB,
        oom_score_adj=1000,  # if the host itself runs short, players go before the services
        nano_cpus=round(sandbox.cpus * 1e9),
        pids_limit=sandbox.processes,
        ulimits=[Ulimit(name="core", soft=0, hard=0), Ulimit(name="nofile", soft=OPEN_FILES, hard=OPEN_FILES)],
        tmpfs={"/tmp": f"size={sandbox.disk_mib}m,mode=1777,exec"},
        shm_size=sandbox.disk_mib * MIB,
        mounts=[volume],
        log_config=LogConfig(type="none"),  # we read the output ourselves, at our own pace
    )
    environment = dict.fromkeys(ONE_THREAD, str(math.ceil(sandbox.cpus))) | {
        "OVERSIGHT_ADDRESS": f"unix:{SOCKET_FOLDER}/{SOCKET_NAME}",
        "USER": "player",  # torch asks who the user is, and the image may not know this one
        "HOME": "/tmp",
        "PYTHONUNBUFFERED": "1",
        "NVIDIA_VISIBLE_DEVICES": "void",  # a GPU host's runtime hands devices to any image that asks here
    }
    return api.create_container(
        image,
        host_config=host,
        user=NOBODY,
        hostname="player",
        environment=environment,
        labels=override_labels(api, image, labels),
        healthcheck={"test": ["NONE"]},
        use_config_proxy=False,  # the operator's proxy settings may hold a password
        **options,
    )["Id"]


def override_labels(api: docker.APIClient, image: str, labels: Mapping[str, str]) -> dict[str, str]:
    """Return our labels, and a blank for each of the image's, on which Compose or a reverse proxy would act."""
    return dict.fromkeys(api.inspect_image(image)["Config"].get("Labels") or (), "") | dict(labels)
