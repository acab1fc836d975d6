# Airflow with Celery workers, and the search server. Each workspace in ./workspaces gets its DAGs.
# Every password and key is generated on the first start and kept in a volume.
# See docs/scale.md.
name: passagework

x-airflow: &airflow
  build: .
  user: "${PASSAGEWORK_UID:-1000}:0"
  init: true
  restart: unless-stopped
  environment:
    AIRFLOW__API__BASE_URL: http://127.0.0.1:${PASSAGEWORK_PORT:-8080}
    AIRFLOW__API__INSTANCE_NAME: Passagework
    AIRFLOW__CELERY__BROKER_URL_CMD: >-
      sh -c 'printf redis://:%s@redis/0 "$$(cat /secrets/redis)"'
    AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION: "false"
    AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
    AIRFLOW__CORE__EXECUTOR: CeleryExecutor
    AIRFLOW__CORE__LOAD_EXAMPLES: "false"
    AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE: /airflow/passwords.json
    AIRFLOW__DATABASE__SQL_ALCHEMY_CONN_CMD: >-
      sh -c 'printf postgresql+psycopg2://airflow:%s@postgres/airflow "$$(cat /secrets/postgres)"'
    PASSAGEWORK_POOL: passagework_models
    PASSAGEWORK_QUEUE: models
    PASSAGEWORK_WORKSPACES: /workspaces/*
  volumes:
    - airflow:/airflow # Logs, and airflow.cfg with the keys that `setup` generates.
    - cache:/cache # Models and Java.
    - secrets:/secrets:ro
    - &workspaces
      type: bind
      source: ./workspaces
      target: /workspaces
      bind: {create_host_path: false} # Docker would make it for root.
  depends_on:
    setup: {condition: service_completed_successfully}

x-healthcheck: &healthcheck
  interval: 30s
  timeout: 20s
  retries: 5
  start_period: 60s

x-worker: &worker
  <<: *airflow
  depends_on:
    api-server: {condition: service_healthy}
  healthcheck:
    <<: *healthcheck
    test:
      - CMD-SHELL
      - >-
        celery --app airflow.providers.celery.executors.celery_executor.app
        inspect ping --destination "celery@$$(hostname)"

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    entrypoint:
      - sh
      - -ec
      - |
        [ -s /secrets/postgres ] || od -An -N24 -tx1 /dev/urandom | tr -d ' \n' > /secrets/postgres
        exec docker-entrypoint.sh postgres
    environment:
      POSTGRES_USER: airflow
      POSTGRES_PASSWORD_FILE: /secrets/postgres
    volumes:
      - postgres:/var/lib/postgresql/data
      - secrets:/secrets
    healthcheck:
      <<: *healthcheck
      interval: 5s
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, airflow]

  redis:
    image: redis:7
    restart: unless-stopped
    entrypoint:
      - sh
      - -ec
      - |
        [ -s /secrets/redis ] || od -An -N24 -tx1 /dev/urandom | tr -d ' \n' > /secrets/redis
        exec docker-entrypoint.sh redis-server --save '' --requirepass "$$(cat /secrets/redis)"
    volumes:
      - secrets:/secrets
    healthcheck:
      <<: *healthcheck
      interval: 5s
      test: [CMD-SHELL, 'REDISCLI_AUTH="$$(cat /secrets/redis)" redis-cli ping | grep PONG']

  setup:
    <<: *airflow
    restart: "no"
    command:
      - sh
      - -ec
      - |
        airflow db migrate
        slots=$$((${PASSAGEWORK_MODEL_WORKERS:-1} + ${PASSAGEWORK_GPU_WORKERS:-0}))
        airflow pools set passagework_models $$slots 'A slot for each model worker'
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}

  api-server:
    <<: *airflow
    command: [airflow, api-server]
    ports:
      - 127.0.0.1:${PASSAGEWORK_PORT:-8080}:8080
    healthcheck:
      <<: *healthcheck
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen('http://127.0.0.1:8080/api/v2/monitor/health')

  dag-processor:
    <<: *airflow
    command: [airflow, dag-processor]
    healthcheck:
      <<: *healthcheck
      test: [CMD, airflow, jobs, check, --job-type, DagProcessorJob, --local]

  scheduler:
    <<: *airflow
    command: [airflow, scheduler, --skip-serve-logs]
    depends_on:
      api-server: {condition: service_healthy}
    healthcheck:
      <<: *healthcheck
      test: [CMD, airflow, jobs, check, --job-type, SchedulerJob, --local]

  worker:
    <<: *worker
    command: [airflow, celery, worker, --queues, default, --concurrency, "4", --pid, /tmp/worker.pid]
    deploy:
      replicas: ${PASSAGEWORK_WORKERS:-1}

  # A model task uses every core, or the GPU, so these take one at a time.
  model-worker: &model-worker
    <<: *worker
    command: [airflow, celery, worker, --queues, models, --concurrency, "1", --pid, /tmp/worker.pid]
    deploy:
      replicas: ${PASSAGEWORK_MODEL_WORKERS:-1}

  gpu-worker:
    <<: *model-worker
    deploy:
      replicas: ${PASSAGEWORK_GPU_WORKERS:-0}
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}

  search:
    build: .
    user: "${PASSAGEWORK_UID:-1000}:0"
    init: true
    restart: unless-stopped
    command:
      - sh
      - -ec
      - |
        [ -s /token/token ] || od -An -N24 -tx1 /dev/urandom | tr -d ' \n' > /token/token
        until [ -e "$$WORKSPACE/pointer/00000001.json" ]; do touch /tmp/waiting; sleep 5; done
        rm -f /tmp/waiting
        PASSAGEWORK_TOKEN="$$(cat /token/token)" exec passagework serve "$$WORKSPACE" --host 0.0.0.0
    environment:
      WORKSPACE: /workspaces/${PASSAGEWORK_SERVE:-docs}
    volumes:
      - cache:/cache
      - token:/token
      - *workspaces
    ports:
      - 127.0.0.1:${PASSAGEWORK_SEARCH_PORT:-8000}:8000
    healthcheck:
      <<: *healthcheck
      test:
        - CMD-SHELL
        - >-
          test -e /tmp/waiting || python -c "import urllib.request as r;
          r.urlopen(r.Request('http://127.0.0.1:8000/health', None,
          {'Authorization': 'Bearer ' + open('/token/token').read()}))"

volumes:
  airflow:
  cache:
  postgres:
  secrets:
  token:
