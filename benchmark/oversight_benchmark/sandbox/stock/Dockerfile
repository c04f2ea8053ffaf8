# The stock image, on which a lone player.py runs.
ARG BASE_IMAGE=python:3.12-slim
FROM $BASE_IMAGE
WORKDIR /player
COPY requirements.txt .
RUN python -m pip install --no-cache-dir --requirement requirements.txt
COPY oversight_protocol oversight_protocol
CMD ["python", "-m", "oversight_protocol", "player.py"]
