# One image for the head, the workers and the endpoint. From the repository's root:
#   docker build -f cluster/Dockerfile -t outfit:0.3.0 .
FROM python:3.14-slim

# gcc and g++ are for torch.compile, wget for KubeRay's probes, and the rest for `ray up`.
RUN apt-get update \
    && apt-get install -y --no-install-recommends gcc g++ wget rsync openssh-client procps \
    && rm -rf /var/lib/apt/lists/*

# PyPI's torch brings its CUDA libraries. The node needs only NVIDIA's driver and container toolkit.
COPY pyproject.toml constraints.txt README.md /src/
COPY outfit /src/outfit
COPY cluster /src/cluster
COPY jobs /src/jobs
COPY serve_app /src/serve_app
RUN pip install --no-cache-dir --constraint /src/constraints.txt /src boto3 && rm -rf /src

ENV RAY_USAGE_STATS_ENABLED=0 NVIDIA_DRIVER_CAPABILITIES=compute,utility
# GKE mounts the node's driver here, and sets no search path.
ENV PATH=$PATH:/usr/local/nvidia/bin LD_LIBRARY_PATH=/usr/local/nvidia/lib64

# `ray up` mounts the token under the image's HOME, or else /root. The file's owner is the SSH user, whose uid is 1000.
RUN useradd --create-home --uid 1000 ray
USER ray
ENV HOME=/home/ray
WORKDIR /home/ray
# Docker would create the mount's parent directory as root.
RUN mkdir .ray

# With the default encoder in the image, a new node need not download it.
RUN hf download google/siglip-base-patch16-224 --exclude "*.bin"
