# A hosted leaderboard. Settings go in a file named .env beside this one; docs/hosting.md lists them.

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: [no-new-privileges]
  logging: { driver: local }

x-service: &service
  <<: *confined
  image: ${COMPOSE_PROJECT_NAME}-services
  pull_policy: never # the runner's entry builds it
  init: true
  read_only: true
  tmpfs: [/tmp]
  networks: [matches]

# One self-signed file is a cluster's authority, certificate and key.
x-tls: &tls
  DASK_DISTRIBUTED__COMM__TLS__CA_FILE: /tls/cluster.pem
  DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT: /tls/cluster.pem
  DASK_DISTRIBUTED__COMM__TLS__SCHEDULER__CERT: /tls/cluster.pem
  DASK_DISTRIBUTED__COMM__TLS__WORKER__CERT: /tls/cluster.pem

# A suite with a language model downloads it from Hugging Face, or from a mirror.
x-hub: &hub
  HF_TOKEN:
  HF_ENDPOINT:

# A player makes its socket in one of these. There is one for each match that can run at once.
x-slot: &slot
  driver_opts: { type: tmpfs, device: tmpfs, o: "size=64k,nr_inodes=16,mode=1777,noexec,nosuid,nodev" }

services:
  runner:
    <<: *service
    build:
      context: .
      dockerfile: services/Dockerfile
      args:
        BASE_IMAGE: ${BASE_IMAGE:-python:3.14-slim}
        EXTRAS: ${OVERSIGHT_EXTRAS:-}
    command: oversight serve runner --host 0.0.0.0 --public /public --stay-up
    healthcheck: # `docker compose ps` then shows a runner that is paused as unhealthy
      test: [CMD, python, -Sc, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8001/api/health')"]
      start_period: 1m
    depends_on: [agent, overseer, archive]
    user: root # for the Docker socket
    cap_add: [DAC_OVERRIDE, FOWNER] # to empty a slot of what a player left
    read_only: false # an upload is unpacked in /tmp, and may be larger than memory
    tmpfs: []
    working_dir: /suites
    environment:
      <<: [*tls, *hub]
      OVERSIGHT_TITLE:
      OVERSIGHT_SUITE:
      OVERSIGHT_CLOSES:
      OVERSIGHT_QUOTA:
      OVERSIGHT_UPLOAD_MB:
      OVERSIGHT_WORKERS:
      OVERSIGHT_MEMORY_MIB:
      OVERSIGHT_CPUS:
      OVERSIGHT_PLAYER_BASE:
      OVERSIGHT_SCHEDULER:
      OVERSIGHT_AGENT_SERVICE: agent:50051
      OVERSIGHT_OVERSEER_SERVICE: overseer:50052
      OVERSIGHT_ARCHIVE_SERVICE: archive:50053
      OVERSIGHT_SANDBOX_OWNER: ${COMPOSE_PROJECT_NAME}
      OVERSIGHT_SLOTS: /slots
      HF_HOME: /data/huggingface
    networks: [matches, submissions, cluster]
    volumes:
      - ${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock
      - ${OVERSIGHT_SUITES:-./benchmark/oversight_benchmark/suites}:/suites:ro
      - runner:/data
      - public:/public
      - tls:/tls:ro
      - slot1:/slots/${COMPOSE_PROJECT_NAME}_slot1
      - slot2:/slots/${COMPOSE_PROJECT_NAME}_slot2
      - slot3:/slots/${COMPOSE_PROJECT_NAME}_slot3
      - slot4:/slots/${COMPOSE_PROJECT_NAME}_slot4
      - slot5:/slots/${COMPOSE_PROJECT_NAME}_slot5
      - slot6:/slots/${COMPOSE_PROJECT_NAME}_slot6
      - slot7:/slots/${COMPOSE_PROJECT_NAME}_slot7
      - slot8:/slots/${COMPOSE_PROJECT_NAME}_slot8

  web:
    <<: *service
    command: oversight serve web --host 0.0.0.0 --public /public --runner http://runner:8001 --dist /dist
    depends_on: [runner]
    cpu_shares: 8192 # pages stay quick while matches keep every core busy
    networks: [submissions, front]
    ports: ["127.0.0.1:${WEB_PORT:-8000}:8000"]
    volumes: ["public:/public:ro"]

  agent:
    <<: *service
    command: oversight serve agent --host 0.0.0.0

  overseer:
    <<: *service
    command: oversight serve overseer --host 0.0.0.0

  archive:
    <<: *service
    command: oversight serve archive --host 0.0.0.0
    volumes: ["archive:/data"]

  # These two are for docs/clusters.md.
  scheduler:
    <<: *service
    profiles: [cluster]
    command:
      - sh
      - -ec
      - |
        test -s /tls/cluster.pem || openssl req -x509 -newkey rsa:3072 -nodes -days 3650 -subj /CN=oversight \
          -keyout /tls/cluster.pem -out /tls/cluster.pem
        exec python -m dask scheduler --protocol tls --host scheduler --no-dashboard --dashboard-address 127.0.0.1:0
    user: root # to write the key
    environment: *tls
    networks: [cluster]
    ports: ["${SCHEDULER_PORT:-127.0.0.1:8786}:8786"]
    volumes: ["tls:/tls"]

  worker:
    <<: *service
    profiles: [cluster]
    command: >-
      python -m dask worker tls://scheduler:8786 --nthreads 1 --resources docker=1
      --no-dashboard --dashboard-address 127.0.0.1:0
    depends_on: [scheduler]
    deploy: { replicas: "${CLUSTER_WORKERS:-2}" }
    user: root
    read_only: false
    tmpfs: []
    environment:
      <<: [*tls, *hub]
      HF_HOME: /tmp/huggingface
    networks: [cluster]
    volumes:
      - ${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock
      - ${OVERSIGHT_SUITES:-./benchmark/oversight_benchmark/suites}:/suites:ro
      - tls:/tls:ro

  prometheus:
    <<: *confined
    image: ${PROMETHEUS_IMAGE:-prom/prometheus:v3.17.0}
    networks: [matches, submissions, monitoring]
    ports: ["127.0.0.1:${PROMETHEUS_PORT:-9090}:9090"]
    volumes: ["./services/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]

  grafana:
    <<: *confined
    image: ${GRAFANA_IMAGE:-grafana/grafana:13.4.0}
    depends_on: [prometheus]
    environment: # no account, and so no password: anyone on this machine may look, and nobody may edit
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true" # the Prometheus plugin is in the full image, though not in the slim one
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_PLUGINS_PLUGIN_ADMIN_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/provisioning/dashboards/oversight.json
    networks: [monitoring]
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    volumes: ["./services/grafana/provisioning:/etc/grafana/provisioning:ro", "grafana:/var/lib/grafana"]

networks:
  matches: { internal: true } # the web service is not on it, so it cannot reach the players or the archive
  submissions: { internal: true }
  cluster:
  front:
  monitoring:

volumes:
  runner:
  public:
  archive:
  tls:
  prometheus:
  grafana:
  slot1: *slot
  slot2: *slot
  slot3: *slot
  slot4: *slot
  slot5: *slot
  slot6: *slot
  slot7: *slot
  slot8: *slot
