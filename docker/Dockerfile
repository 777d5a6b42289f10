# From the repository's root:
#   docker build -f docker/Dockerfile --target cpu  -t streamreid .
#   docker build -f docker/Dockerfile --target cuda -t streamreid:cuda .
FROM python:3.12-slim-bookworm AS base
RUN apt-get update \
 && apt-get install --yes --no-install-recommends libgl1 libglib2.0-0 \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --create-home streamreid \
 && install --directory --owner streamreid --mode 700 /data /cache
ENV STREAMREID_DATA=/data STREAMREID_CACHE=/cache HF_HOME=/cache/huggingface PIP_NO_CACHE_DIR=1
COPY constraints.txt /etc/streamreid/constraints.txt
ENV PIP_CONSTRAINT=/etc/streamreid/constraints.txt
VOLUME /data /cache
EXPOSE 8470
ENTRYPOINT ["streamreid"]

# PyPI's torch brings its CUDA libraries; the host needs the driver and NVIDIA's container toolkit.
FROM base AS cuda
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
RUN --mount=type=bind,target=/source pip install "/source[ray]"
USER 10001

FROM base AS cpu
RUN pip install --index-url https://download.pytorch.org/whl/cpu torch torchvision
RUN --mount=type=bind,target=/source pip install "/source[ray]"
USER 10001
