storage:
  postgres:
    postgres_db:
      hostname:
        env: POSTGRES_HOST
      port:
        env: POSTGRES_PORT
      # The driver that dagster-postgres installs is no longer the default of SQLAlchemy.
      scheme: postgresql+psycopg2
      db_name: dagster
      username: dagster
      password:
        env: POSTGRES_PASSWORD
telemetry:
  enabled: false
