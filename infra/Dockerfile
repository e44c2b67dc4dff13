# From the repository's root:
#   docker build --file infra/Dockerfile --target cpu --tag adversem:cpu .
#   docker build --file infra/Dockerfile --target gpu --tag adversem:gpu .
FROM python:3.11-slim-bookworm AS base
ENV PYTHONUNBUFFERED=1 \
    PYTHONSAFEPATH=1 \
    UV_SYSTEM_PYTHON=1 \
    UV_COMPILE_BYTECODE=1 \
    UV_NO_CACHE=1 \
    DO_NOT_TRACK=1 \
    HF_HUB_DISABLE_TELEMETRY=1 \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY=false \
    PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS=false \
    PREFECT_SERVER_UI_STATIC_DIRECTORY=/home/adversem/ui
# Debian keeps only the newest version of each package, so they cannot be pinned.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends tini \
    && rm -rf /var/lib/apt/lists/* \
    && pip install --no-cache-dir uv==0.13.8 \
    && useradd --create-home --uid 10001 adversem
WORKDIR /src
COPY pyproject.toml constraints.txt ./
# tini passes signals on, and reaps what a killed run leaves behind.
ENTRYPOINT ["tini", "--"]
CMD ["adversem", "--help"]

FROM base AS gpu
# torch's usual build brings CUDA with it; the host supplies the driver. Triton needs a compiler.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/* \
    && uv pip install --constraints constraints.txt --requirements pyproject.toml \
        --extra dask --extra datasets --extra explain --extra s3 --extra scrape
COPY . .
RUN uv pip install --no-deps .
USER 10001
WORKDIR /home/adversem
# Tries the install, and leaves spaCy's model in the cache.
RUN echo "The dam opened." >/tmp/trial.txt && adversem parse /tmp/trial.txt

FROM base AS cpu
RUN uv pip install --constraints constraints.txt --requirements pyproject.toml \
    --extra dask --extra datasets --extra explain --extra s3 --extra scrape --torch-backend cpu
COPY . .
RUN uv pip install --no-deps .
USER 10001
WORKDIR /home/adversem
# Tries the install, and leaves spaCy's model in the cache.
RUN echo "The dam opened." >/tmp/trial.txt && adversem parse /tmp/trial.txt
