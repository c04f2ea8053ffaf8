ARG BASE_IMAGE=python:3.14-slim
FROM $BASE_IMAGE
WORKDIR /player
COPY requirements.txt .
RUN python -m pip install --no-cache-dir --requirement requirements.txt
# The base has no bytecode, and a read-only container would compile the standard library again at every start.
RUN python -c "import compileall, os, re; compileall.compile_dir(os.path.dirname(os.__file__), rx=re.compile('site-packages'), quiet=2)"
# The sandbox runs this as user 65534, with no network, and only /tmp can be written to.
COPY --chown=65534:65534 . .
RUN python -m compileall -qq oversight_protocol
CMD ["python", "-m", "oversight_protocol", "player.py"]
