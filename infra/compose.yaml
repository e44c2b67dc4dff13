# Prefect on PostgreSQL, a worker for each pool, and an S3 server. docs/operations.md says how to
# start it. Only the UI is published, on loopback.
name: adversem

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: adversem
  AWS_SECRET_ACCESS_KEY: ${S3_PASSWORD:?set it in infra/.env}

x-environment: &environment
  <<: *s3-keys
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_DEFAULT_REGION: us-east-1
  AWS_EC2_METADATA_DISABLED: "true"
  ADVERSEM_SERVICE: /etc/adversem/service.yaml
  ADVERSEM_ROOT: s3://adversem/runs
  ADVERSEM_REPORTS_URL: ${UI_URL:-http://127.0.0.1:4200}/reports
  PREFECT_UI_URL: ${UI_URL:-http://127.0.0.1:4200}

x-adversem: &adversem
  image: adversem:cpu
  pull_policy: never
  restart: unless-stopped
  stop_grace_period: 45s
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  volumes:
    - ./service.yaml:/etc/adversem/service.yaml:ro
    - cache:/home/adversem/.cache

x-worker: &worker
  <<: *adversem
  environment:
    <<: *environment
    PREFECT_API_URL: http://server:4200/api
    PREFECT_API_AUTH_STRING: adversem:${UI_PASSWORD:?set it in infra/.env}
    # Passed on if they are set in the shell or in infra/.env.
    OPENAI_API_KEY:
    OPENAI_BASE_URL:
    HF_TOKEN:
    ADVERSEM_SLACK_URL:
    ADVERSEM_WEBHOOK_URL:
  depends_on:
    server: {condition: service_healthy}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in infra/.env}
    volumes: [postgres:/var/lib/postgresql/data]
    networks: [database]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, prefect]
      interval: 5s
      retries: 24

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Its master, volumes and filer ask for no key, so they stay on the container's loopback.
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port=8333
      - -s3.port.iceberg=0
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
    environment: *s3-keys
    volumes: [s3:/data]
    healthcheck:
      test: [CMD, wget, --quiet, --output-document=/dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 5s
      retries: 24

  bucket:
    <<: *adversem
    build: {context: .., dockerfile: infra/Dockerfile, target: cpu}
    restart: "no"
    command:
      - python
      - -c
      - |
        import boto3
        s3 = boto3.client("s3")
        if "adversem" not in [bucket["Name"] for bucket in s3.list_buckets()["Buckets"]]:
            s3.create_bucket(Bucket="adversem")
    environment: *environment
    depends_on:
      s3: {condition: service_healthy}

  server:
    <<: *adversem
    command: [adversem, serve, --host, 0.0.0.0, --port, "4200", --no-worker]
    environment:
      <<: *environment
      PREFECT_SERVER_API_AUTH_STRING: adversem:${UI_PASSWORD:?set it in infra/.env}
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://prefect:${POSTGRES_PASSWORD}@postgres/prefect
    ports: ["127.0.0.1:4200:4200"]
    networks: [default, database]
    depends_on:
      postgres: {condition: service_healthy}
      bucket: {condition: service_completed_successfully}
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - from urllib.request import urlopen; urlopen("http://127.0.0.1:4200/api/health")
      interval: 5s
      retries: 60

  worker:
    <<: *worker
    command: [adversem, worker, --pool, adversem-cpu]

  # It trains on a CPU, unless compose.gpu.yaml is given too.
  trainer:
    <<: *worker
    command: [adversem, worker, --pool, adversem-gpu]
    shm_size: 2gb

networks:
  database: {internal: true}

volumes:
  cache:
  postgres:
  s3:
