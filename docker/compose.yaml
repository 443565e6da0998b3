# PostgreSQL, the API and any number of workers. docs/operations/deployment.md has the steps.
name: netfit

x-database: &database
  NETFIT_DATABASE_URL: postgresql://netfit@database/netfit
  # Apart from the URL, so that no character of it needs escaping.
  PGPASSWORD: &password ${POSTGRES_PASSWORD:?Choose a password for the database, and put it in docker/.env}

x-netfit: &netfit
  build:
    context: ..
    dockerfile: docker/Dockerfile
  environment: *database
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  depends_on:
    migrate: {condition: service_completed_successfully}

services:
  database:
    image: postgres:15
    environment:
      POSTGRES_USER: netfit
      POSTGRES_PASSWORD: *password
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, which stays closed while a new database is being set up.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=netfit]
      interval: 3s
      retries: 20
    restart: unless-stopped

  migrate:
    <<: *netfit
    command: [migrate]
    healthcheck: {disable: true}
    restart: "no"
    depends_on:
      database: {condition: service_healthy}

  api:
    <<: *netfit
    command: [serve, --slots=0]
    environment:
      <<: *database
      NETFIT_MIGRATE: "off"
      NETFIT_API_KEYS: ${NETFIT_API_KEYS:?Choose a key for the API, and put it in docker/.env}
      NETFIT_PREDICT_KEYS: ${NETFIT_PREDICT_KEYS:-}
      NETFIT_CORS_ORIGINS: ${NETFIT_CORS_ORIGINS:-}
    ports: ["${API_ADDRESS:-127.0.0.1:8000}:8000"]

  worker:
    <<: *netfit
    command: [worker]
    # It has no port to ask. The API's /v1/workers and /metrics show who is alive.
    healthcheck: {disable: true}
    deploy:
      resources:
        # A worker fits its slots to these. Without them, each would count on the whole machine.
        limits:
          cpus: ${WORKER_CPUS:-2}
          memory: ${WORKER_MEMORY:-4g}

volumes:
  database:
