FROM python:3.11-slim-bookworm

# PyPI's torch brings several gigabytes of CUDA. For a GPU, build with TORCH_INDEX=https://pypi.org/simple.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN pip install --no-cache-dir --no-deps --index-url "$TORCH_INDEX" torch torchvision
RUN --mount=target=/source,rw pip install --no-cache-dir "/source[postgres]"

RUN useradd --create-home --uid 10001 mothwatch \
    && install --directory --owner mothwatch /results /dagster
COPY --chown=mothwatch docker/dagster.yaml /dagster/

USER 10001
WORKDIR /home/mothwatch
ENV MOTHWATCH_HOME=/results PYTHONUNBUFFERED=1
CMD ["mothwatch", "--help"]
