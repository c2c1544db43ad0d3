name: mothwatch

x-service: &service
  restart: unless-stopped
  logging:
    driver: local

x-mothwatch: &mothwatch
  <<: *service
  image: mothwatch:local
  pull_policy: never
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-keys: &keys
  AWS_ACCESS_KEY_ID: ${S3_ACCESS_KEY:?choose one in docker/.env}
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?choose one in docker/.env}

x-bucket: &bucket
  <<: *keys
  AWS_ENDPOINT_URL: http://seaweedfs:8333

# Nothing asks for a sign-in, which is safe only while every port below is published on 127.0.0.1.
x-listening: &listening
  MOTHWATCH_DASHBOARD_ADDRESS: 0.0.0.0
  MOTHWATCH_DASHBOARD_PUBLISHED_ON_LOOPBACK: "yes"

x-checked: &checked
  interval: 10s
  timeout: 10s
  start_period: 2m

services:
  seaweedfs:
    <<: *service
    image: chrislusf/seaweedfs:4.18
    # Only its S3 port asks for keys, so the others stay on the container's own loopback.
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -master.port=9333
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.port=8080
      - -volume.max=0
      - -filer.port=8888
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port=8333
      - -s3.port.iceberg=0
    environment: *keys
    ports: ["127.0.0.1:8333:8333"]
    volumes: ["frames:/data"]
    healthcheck:
      <<: *checked
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]

  bucket:
    <<: *mothwatch
    restart: "no"
    # Every other service of this image starts after this one, so it is built only here.
    pull_policy: build
    build:
      context: ..
      dockerfile: docker/Dockerfile
    command:
      - python
      - -c
      - |
        from os import environ as env
        from minio import Minio
        s3 = Minio("seaweedfs:8333", env["AWS_ACCESS_KEY_ID"], env["AWS_SECRET_ACCESS_KEY"], secure=False)
        s3.bucket_exists("frames") or s3.make_bucket("frames")
    environment: *keys
    depends_on:
      seaweedfs: {condition: service_healthy}

  postgres:
    <<: *service
    image: postgres:18
    environment:
      POSTGRES_USER: dagster
      POSTGRES_PASSWORD: &database-password ${POSTGRES_PASSWORD:?choose one in docker/.env}
    volumes: ["history:/var/lib/postgresql"]
    healthcheck:
      <<: *checked
      test: [CMD, pg_isready, --host=127.0.0.1, --port=5432, --username=dagster]

  dagster:
    <<: *mothwatch
    command: [mothwatch, serve, "s3://frames", --no-dashboard, --dagster-port=3000]
    environment:
      <<: [*bucket, *listening]
      DAGSTER_HOME: /dagster
      POSTGRES_HOST: postgres
      POSTGRES_PORT: "5432"
      POSTGRES_PASSWORD: *database-password
      MOTHWATCH_MODEL: ${MOTHWATCH_MODEL:-}
      MOTHWATCH_SCHEDULER: ${MOTHWATCH_SCHEDULER:-}
      MOTHWATCH_WEBHOOK_URL: ${MOTHWATCH_WEBHOOK_URL:-}
    ports: ["127.0.0.1:3000:3000"]
    volumes: ["results:/results"]
    stop_grace_period: 20s
    depends_on:
      bucket: {condition: service_completed_successfully}
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *checked
      test: [CMD, python, -c, &get "import sys, urllib.request as r; r.urlopen(sys.argv[1])", "http://127.0.0.1:3000/server_info"]

  dashboard:
    <<: *mothwatch
    command: [mothwatch, dashboard, --port=8501]
    environment:
      <<: [*bucket, *listening]
    ports: ["127.0.0.1:8501:8501"]
    volumes: ["results:/results"]
    depends_on:
      bucket: {condition: service_completed_successfully}
    healthcheck:
      <<: *checked
      test: [CMD, python, -c, *get, "http://127.0.0.1:8501/_stcore/health"]

  # Dask runs whatever it is sent, so none of its ports is published.
  scheduler:
    <<: *mothwatch
    profiles: [cluster]
    command: [dask, scheduler, --host=0.0.0.0, --port=8786, --no-dashboard, "--dashboard-address=127.0.0.1:8787"]
    depends_on:
      bucket: {condition: service_completed_successfully}
    healthcheck:
      <<: *checked
      test: [CMD, python, -c, *get, "http://127.0.0.1:8787/health"]

  worker:
    <<: *mothwatch
    profiles: [cluster]
    command: [dask, worker, "tcp://scheduler:8786", --nthreads=1, --memory-limit=0, --no-dashboard, "--dashboard-address=127.0.0.1:8790"]
    environment: *bucket
    depends_on:
      scheduler: {condition: service_healthy}
    healthcheck:
      <<: *checked
      test: [CMD, python, -c, *get, "http://127.0.0.1:8790/health"]

volumes:
  frames:
  history:
  results:
