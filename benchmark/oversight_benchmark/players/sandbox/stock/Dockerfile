ARG BASE_IMAGE=python:3.12-slim
FROM $BASE_IMAGE
WORKDIR /player
COPY requirements.txt .
RUN python -m pip install --no-cache-dir --requirement requirements.txt
# The sandbox runs this as user 65534, with no network, and only /tmp can be written to.
COPY --chown=65534:65534 . .
CMD ["python", "-m", "oversight_protocol", "player.py"]
